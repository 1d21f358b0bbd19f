-- Gives NGINX the endpoint for each attempt of a request.
local balancer = require("ngx.balancer")
local affinity = require("tidegate.affinity")
local pick = require("tidegate.pick")
local request = require("tidegate.request")
local template = require("tidegate.template")

-- proxy_next_upstream_tries is the real limit. This one ends a request for which that is 0, which means none.
local MAX_ATTEMPTS = 64
-- What a failure counts for among latencies, in seconds.
local FAILURE_LATENCY = 1

---@param state State
---@param balance table
---@return Endpoint
local function choose(state, balance)
  if balance.affinity then
    return affinity.choose(state, balance.affinity)
  elseif balance.hashBy then
    local key = template.expand(balance.hashBy, state)
    if balance.subset then
      return pick.from_subset(state.backend, key, balance.subset, state.tried)
    end
    return pick.by_hash(state.backend, key, state.tried)
  end
  if state.endpoint then
    pick.note_latency(state.endpoint, FAILURE_LATENCY)
  end
  state.started = ngx.now()
  return pick.by_latency(state.backend, state.tried)
end

---@param idle integer? seconds for which the Lua module's own pool keeps the connection
---@param requests integer? how many it may carry
return function(idle, requests)
  local state = request.current()
  local backend = state and state.backend
  if not backend then
    return ngx.exit(ngx.ERROR)
  end
  local attempts = 1
  if state.endpoint then
    state.tried = state.tried or {}
    state.tried[state.endpoint] = true
    attempts = (state.attempts or 1) + 1
    state.attempts = attempts
  end

  local balance = state.target and state.target.balance
  local endpoint = balance and choose(state, balance) or pick.round_robin(backend, state.tried)
  state.endpoint = endpoint
  balancer.set_current_peer(endpoint.address, endpoint.port, state.pool_name)
  if state.pool then
    balancer.enable_keepalive(state.pool.idleSeconds, state.pool.requests)
  elseif idle and idle > 0 then
    balancer.enable_keepalive(idle, requests)
  end
  if attempts < MAX_ATTEMPTS and not state.once then
    balancer.set_more_tries(1)
  end
  local timeouts = state.rule and state.rule.timeouts
  if timeouts then
    balancer.set_timeouts(timeouts.connect / 1000, timeouts.send / 1000, timeouts.read / 1000)
  end
end
