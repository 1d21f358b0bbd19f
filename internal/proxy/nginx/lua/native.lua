-- What NGINX can do and its Lua module has no call for, through the symbols that NGINX exports to its modules.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request
require("tidegate.structs")

ffi.cdef([[
  void ngx_http_update_location_config(struct tg_request *);
  void SSL_set_verify(void *ssl, int mode, void *callback);
]])

local C = ffi.C
local Request, Address = ffi.typeof("struct tg_request *"), ffi.typeof("intptr_t")

-- About 35 years.
local AGE_MS = 2 ^ 40

local native = {}

---@return ffi.cdata* request
function native.request()
  return ffi.cast(Request, get_request())
end

---@param pointer ffi.cdata*
---@return number
function native.address_of(pointer)
  return tonumber(ffi.cast(Address, pointer))
end

---@param address number
---@return ffi.cdata* request
function native.request_at(address)
  return ffi.cast(Request, address)
end

---@param text ffi.cdata*
---@return string
function native.text(text)
  return ffi.string(text.data, text.length)
end

---@param from_end integer 1 for the last server of the configuration
---@return ffi.cdata* confs
function native.server(from_end)
  local servers = ffi.cast("struct tg_array *", native.request().main_confs[C.ngx_http_core_module.slot])
  return ffi.cast("struct tg_server **", servers.items)[servers.count - from_end].confs
end

---Does what NGINX does on reading Host. It is for the server's rewrite phase, before a location has been chosen.
---Without it, each new host under a wildcard that has a server of its own is a reload.
---@param from_end integer
function native.move_to_server(from_end)
  local request, confs = native.request(), native.server(from_end)
  request.server, request.location = confs.server, confs.location
end

---Ends the client's connection in good order, by making it older than keepalive_time. On HTTP/1.1 this response says
---"Connection: close". On HTTP/2 NGINX sends GOAWAY with the next request, which it still serves. Otherwise only a reload
---makes it send one.
function native.end_connection()
  local request = native.request()
  -- A stream has a copy of its connection. The number shows that the layout in structs.lua is this NGINX's.
  local copy = request.connection
  local connection = copy.number == tonumber(ngx.var.connection) and copy.pool.log.owner[0]
  if connection and connection.number == copy.number then
    connection.start_time = connection.start_time - AGE_MS
    C.ngx_http_update_location_config(request)
  end
end

---Keeps this handshake from asking for a client certificate.
---@param ssl ffi.cdata*
function native.ask_no_certificate(ssl)
  C.SSL_set_verify(ssl, 0, nil)
end

return native
