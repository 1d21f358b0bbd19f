-- Deals with the connections that a worker accepted before a reload or a drain, and that have yet to make a request.
--
-- NGINX 1.26 sends no GOAWAY on a connection whose handshake ends after the worker was told to quit, and Lua has no call
-- for it. Such a client would stay on the old worker for up to keepalive_time. So its connection is made that old, and
-- NGINX itself sends GOAWAY with the next request, which it still serves.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request
local fleet = require("tidegate.fleet")
local hosts = require("tidegate.hosts")

-- The starts of ngx_http_request_t, ngx_connection_t, ngx_pool_t and ngx_log_t, in a 64-bit build --with-compat.
ffi.cdef([[
  struct tg_request { uint32_t signature; struct tg_connection *connection; };
  struct tg_connection { void *skipped[11]; struct tg_pool *pool; void *more[14]; uint64_t number, start_time; };
  struct tg_pool { void *skipped[9]; struct tg_log *log; };
  struct tg_log { void *skipped[5]; struct tg_connection **owner; };
]])

-- About 35 years.
local AGE_MS = 2 ^ 40

local exiting, var = ngx.worker.exiting, ngx.var

local latecomers = {}

---Does nothing unless the worker has been told to quit.
function latecomers.dismiss()
  if not exiting() or var.http2 == "" then
    return
  end
  -- A stream has a copy of its connection. The number shows that the layout above is this NGINX's.
  local copy = ffi.cast("struct tg_request *", get_request()).connection
  local connection = copy.number == tonumber(var.connection) and copy.pool.log.owner[0]
  if connection and connection.number == copy.number then
    connection.start_time = connection.start_time - AGE_MS
  end
end

---@param generation integer the workers up to this one lack a guard of any host
function latecomers.outdate(generation)
  ngx.shared.tg_orders:set("outdated", generation)
end

---Whether this worker has been replaced, and would serve the name without a guard that it now has.
---@param name string
---@return boolean
function latecomers.would_skip_guard(name)
  if not exiting() then
    return false
  end
  if (ngx.shared.tg_orders:get("outdated") or 0) >= fleet.generation then
    return true
  end
  local host = hosts.newest(name)
  return host and host.outdated and host.outdated[tostring(fleet.generation)] or false
end

return latecomers
