-- Chooses among a route's target, its canary and its fallback.
local affinity = require("tidegate.affinity")
local backends = require("tidegate.backends")
local error_page = require("tidegate.error_page")
local fleet = require("tidegate.fleet")
local variables = require("tidegate.variables")

local var = ngx.var

-- A path with no backend is guarded like any other, so its 404 comes from a server of our own, after auth.
---@type Backend
local NOT_FOUND = { { address = fleet.notFound, port = 0 }, turn = 0 }

local WORDS = { always = true, never = false }

local targets = {}

---@param canary table
---@return boolean? nil if the header does not decide
local function by_header(canary)
  canary.variable = canary.variable or "http_" .. canary.header:lower():gsub("-", "_")
  local value = var[canary.variable]
  if not value then
    return nil
  elseif canary.headerValue then
    return value == canary.headerValue or nil
  elseif canary.headerPattern then
    return ngx.re.find(value, canary.headerPattern, "jo") ~= nil or nil
  end
  return WORDS[value]
end

---@param route Route
---@return boolean
local function wants_canary(route)
  local canary = route.canary
  if affinity.holds(route.target) then
    return false
  elseif affinity.holds(canary.target) then
    return true
  end
  local decided
  if canary.header then
    decided = by_header(canary)
  end
  if decided == nil and canary.cookie then
    decided = WORDS[var["cookie_" .. canary.cookie] or ""]
  end
  if decided == nil then
    return math.random() * canary.total < (canary.weight or 0)
  end
  return decided
end

---Sets the state's target and backend.
---@param state State
---@return integer? status the answer, if nothing can take the request
function targets.choose(state)
  local route = state.route
  local target, backend = route.target, nil
  if not target then
    state.backend = NOT_FOUND
    return nil
  end
  if route.canary and wants_canary(route) then
    if route.canary.refuse then
      return route.canary.refuse
    end
    backend = backends.of(route.canary.target)
    if backend then
      target = route.canary.target
      variables.describe_canary(route)
    end
  end
  backend = backend or backends.of(target)
  if not backend and route.fallback then
    target = route.fallback
    backend = backends.of(target)
    error_page.describe(route, 503)
  end
  if not backend then
    return 503
  end
  state.target, state.backend = target, backend
end

return targets
