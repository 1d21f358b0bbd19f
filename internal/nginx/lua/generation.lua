-- Keeps a worker right for the clients that it still has once a reload has begun.
--
-- NGINX closes idle connections when it retires a worker, but not those that have yet to make their first request.
-- That request may come any number of changes later.
local ffi = require("ffi")
local fleet = require("tidegate.fleet")
local store = require("tidegate.store")

ffi.cdef("extern int ngx_quit; extern uintptr_t ngx_exiting;")

local exiting = ngx.worker.exiting

local generation = {}

-- Remembered, because generation.dismiss makes NGINX forget it for a moment.
local retired = false

---@return boolean
local function is_retired()
  retired = retired or exiting()
  return retired
end

---A host's record before paths.index.
---@class HostRecord: Host
---@field generation integer the first whose workers are sure to have its server and locations
---@field previous number? the record for those before

---@param record HostRecord
---@return boolean
local function has_locations(record)
  local locations = fleet.locations[record.server or ""]
  for _, route in ipairs(record.routes or {}) do
    if route.location and not (locations and locations[route.location]) then
      return false
    end
  end
  return locations ~= nil
end

---Steps back from a host's newest record to the one that this worker can serve.
---@param newest HostRecord
---@return HostRecord? nil for a host that only later workers know
function generation.fit(newest)
  local record = newest
  while record and record.generation > fleet.generation do
    if not record.previous then
      return is_retired() and has_locations(newest) and newest or nil
    end
    record = store.decode(record.previous)
  end
  if not record and not has_locations(newest) then
    -- Its record has been tidied away. With none at all, a wildcard host would take the request.
    newest.routes, newest.refuse, newest.guarded = nil, 503, true
  end
  return record or newest
end

---Sends GOAWAY to the request's HTTP/2 connection, if this worker is retired.
---
---NGINX 1.26 sends none on a connection whose handshake ends after the signal to quit, and it ignores a second signal.
---That client would keep the old routes for as long as it stayed. So the flags are put back as the first signal left
---them, and NGINX's own loop retires the worker again. That also starts worker_shutdown_timeout anew.
function generation.dismiss()
  if is_retired() and ngx.var.http2 ~= "" then
    ffi.C.ngx_exiting, ffi.C.ngx_quit = 0, 1
  end
end

return generation
