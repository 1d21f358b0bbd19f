-- Chooses among a rule's backends and its fallback.
local admit = require("tidegate.admission").admit
local affinity = require("tidegate.affinity")
local backends = require("tidegate.backends")
local conditions = require("tidegate.conditions")
local error_page = require("tidegate.error_page")
local fleet = require("tidegate.fleet")
local reports = require("tidegate.reports")
local tunnels = require("tidegate.tunnels")
local upstream_name = require("tidegate.upstream_name")
local variables = require("tidegate.variables")

-- A path with no backend is guarded like any other, so its 404 comes from a server of our own, after auth.
---@type Backend
local NOT_FOUND = backends.prepare({ endpoints = { { address = fleet.notFound, port = 0 } } })

---@class BackendRef: Target the Go type route.BackendRef
---@field weight integer?
---@field series integer? if it is counted apart from its rule
---@field canary table?
---@field status integer?
---@field location string?
---@field edits Edits?

---@class State
---@field sockets Sockets? stand for the endpoints of a target that has a tunnel

local targets = {}

---@param rule Rule
---@return BackendRef
local function wanted(rule)
  local list, total = rule.backends, 0
  for i = 1, #list do
    if affinity.holds(list[i]) then
      return list[i]
    end
    total = total + (list[i].weight or 0)
  end
  for i = 1, rule.overrides and #rule.overrides or 0 do
    if conditions.holds(rule.overrides[i]) then
      return list[rule.overrides[i].backend + 1]
    end
  end
  local left = math.random() * total
  for i = #list, 2, -1 do
    left = left - (list[i].weight or 0)
    if left < 0 then
      return list[i]
    end
  end
  return list[1]
end

---@param rule Rule one that has several backends
---@return BackendRef
function targets.pick(rule)
  local choice = wanted(rule)
  return choice.canary and not choice.status and not backends.of(choice) and rule.backends[1] or choice
end

---@param state State
---@param target Target
---@param backend Backend?
---@return integer? status
local function take(state, target, backend)
  if not backend then
    state.cause = reports.causes.NO_ENDPOINTS
    return 503
  end
  if target.tunnel then
    state.sockets = tunnels(backend, target.tunnel)
    if not state.sockets then
      return 502
    end
  end
  state.target, state.backend = target, backend
end

---Takes the endpoints that the state's target has now.
---@param state State
---@return integer? status
function targets.renew(state)
  return take(state, state.target, backends.of(state.target))
end

---Sets the state's target and backend.
---@param state State
---@return integer? status the response, if nothing can take the request
function targets.choose(state)
  local rule = state.rule
  if rule.target then
    admit(state)
  end
  local target = state.choice or rule.backends and targets.pick(rule) or rule.target
  if state.switches and rule.target and ngx.var.proxy_upstream_name ~= variables.upstream_name(rule.target) then
    target = upstream_name.target(rule.source and rule.source.namespace or "")
    if not target then
      return 503
    end
  end
  if not target then
    state.backend = NOT_FOUND
    return nil
  end
  if target.series then
    state.series = target.series
  end
  if target.status then
    return target.status
  elseif target.canary then
    state.flags = reports.CANARY
    variables.describe_canary(target)
  elseif target.weight and target ~= rule.backends[1] then
    variables.describe_choice(target)
  end
  local backend = backends.of(target)
  if not backend and rule.fallback then
    target = rule.fallback
    backend = backends.of(target)
    error_page.describe(rule, 503)
  end
  return take(state, target, backend)
end

return targets
