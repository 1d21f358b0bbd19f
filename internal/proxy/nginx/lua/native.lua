-- What NGINX can do and its Lua module has no call for. The structures are the starts of NGINX 1.26's own, in a 64-bit build
-- --with-compat; the rest goes through symbols that NGINX exports to its modules.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request

assert(math.floor(ngx.config.nginx_version / 1000) == 1026 and ffi.abi("64bit"), "native.lua knows only a 64-bit NGINX 1.26")

ffi.cdef([[
  struct tg_text { size_t length; const char *data; };
  struct tg_array { void *items; size_t count, item_size, room; void *pool; };
  struct tg_cycle { void *confs, *pool, *log, *skipped[12]; struct tg_connection *free; size_t free_count; };
  struct tg_request { uint32_t signature; struct tg_connection *connection; void **contexts, **main, **server, **location; };
  struct tg_connection {
    struct tg_connection *next_free; char *read, *write; void *skipped[8];
    struct tg_pool *pool; void *more[14]; uint64_t number, start_time;
  };
  struct tg_pool { char *last; void *skipped[8]; struct tg_log *log; };
  struct tg_log { void *skipped[5]; struct tg_connection **owner; };
  struct tg_confs { void **main, **server, **location; };
  struct tg_server { struct tg_array names; struct tg_confs *confs; };
  struct tg_command { struct tg_text name; void *skipped[3]; size_t offset; void *words; };
  struct tg_hooks { void *skipped[6]; char *(*create_location)(void *); };
  struct tg_module { size_t slot; void *skipped[6]; struct tg_hooks *hooks; struct tg_command *commands; };

  struct tg_cycle *ngx_cycle;
  struct tg_module ngx_http_core_module;
  void ngx_http_update_location_config(struct tg_request *);
  void SSL_set_verify(void *ssl, int mode, void *callback);
]])

local C = ffi.C
local Request = ffi.typeof("struct tg_request *")

-- About 35 years.
local AGE_MS = 2 ^ 40

local native = {}

---@return ffi.cdata* request
function native.request()
  return ffi.cast(Request, get_request())
end

---@param from_end integer 1 for the last server of the configuration
---@return ffi.cdata* confs
function native.server(from_end)
  local servers = ffi.cast("struct tg_array *", native.request().main[C.ngx_http_core_module.slot])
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
  -- A stream has a copy of its connection. The number shows that the layout above is this NGINX's.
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
