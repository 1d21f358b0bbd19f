-- What NGINX can do and its Lua module has no call for, through the symbols that NGINX exports to its modules.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request
require("tidegate.structs")

ffi.cdef([[
  void ngx_http_update_location_config(struct tg_request *);
  void ngx_http_set_exten(struct tg_request *);
  struct tg_header *ngx_list_push(void *);
  char *ngx_pnalloc(struct tg_pool *, size_t);
  void ngx_http_init_connection(struct tg_connection *);
  void SSL_set_verify(void *ssl, int mode, void *callback);
  int shutdown(int, int);
]])

local C = ffi.C
local Request, Address = ffi.typeof("struct tg_request *"), ffi.typeof("intptr_t")

-- The flag of a variable that has its value.
local VALID = 2 ^ 28
-- About 35 years.
local AGE_MS = 2 ^ 40
local SHUT_RDWR = 2

local native = {}

-- The handler of a listener that is no stream's.
native.HTTP = ffi.cast("void *", C.ngx_http_init_connection)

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

---@param r ffi.cdata*
---@return string host what $host says
function native.host(r)
  return r.host.length > 0 and ffi.string(r.host.data, r.host.length) or ngx.var.host
end

---Does what ngx.req.set_uri does, which LuaJIT cannot compile.
---@param uri string it has to outlast the request
function native.set_uri(uri)
  local r = native.request()
  r.uri.data, r.uri.length, r.internal, r.valid_unparsed_uri, r.valid_location = uri, #uri, 1, 0, 0
  C.ngx_http_set_exten(r)
end

---Gives the backend another path and query, which NGINX sends as they are.
---@param target string
function native.set_target(target)
  local r, _ = native.request(), ngx.var.request_uri -- Once it has been read, the variable keeps the client's.
  local copy = C.ngx_pnalloc(r.pool, #target)
  assert(copy ~= nil)
  ffi.copy(copy, target, #target)
  r.target.data, r.target.length, r.valid_unparsed_uri = copy, #target, 1
end

---Has NGINX handle an event before it waits for any other.
---@param event ffi.cdata*
function native.post(event)
  local queue = C.ngx_posted_events
  if event.posted == 0 then
    event.posted, event.link.previous, event.link.next = 1, queue.previous, queue
    queue.previous.next = event.link
    queue.previous = event.link
  end
end

---Adds a header to the response. ngx.header would search for the name, and escape and copy both, at five times the cost.
---@param name string
---@param value string? Both have to outlast the request, and to hold no control character.
function native.add_header(name, value)
  if value and value ~= "" then
    local header = C.ngx_list_push(native.request().response_list)
    assert(header ~= nil)
    header.hash, header.lower, header.next = 1, name, nil
    header.name.data, header.name.length, header.value.data, header.value.length = name, #name, value, #value
  end
end

---@type table<string, integer>
local places = {}

---@param r ffi.cdata*
---@param name string
---@return integer
local function find_place(r, name)
  local list = ffi.cast("struct tg_http *", r.main_confs[C.ngx_http_core_module.slot]).variables
  for i = 0, tonumber(list.count) - 1 do
    places[native.text(ffi.cast("struct tg_variable *", list.items)[i].name)] = i
  end
  return places[name]
end

---Does what `ngx.var[name] = ffi.string(data, length)` does, without a search for the name, or a string for the collector.
---@param r ffi.cdata*
---@param name string a variable that the configuration reads
---@param data ffi.cdata*
---@param length integer
function native.set_variable(r, name, data, length)
  local value, copy = r.values + (places[name] or find_place(r, name)), C.ngx_pnalloc(r.pool, length)
  assert(copy ~= nil)
  ffi.copy(copy, data, length)
  value.length_and_flags, value.data = VALID + length, copy
end

---@param r ffi.cdata*
---@param name string
---@return ffi.cdata* settings those of a named location of the request's server
function native.named_location(r, name)
  local named = ffi.cast("struct tg_server_conf *", r.server[C.ngx_http_core_module.slot]).named
  while native.text(named[0].name) ~= name do
    named = named + 1
    assert(named[0] ~= nil)
  end
  return named[0].confs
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

---@param connection ffi.cdata*
function native.shut_down(connection)
  C.shutdown(connection.fd, SHUT_RDWR)
end

---Keeps this handshake from asking for a client certificate.
---@param ssl ffi.cdata*
function native.ask_no_certificate(ssl)
  C.SSL_set_verify(ssl, 0, nil)
end

return native
