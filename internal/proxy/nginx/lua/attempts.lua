-- Follows each attempt at an endpoint of a Service, until the agent knows what became of it.
local bit = require("bit")
local ffi = require("ffi")
local lrucache = require("resty.lrucache")
local native = require("tidegate.native")
local reports = require("tidegate.reports")
local request = require("tidegate.request")

local C, bor, tobit, causes = ffi.C, bit.bor, bit.tobit, reports.causes

-- An attempt with no response is reported after this many milliseconds, and again whenever its wait has doubled.
-- Otherwise a hung endpoint would be noticed only when its requests time out.
local FIRST_REPORT = 500
-- The errors of one session or key count once in this time.
local KEY_SECONDS = 2
local failed_keys = assert(lrucache.new(256))

---@class State
---@field open_index integer? the attempt's place in NGINX's list
---@field open_flags integer?
---@field open_key string?
---@field reported integer? milliseconds of its wait

local attempts = {}

---@param state State
---@param r ffi.cdata*
---@param key string? the hash key or the cookie that has chosen the endpoint
function attempts.open(state, r, key)
  state.open, state.open_index, state.open_key = state.endpoint, r.attempts.count - 1, key or false
  state.open_flags = (key and reports.PINNED or 0) + (state.endpoint.probe and reports.PROBE or 0)
end

---@param r ffi.cdata*
---@param attempt ffi.cdata*
---@return integer milliseconds
local function waited(r, attempt)
  return attempt.header_time >= 0 and attempt.header_time or attempt.response_time >= 0 and attempt.response_time
    or tobit(C.ngx_current_msec - r.upstream.start_time)
end

---NGINX gives an attempt with no response the status 504 after a timeout, and otherwise 502.
---@param attempt ffi.cdata* one with a status of 500 or more
---@return integer
local function cause_of(attempt)
  if attempt.header_time >= 0 then
    return causes.BACKEND_ERROR
  elseif attempt.status == ngx.HTTP_GATEWAY_TIMEOUT then
    return attempt.connect_time < 0 and causes.CONNECT_TIMEOUT or causes.RESPONSE_TIMEOUT
  elseif attempt.received > 0 then
    return causes.INVALID_RESPONSE
  end
  return attempt.sent > 0 and causes.CONNECTION_CLOSED or causes.CONNECT_FAILED
end

---@param state State
---@param r ffi.cdata*
---@param report ffi.cdata*
local function describe(state, r, report)
  local attempt = r.attempts.items + state.open_index
  report.flags, report.endpoint = bor(report.flags, state.open_flags), state.open.id
  report.attempt_status, report.waited, report.reported = attempt.status, waited(r, attempt), state.reported or 0
end

---One session or key that fails wherever it goes must not eject its endpoint, and move the others. A failure to respond
---counts in full.
---@param state State
---@param r ffi.cdata*
---@param report ffi.cdata*
local function weigh_pinned_failure(state, r, report)
  local key = state.open.id .. " " .. ngx.crc32_long(state.open_key)
  if r.attempts.items[state.open_index].header_time < 0 then
    report.flags = report.flags - reports.PINNED
  elseif failed_keys:get(key) and state.open_flags == reports.PINNED then
    report.flags = report.flags + reports.REPEATED
  else
    failed_keys:set(key, true, KEY_SECONDS)
  end
end

---@param state State one with an open attempt
---@param r ffi.cdata*
---@param report ffi.cdata*
function attempts.close(state, r, report)
  describe(state, r, report)
  report.series = request.series(state)
  if report.attempt_status >= 500 then
    report.attempt_cause = cause_of(r.attempts.items + state.open_index)
    if state.open_key then
      weigh_pinned_failure(state, r, report)
    end
  end
  -- Under strict round robin, a client that alternates a good request and a bad one would blame one of two endpoints.
  local backend = state.backend -- An error page's snippet may have replaced it with none.
  if backend then
    if report.attempt_status >= 500 or report.waited > 2 * backend.waited + 5 then
      backend.stir = true
    end
    backend.waited = report.waited
  end
  state.open, state.reported = false, nil
end

---An address that a name has led to is not followed, so only the failure of a request's last attempt there is reported.
---@param r ffi.cdata*
---@param report ffi.cdata*
function attempts.describe_last(r, report)
  local attempt = r.attempts.items + (r.attempts.count - 1)
  if attempt.status >= 500 then
    report.attempt_status, report.attempt_cause = attempt.status, cause_of(attempt)
  end
end

---Reports the attempts that wait long, and those whose response has begun but goes on.
function attempts.review()
  for address, state in pairs(request.live) do
    if state.open then
      local r = native.request_at(address)
      local attempt = r.attempts.items + state.open_index
      if attempt.header_time >= 0 or attempt.response_time >= 0 then
        attempts.close(state, r, reports.add())
      elseif waited(r, attempt) >= math.max(FIRST_REPORT, 2 * (state.reported or 0)) then
        local report = reports.add()
        describe(state, r, report)
        report.flags, report.attempt_status, state.reported = bor(report.flags, reports.PENDING), 0, report.waited
      end
    end
  end
end

return attempts
