-- Gives NGINX the endpoint for each attempt of a request.
local balancer = require("ngx.balancer")
local affinity = require("tidegate.affinity")
local attempts = require("tidegate.attempts")
local deadlines = require("tidegate.deadlines")
local native = require("tidegate.native")
local pick = require("tidegate.pick")
local pools = require("tidegate.pools")
local repeats = require("tidegate.repeats")
local reports = require("tidegate.reports")
local request = require("tidegate.request")
local set_peer = require("tidegate.peer")
local template = require("tidegate.template")

-- proxy_next_upstream_tries is the real limit. This one ends a request for which that is 0, which means none.
local MAX_ATTEMPTS = 64
-- What a failure counts for among latencies, in seconds.
local FAILURE_LATENCY = 1
local PROBE_CONNECT_MS = 1000

---@param state State
---@param balance table?
---@return Endpoint
---@return string? key by which the request has named it
local function choose(state, balance)
  local backend = state.backend
  if not balance then
    return state.tried and pick.for_retry(backend, state.endpoint, state.tried) or pick.round_robin(backend)
  elseif balance.affinity then
    return affinity.choose(state, balance.affinity)
  elseif balance.hashBy then
    local key = template.expand(balance.hashBy, state)
    return balance.subset and pick.from_subset(backend, key, balance.subset, state.tried) or pick.by_hash(backend, key, state.tried), key
  end
  state.started = ngx.now()
  if not state.tried then
    return pick.by_latency(backend)
  end
  pick.note_latency(state.endpoint, FAILURE_LATENCY)
  return pick.for_retry(backend, state.endpoint, state.tried)
end

---@class State
---@field usual_connect integer? milliseconds, after a probe has had fewer

---A probe of an ejected endpoint is a user's request. If the endpoint's node has died, it would wait for its whole timeout on
---a kept connection, and could not be repeated. So it opens a new one, and soon goes on to another endpoint.
---@param r ffi.cdata*
---@param state State
local function shield_probe(r, state)
  state.usual_connect = state.usual_connect or r.upstream.conf.connect_timeout
  local connect = state.usual_connect
  if state.endpoint.probe then
    state.endpoint.probe, connect = nil, math.min(connect, PROBE_CONNECT_MS)
    pools.forget(r)
  end
  balancer.set_timeouts(connect / 1000)
end

---@param grows boolean? NGINX's own pool keeps the connection, and may grow
---@param idle integer? seconds for which the Lua module's pool keeps it
---@param requests integer? how many it may carry there
return function(grows, idle, requests)
  local r, state = native.request(), request.current()
  if not (state and state.backend) then
    return ngx.exit(ngx.ERROR)
  end
  if state.open then
    local report = reports.add()
    report.flags = state.endpoint and reports.RETRIED or 0 -- An error page begins with no endpoint.
    attempts.close(state, r, report)
  end
  -- An error page and a snippet's own proxy_pass have no target, and a subrequest has no rule.
  local target, more = state.target, nil
  local rule = target and state.rule
  if rule and rule.repeats then
    more = repeats.begin_attempt(state, r)
    if more == nil then
      return ngx.exit(ngx.ERROR)
    end
  end
  if rule and rule.deadlines then
    deadlines.begin_attempt(state, rule.deadlines)
  end
  if state.endpoint then
    state.tried = state.tried or {}
    state.tried[state.endpoint] = true
    state.attempts = (state.attempts or 1) + 1
  end

  local endpoint, key = choose(state, target and target.balance)
  state.endpoint = endpoint
  if endpoint.id and r == r.main then
    attempts.open(state, r, key)
  end
  set_peer(r, target and target.tunnel and assert(state.sockets[endpoint]) or endpoint, state.pool_name)
  if grows then
    pools.keep_room(r)
  elseif state.pool then
    balancer.enable_keepalive(state.pool.idleSeconds, state.pool.requests)
  elseif idle and idle > 0 then
    balancer.enable_keepalive(idle, requests)
  end
  if more or more == nil and (state.attempts or 1) < MAX_ATTEMPTS and not state.once then
    balancer.set_more_tries(1)
  end
  local timeouts = state.rule and state.rule.timeouts
  if timeouts then
    balancer.set_timeouts(timeouts.connect / 1000, timeouts.send / 1000, timeouts.read / 1000)
  end
  if endpoint.probe or state.usual_connect then
    shield_probe(r, state)
  end
end
