-- Shares a worker's connections when they are short. Up to the limit anybody may take any number. NGINX has an eighth more,
-- which are kept for those who hold less than their share.
local ffi = require("ffi")
local fleet = require("tidegate.fleet")
local native = require("tidegate.native")
local pools = require("tidegate.pools")
local request = require("tidegate.request")
local shares = require("tidegate.shares")
local unfinished = require("tidegate.unfinished")

local C = ffi.C

-- Of NGINX's slots; see conf/connections.go. In the last sixteenth NGINX closes connections that it has only just accepted.
local LIMIT, RESERVE = 13 / 16, 2 / 16
-- A request holds a connection from its client and one to its backend.
local COST = 2
local RECOUNT_SECONDS = 0.5
-- How much of the reserve a light namespace, a light rule of a heavy namespace and a light client of a heavy rule must leave.
local LEAVES = { 0, 1 / 3, 2 / 3 }
-- No namespace has such a name.
local UNFINISHED, OTHER = "(unfinished)", "(other)"

local crowding = {}

---@type Share?
local all
local counted_at, counted_excess = 0, 0

---Idle connections of clients do not count, since NGINX closes them as it needs to.
---@return number excess negative while there is room
local function excess()
  local cycle = C.ngx_cycle
  return cycle.slot_count * (1 - LIMIT) - cycle.free_count - cycle.reusable_count
end

---@param state State
---@param r ffi.cdata*
---@return Share namespace, Share rule, Share client
local function shares_of(state, r)
  local namespace, rule, client = request.owners(state, r)
  local of_namespace = shares.part(all, namespace)
  local of_rule = shares.part(of_namespace, rule)
  return of_namespace, of_rule, shares.part(of_rule, client)
end

---Counts who holds what, and closes the unfinished connections that are past their share.
local function recount()
  all, counted_at, counted_excess = shares.new(), ngx.now(), excess()
  local busy = {}
  for address, state in pairs(request.live) do
    local r = native.request_at(address)
    state.share = nil
    if r.discards_body == 0 then
      busy[r.connection.fd], state.share = true, select(3, shares_of(state, r))
      shares.take(state.share, COST)
    end
  end
  local waiting = unfinished.list(busy)
  shares.take(shares.part(all, UNFINISHED), #waiting)
  -- Such as TCP Services' connections, which cannot be rejected here.
  shares.take(shares.part(all, OTHER), math.max(C.ngx_cycle.slot_count * LIMIT + counted_excess - all.held, 0))
  shares.divide(all, all.held - counted_excess)
  -- Even within their share they may fill only half of the reserve, since nothing else stops them.
  local reserve = C.ngx_cycle.slot_count * RESERVE
  local keep = math.min(all.level, math.max(#waiting - counted_excess + reserve / 2, reserve / 8))
  if #waiting > keep then
    unfinished.close(waiting, keep)
    counted_excess = counted_excess - (#waiting - keep)
  end
end

---@return boolean
local function is_crowded()
  if excess() < 0 or fleet.draining then
    return false
  end
  local step = C.ngx_cycle.slot_count * RESERVE / 8
  pools.trim(excess() + step)
  if excess() < 0 then
    return false
  end
  if not all or ngx.now() - counted_at > RECOUNT_SECONDS or excess() - counted_excess > step then
    recount()
  end
  return true
end

---@return number count of the slots that anybody may take in one worker
function crowding.limit()
  return C.ngx_cycle.slot_count * LIMIT
end

---Runs many times a second, since unfinished requests never reach Lua.
function crowding.review()
  if not is_crowded() and ngx.now() - counted_at > RECOUNT_SECONDS then
    all = nil
  end
end

---@param state State
function crowding.leave(state)
  shares.take(state.share, -COST)
  state.share = nil
end

---@param state State that of a request that is about to go to a backend
---@return boolean
function crowding.admits(state)
  if not (all or excess() >= 0) then
    return true
  end
  local crowded = is_crowded()
  if not all then
    return true
  end
  local path = { shares_of(state, native.request().main) }
  if not state.share then
    state.share = path[#path]
    shares.take(state.share, COST)
  end
  local reserve = C.ngx_cycle.slot_count * RESERVE
  local level = all.level
  for depth, share in ipairs(path) do
    -- What is left of the reserve shrinks as one holder takes it, so that there is always some for the next.
    if not crowded or share.held < level and share.held / 4 < reserve * (1 - LEAVES[depth]) - excess() then
      return true
    end
    level = share.level or 0
  end
  return false
end

return crowding
