-- The parts of NGINX's own structures that Tidegate reads, by their offsets in a 64-bit NGINX 1.26 that is built --with-compat.
-- Every module that is compiled for Debian's NGINX relies on the same offsets. reports.verify tries them on a real request.
--
-- A word that only ever holds a small number is declared as its lower half, which Lua reads as a plain number.
local ffi = require("ffi")

assert(math.floor(ngx.config.nginx_version / 1000) == 1026 and ffi.abi("64bit") and ffi.abi("le"),
  "structs.lua knows only a 64-bit, little-endian NGINX 1.26")

---@param name string
---@param fields table<integer, string> declarations by their offsets
---@param size integer? for one that stands in arrays
local function struct(name, fields, size)
  local members = { size and ("char whole[%d];"):format(size) }
  for offset, field in pairs(fields) do
    members[#members + 1] = ("struct { char before_%d[%d]; %s; };"):format(offset, offset, field)
  end
  ffi.cdef(("struct %s { union { %s }; };"):format(name, table.concat(members, " ")))
end

ffi.cdef([[
  struct tg_text { size_t length; const char *data; };
  struct tg_array { void *items; size_t count, item_size, room; void *pool; };
  struct tg_link { struct tg_link *previous, *next; };
  struct tg_confs { void **main, **server, **location; };
  struct tg_server { struct tg_array names; struct tg_confs *confs; };
]])

struct("tg_command", { [0] = "struct tg_text name", [40] = "size_t offset", [48] = "void *words" })
struct("tg_hooks", { [48] = "char *(*create_location)(void *)" })
struct("tg_module", { [0] = "size_t slot", [56] = "struct tg_hooks *hooks", [64] = "struct tg_command *commands" })
struct("tg_time", { [0] = "uint32_t seconds", [8] = "int32_t millis" })
struct("tg_log", { [40] = "struct tg_connection **owner" })
struct("tg_pool", { [0] = "char *last", [72] = "struct tg_log *log" })

struct("tg_event", {
  [8] = "uint8_t first_flags:5, ready:1", [9] = "uint8_t other_flags:2, timed_out:1, timer_flags:3, hung_up:1, posted:1",
  [16] = "void (*handler)(struct tg_event *)", [80] = "struct tg_link link",
}, 96)
struct("tg_listening", { [0] = "int fd", [48] = "int kind", [80] = "void *handler", [208] = "struct tg_connection *connection" }, 296)
struct("tg_session", { [80] = "void *upstream" })
struct("tg_connection", {
  [0] = "union { struct tg_connection *next_free; struct tg_session *session; }",
  [8] = "struct tg_event *read", [16] = "struct tg_event *write", [24] = "int fd",
  [40] = "int (*send)(struct tg_connection *, const char *, size_t)", [233] = "uint8_t other_flags:4, error:1",
  [64] = "struct tg_listening *listening", [72] = "int64_t sent", [88] = "struct tg_pool *pool", [120] = "struct tg_text address",
  [136] = "struct tg_text *proxied_address", [152] = "void *ssl", [208] = "uint64_t number", [216] = "uint64_t start_time",
  [192] = "struct tg_link link", [224] = "int32_t requests", [234] = "uint8_t reusable:1, close:1",
}, 248)
struct("tg_cycle", {
  [8] = "struct tg_pool *pool", [16] = "void *log", [120] = "struct tg_connection *free", [128] = "int32_t free_count",
  [176] = "int32_t reusable_count", [192] = "struct tg_array listening", [488] = "int32_t slot_count",
  [160] = "struct tg_link reusable", [504] = "struct tg_connection *slots",
})

-- A time is -1 until it is known.
struct("tg_attempt", {
  [0] = "int32_t status", [8] = "int32_t response_time", [16] = "int32_t connect_time", [24] = "int32_t header_time",
  [48] = "int64_t received", [56] = "int64_t sent", [64] = "void *peer",
}, 72)
struct("tg_attempts", { [0] = "struct tg_attempt *items", [8] = "int32_t count" })
struct("tg_upstream_block", { [24] = "void **confs" })
-- The Lua module's, while the balancer runs.
struct("tg_choice", {
  [64] = "struct tg_request *request", [88] = "void *address", [96] = "uint32_t address_length", [128] = "struct tg_text *name",
})
struct("tg_buffer", { [0] = "char *position", [8] = "char *last", [32] = "char *start", [40] = "char *stop" })
struct("tg_upstream_conf", { [8] = "int32_t connect_timeout" })
struct("tg_upstream", {
  [768] = "struct tg_buffer buffer", [1056] = "uint8_t other_flags:7, buffering:1",
  [88] = "struct tg_choice *choice", [352] = "struct tg_upstream_block *block", [968] = "int32_t start_time",
  [344] = "struct tg_upstream_conf *conf", [16] = "struct tg_connection *connection", [48] = "int32_t tries",
})
struct("tg_header", {
  [0] = "size_t hash", [8] = "struct tg_text name", [24] = "struct tg_text value", [40] = "const unsigned char *lower",
  [48] = "struct tg_header *next",
}, 56)
struct("tg_headers", { [0] = "struct tg_header *items", [8] = "int32_t count", [16] = "struct tg_headers *next" })
struct("tg_value", { [0] = "int32_t length_and_flags", [8] = "const char *data" }, 16)
struct("tg_variable", { [0] = "struct tg_text name" }, 56)
struct("tg_location", { [0] = "struct tg_text name", [64] = "void **confs" })
struct("tg_server_conf", { [160] = "struct tg_location **named" })
struct("tg_http", { [96] = "struct tg_array variables" })
struct("tg_stream", { [120] = "uint8_t other_flags:3, in_closed:1" })
struct("tg_request", {
  [928] = "struct tg_text target", [1040] = "int32_t phase", [1048] = "void *handler", [1144] = "struct tg_stream *stream",
  [1180] = "uint32_t earlier_flags:14, location_changes:4",
  [8] = "struct tg_connection *connection", [24] = "void **main_confs", [32] = "void **server", [40] = "void **location",
  [72] = "struct tg_upstream *upstream", [80] = "struct tg_attempts *attempts", [88] = "struct tg_pool *pool",
  [112] = "struct tg_headers headers", [160] = "struct tg_header *host_header", [288] = "struct tg_header *upgrade_header",
  [280] = "struct tg_header *expect_header", [856] = "int32_t version",
  [432] = "struct tg_text host", [448] = "int64_t content_length", [464] = "uint8_t connection_type:2, chunked:1",
  [472] = "void *response_list[1]", [480] = "struct tg_headers response_headers", [584] = "int32_t status",
  [784] = "int64_t response_length",
  [832] = "uint32_t start_seconds", [840] = "int32_t start_millis", [848] = "uint32_t method", [880] = "struct tg_text uri",
  [1000] = "struct tg_request *main", [1064] = "struct tg_value *values", [1120] = "int64_t length", [1128] = "int32_t error_status",
  [1181] = "uint8_t other_uri_flags:3, valid_location:1, valid_unparsed_uri:1",
  [1185] = "uint8_t limit_flags:6, header_only:1",
  [1186] = "uint8_t keepalive:1, lingers:1, discards_body:1, reads_body:1, internal:1",
  [1187] = "uint8_t output_flags:2, header_sent:1, progress_flags:4, logged:1",
})

-- The keepalive module's pool of idle connections, the most recently used first.
struct("tg_idle_pool", { [0] = "int32_t size", [32] = "struct tg_link idle", [48] = "struct tg_link free" })
struct("tg_idle_item", { [0] = "struct tg_idle_pool *pool", [8] = "struct tg_link link", [24] = "struct tg_connection *connection",
  [32] = "int32_t address_length", [36] = "char address[112]" }, 152)

ffi.cdef([[
  struct tg_cycle *ngx_cycle;
  struct tg_time *ngx_cached_time;
  int32_t ngx_current_msec;
  struct tg_link ngx_posted_events;
  struct tg_module ngx_http_core_module, ngx_http_upstream_keepalive_module;
]])
