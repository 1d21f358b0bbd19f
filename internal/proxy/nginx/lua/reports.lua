-- Tells the agent of each request, for metrics, and of each attempt, for the health of endpoints. telemetry/reports.go reads it.
local bit = require("bit")
local ffi = require("ffi")
local native = require("tidegate.native")

ffi.cdef([[
  struct tg_report {
    uint16_t flags, status;
    uint32_t series;
    union { uint32_t method, worker; };
    union { int32_t time, count; };
    union {
      struct {
        uint16_t attempt_status;
        uint8_t attempt_cause, cause;
        int32_t waited, reported, duration, connect_time, header_time, response_time, endpoint;
        int64_t received, sent;
      };
      char client[48];
    };
  };
  intptr_t write(int, const void *, size_t);
]])

local C, min, max, tobit = ffi.C, math.min, math.max, bit.tobit

local PIPE = 4
-- A write of up to 4 KiB into a pipe is never mixed with another worker's.
local BYTES, BATCH = 64, 64
local MAX_MILLIS = 2 ^ 31 - 1

local reports = {
  REQUEST = 1, CLOSING = 2, CANARY = 4, LACKED_CPU = 8, LACKED_CONNECTIONS = 16, PENDING = 32, PINNED = 64, PROBE = 128,
  RETRIED = 256, REPEATED = 512, IN_FLIGHT = 1024,
}

-- Why an attempt or a request has failed, where its status does not tell.
reports.causes = {
  CONNECT_FAILED = 1, CONNECT_TIMEOUT = 2, RESPONSE_TIMEOUT = 3, CONNECTION_CLOSED = 4, INVALID_RESPONSE = 5, BACKEND_ERROR = 6,
  NO_ENDPOINTS = 7, AUTH_UNRESOLVED = 8, AUTH_FAILED = 9, RATE_LIMITED = 10,
}

local batch, used = ffi.new("struct tg_report[?]", BATCH), 0

function reports.flush()
  if used > 0 then
    C.write(PIPE, batch, used * BYTES)
    ffi.fill(batch, used * BYTES)
    used = 0
  end
end

---@return ffi.cdata* report empty but for the time, to be filled in at once
function reports.add()
  if used == BATCH then
    reports.flush()
  end
  local report, now = batch + used, C.ngx_cached_time
  used, report.time = used + 1, tobit(now.seconds * 1000 + now.millis)
  return report
end

---@param sum integer -1 if there is none so far
---@param time integer -1 if it is not known
---@return integer
local function plus(sum, time)
  return time < 0 and sum or max(sum, 0) + time
end

---@param report ffi.cdata*
---@param attempt ffi.cdata*
local function add_times(report, attempt)
  if attempt.peer ~= nil then -- One without marks a change of location.
    report.connect_time = plus(report.connect_time, attempt.connect_time)
    report.header_time = plus(report.header_time, attempt.header_time)
    report.response_time = plus(report.response_time, attempt.response_time)
  end
end

---Writes what $status, $request_time and the like would say.
---@param report ffi.cdata*
---@param r ffi.cdata*
function reports.describe(report, r)
  local now = C.ngx_cached_time
  report.status = r.error_status ~= 0 and r.error_status or r.status
  report.method, report.received, report.sent = r.method, r.length, r.connection.sent
  report.duration = min(max((now.seconds - r.start_seconds) * 1000 + now.millis - r.start_millis, 0), MAX_MILLIS)
  report.connect_time, report.header_time, report.response_time = -1, -1, -1
  local attempts = r.attempts
  local count = attempts ~= nil and attempts.count or 0
  if count == 1 then
    add_times(report, attempts.items)
  elseif count > 1 then
    for i = 0, count - 1 do
      add_times(report, attempts.items + i)
    end
  end
end

---@param client string
---@param count integer how many of its connections were closed
function reports.closing(client, count)
  local report = reports.add()
  report.flags, report.count = reports.CLOSING, count
  ffi.copy(report.client, client, min(#client, ffi.sizeof(report.client) - 1))
end

---Fails if this request does not read as NGINX's variables say, so that a proxy with other structures never turns ready.
function reports.verify()
  local r, var = native.request(), ngx.var
  assert(r.main == r and r.length == tonumber(var.request_length) and r.connection.number == tonumber(var.connection)
    and r.start_seconds == math.floor(ngx.req.start_time()) and C.ngx_cycle.slot_count > C.ngx_cycle.free_count,
    "NGINX's structures are not those of structs.lua")
end

return reports
