-- Repeats a request on any status, and waits in between. NGINX's own retries know seven statuses, and cannot wait.
--
-- So an attempt that fails leaves by an error page for the location @repeat. That waits, and then puts the request back at the
-- content phase of its own location, so that no guard, limit or snippet sees it twice.
local body = require("tidegate.body")
local native = require("tidegate.native")
local request = require("tidegate.request")
local targets = require("tidegate.targets")
local tuning = require("tidegate.tuning")

local ngx = ngx

-- What a balancer that gives no endpoint ends in.
local NO_ENDPOINT = 500
-- A wait is longer than the backoff by up to this part, so that clients that failed together do not come back together.
local JITTER = 0.25
-- NGINX allows a request ten changes of location, which is fewer than it may have attempts.
local CHANGES_LEFT = 5

---@class Repeat the Go type route.Repeat
---@field codes integer[]?
---@field times integer
---@field backoff integer?
---@field on_codes table? values for tuning.lua
---@field on_leaving table?

---@class Run where a request stood at its first attempt, and how far it has come
---@field made integer attempts
---@field waited boolean it has not failed since
---@field location ffi.cdata*
---@field phase integer
---@field handler ffi.cdata*
---@field keepalive integer

---@class State
---@field run Run?

local repeats = {}

---Comes once the request has passed its guards.
---@param state State
function repeats.prepare(state)
  if state.rule.repeats.times > 0 then
    body.read(state)
  end
end

---Comes in the balancer, before each attempt.
---@param state State
---@param r ffi.cdata*
---@return boolean? more whether another may follow; nil if the balancer has to give no endpoint
function repeats.begin_attempt(state, r)
  local policy = state.rule.repeats
  state.run = state.run or { made = 0, waited = true, location = r.location, phase = r.phase, handler = r.handler, keepalive = r.keepalive }
  local run = state.run
  r.location = run.location
  -- A stream cannot leave, since it would lose what has been read of it. NGINX repeats it only while nothing has been sent.
  -- NGINX's own retry would garble a body for an HTTP/2 backend.
  if run.made > policy.times or (policy.backoff or state.rule.readAhead) and not run.waited and state.whole then
    policy.on_leaving = policy.on_leaving or tuning.detour({ NO_ENDPOINT }, "@repeat")
    tuning.apply_values(policy.on_leaving)
    return nil
  end
  run.made, run.waited = run.made + 1, false
  local more = run.made <= policy.times
  if more and policy.codes and state.whole then
    policy.on_codes = policy.on_codes or tuning.detour(policy.codes, "@repeat")
    tuning.apply_values(policy.on_codes)
  end
  return more
end

---The rewrite phase of @repeat, which a backend's X-Accel-Redirect can name too.
function repeats.resume()
  local state, r = request.kept(), native.request()
  local run = state and state.target and not ngx.is_subrequest and state.run
  if not run then
    return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
  end
  local policy = state.rule.repeats
  local status = (run.made > policy.times or not state.whole) and ngx.HTTP_BAD_GATEWAY
  local left, wait = (state.ends or math.huge) - ngx.now(), (policy.backoff or 0) / 1000 * (1 + JITTER * math.random())
  if not status and left > 0 and wait > 0 then
    ngx.sleep(math.min(wait, left) + 0.001) -- It drops the part of a millisecond.
  end
  status = left <= wait and ngx.HTTP_GATEWAY_TIMEOUT or status or targets.renew(state)

  -- NGINX has kept this header of a 401, and after a 400 or a 500 it would close the client's connection.
  ngx.header["WWW-Authenticate"] = nil
  r.location, r.keepalive, r.location_changes = run.location, run.keepalive, CHANGES_LEFT
  if status then
    return ngx.exit(status)
  end
  run.waited, r.handler, r.phase = true, run.handler, run.phase - 1
end

return repeats
