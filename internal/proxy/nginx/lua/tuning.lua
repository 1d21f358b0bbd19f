-- Gives a request its rule's values for directives that NGINX takes only from its configuration: buffers, retries, limits,
-- error pages and mirrors. The request gets a copy of its location's settings, with those values written in.
--
-- As locations, each new value would be a reload, and a fixed set of them would need thousands and still round the values.
-- Where a value stands is read from NGINX's own table of directives. conf/values.go writes the directives.
local cjson = require("cjson")
local ffi = require("ffi")
local native = require("tidegate.native")

ffi.cdef([[
  struct tg_word { struct tg_text name; uintptr_t value; };
  struct tg_constant { struct tg_text text; void *script[3]; size_t size; };
  struct tg_error_page { intptr_t status, overwrite; struct tg_constant place; struct tg_text query; };
  struct tg_limit { void *zone; uintptr_t count; };
  struct tg_cache_time { uintptr_t status; int64_t seconds; };
  struct tg_parser { void *skipped[3]; struct tg_pool *pool; void *more[8]; };

  size_t ngx_http_max_module;
  struct tg_module ngx_http_proxy_module, ngx_http_grpc_module, ngx_http_fastcgi_module;
  struct tg_module ngx_http_mirror_module, ngx_http_limit_conn_module, ngx_http_lua_module;
  struct tg_pool *ngx_create_pool(size_t size, void *log);
  void ngx_destroy_pool(struct tg_pool *);
]])

local C, cast = ffi.C, ffi.cast

local WORD = 8
local UNITS = { k = 2 ^ 10, m = 2 ^ 20 }
local MODULES = { "core", "proxy", "grpc", "fastcgi", "mirror", "limit_conn", "lua" }

---@class Command
---@field slot integer its module's place among a location's settings
---@field bytes integer the size of those
---@field offset integer
---@field words ffi.cdata*

---@type table<string, Command>
local commands

local function read_commands()
  local parser = ffi.new("struct tg_parser", { pool = C.ngx_create_pool(65536, C.ngx_cycle.log) })
  commands = {}
  for _, name in ipairs(MODULES) do
    local module = C["ngx_http_" .. name .. "_module"]
    local fresh = module.hooks.create_location(parser)
    local bytes, command = tonumber(parser.pool.last - fresh), module.commands
    while command.name.length > 0 do
      commands[ffi.string(command.name.data, command.name.length)] = {
        slot = tonumber(module.slot), bytes = bytes, offset = tonumber(command.offset), words = command.words,
      }
      command = command + 1
    end
  end
  C.ngx_destroy_pool(parser.pool)
end

---@class Copy a location's settings, and all the memory that they point to
---@field location ffi.cdata*
---@field modules table<integer, ffi.cdata*>
---@field held any[]

---@param copy Copy
---@param name string a directive
---@return ffi.cdata* word where its value stands in the copy
local function place_of(copy, name)
  local command = commands[name]
  local module = copy.modules[command.slot]
  if not module then
    module = ffi.new("int64_t[?]", math.ceil(command.bytes / WORD))
    ffi.copy(module, copy.location[command.slot], command.bytes)
    copy.modules[command.slot], copy.location[command.slot] = module, module
  end
  return module + command.offset / WORD
end

---@generic T
---@param copy Copy
---@param value T
---@return T
local function hold(copy, value)
  copy.held[#copy.held + 1] = value
  return value
end

---@param copy Copy
---@param text string
---@return table
local function text_of(copy, text)
  return { #text, hold(copy, text) }
end

---@param copy Copy
---@param kind string a C type
---@param items table[]
---@return table array an initialiser for a struct tg_array
local function array_of(copy, kind, items)
  return { hold(copy, ffi.new(kind .. "[" .. #items .. "]", items)), #items, ffi.sizeof(kind), #items }
end

---@param copy Copy
---@param place ffi.cdata*
---@param kind string a C type
---@param value table
local function point(copy, place, kind, value)
  cast("void **", place)[0] = hold(copy, ffi.new(kind, value))
end

---@param name string
---@param line string[]
---@return integer value the sum of those that NGINX gives the line's words
local function sum_words(name, line)
  local sum, word = 0, cast("struct tg_word *", commands[name].words)
  while word.name.length > 0 do
    for i = 2, #line do
      sum = sum + (line[i] == ffi.string(word.name.data, word.name.length) and tonumber(word.value) or 0)
    end
    word = word + 1
  end
  return sum
end

---@param text string
---@return number
local function number_of(text)
  local digits, unit = text:match("^(%d+)(%a*)$")
  return text == "on" and 1 or text == "off" and 0 or tonumber(digits) * (UNITS[unit] or 1)
end

-- Each takes the copy, the directive's place, and all its lines. The others have one number.
---@type table<string, fun(copy: Copy, place: ffi.cdata*, lines: string[][])>
local writers = {}

function writers.proxy_buffers(copy, place, lines)
  place[0], place[1] = number_of(lines[1][2]), number_of(lines[1][3])
  place_of(copy, "proxy_temp_file_write_size")[-3] = 2 * place[1]
end

-- These stand twice: as they were written, and three words earlier as they are in force.
function writers.proxy_busy_buffers_size(_, place, lines)
  place[-3] = number_of(lines[1][2])
end
writers.proxy_max_temp_file_size = writers.proxy_busy_buffers_size

function writers.proxy_http_version(_, place, lines)
  place[0] = sum_words(lines[1][1], lines[1])
end
writers.proxy_next_upstream = writers.proxy_http_version
writers.grpc_next_upstream, writers.fastcgi_next_upstream = writers.proxy_http_version, writers.proxy_http_version

function writers.limit_rate(copy, place, lines)
  point(copy, place, "struct tg_constant", { size = number_of(lines[1][2]) })
end
writers.limit_rate_after = writers.limit_rate

function writers.error_page(copy, _, lines)
  local pages = {}
  for i, line in ipairs(lines) do
    pages[i] = { number_of(line[2]), line[3] == "=" and 0 or -1, { text_of(copy, line[#line]) } }
  end
  -- The directive names no place. Its list stands just before this one's value.
  point(copy, place_of(copy, "client_body_temp_path") - 1, "struct tg_array", array_of(copy, "struct tg_error_page", pages))
end

-- These pages come before those that the location has.
function writers.detour(copy, _, lines)
  local place = place_of(copy, "client_body_temp_path") - 1
  local known = cast("struct tg_array **", place)[0]
  local count = known ~= nil and tonumber(known.count) or 0
  local pages = hold(copy, ffi.new("struct tg_error_page[?]", #lines + count))
  for i, line in ipairs(lines) do
    pages[i - 1].status, pages[i - 1].place.text = line[2], ffi.new("struct tg_text", text_of(copy, line[3]))
  end
  if count > 0 then
    ffi.copy(pages + #lines, known.items, count * ffi.sizeof("struct tg_error_page"))
  end
  point(copy, place, "struct tg_array", { pages, #lines + count, ffi.sizeof("struct tg_error_page"), #lines + count })
end

function writers.mirror(copy, place, lines)
  point(copy, place, "struct tg_array", array_of(copy, "struct tg_text", { text_of(copy, lines[1][2]) }))
end

function writers.limit_conn(copy, place, lines)
  local known = cast("struct tg_array *", native.server(1).location[commands.limit_conn.slot])
  local limit = { cast("struct tg_limit *", known.items).zone, number_of(lines[1][3]) }
  cast("struct tg_array *", place)[0] = ffi.new("struct tg_array", array_of(copy, "struct tg_limit", { limit }))
end

function writers.proxy_cache_valid(copy, place, lines)
  local times = {}
  for i, line in ipairs(lines) do
    times[i] = { number_of(line[2]), number_of(line[3]) }
  end
  point(copy, place, "struct tg_array", array_of(copy, "struct tg_cache_time", times))
end

-- It takes the filter away. The directive names no place, but it names the function that stands there.
function writers.header_filter_by_lua_block(_, place)
  local command = commands.header_filter_by_lua_block
  for i = 0, command.bytes / WORD - 1 do
    if cast("void **", place)[i] == command.words then
      place[i] = 0
    end
  end
end

---@param location ffi.cdata*
---@param lines string[][]
---@return Copy
local function tuned(location, lines)
  if not commands then
    read_commands()
  end
  local modules = tonumber(C.ngx_http_max_module)
  local copy = { location = ffi.new("void *[?]", modules), modules = {}, held = {} }
  ffi.copy(copy.location, location, modules * WORD)
  local by_name = {}
  for _, line in ipairs(lines) do
    by_name[line[1]] = by_name[line[1]] or {}
    table.insert(by_name[line[1]], line)
  end
  for name, own in pairs(by_name) do
    if writers[name] then
      writers[name](copy, commands[name] and place_of(copy, name), own)
    else
      place_of(copy, name)[0] = number_of(own[1][2])
    end
  end
  return copy
end

-- Rules with the same values share their copies. A rule holds those that it has used, and a request holds its rule.
---@type table<string, {lines: string[][], [number]: Copy}>
local known = setmetatable({}, { __mode = "v" })

---@param text string the values, in JSON
---@param body_limit integer?
---@param without string? a directive to leave out
---@return table values
local function values_of(text, body_limit, without)
  local key = text .. (body_limit or "") .. (without or "")
  local values = known[key]
  if not values then
    values = { lines = { body_limit and { "client_max_body_size", string.format("%.0f", body_limit) } } }
    for _, line in ipairs(cjson.decode(text)) do
      values.lines[#values.lines + 1] = line[1] ~= without and line or nil
    end
    known[key] = values
  end
  return values
end

---@param values table
local function apply(values)
  local request = native.request()
  local address = tonumber(cast("uintptr_t", request.location))
  local copy = values[address]
  if not copy then
    copy = tuned(request.location, values.lines)
    values[address] = copy
  end
  request.location = copy.location
end

local tuning = {}

tuning.apply_values = apply

---Values that send some statuses to a named location, and leave the request free to get an error page later. They go on top
---of a rule's own, so no other rule may share them.
---@param statuses integer[]
---@param location string
---@return table values
function tuning.detour(statuses, location)
  local lines = { { "recursive_error_pages", "on" } }
  for _, status in ipairs(statuses) do
    lines[#lines + 1] = { "detour", status, location }
  end
  return { lines = lines }
end

local UNFILTERED = { lines = { { "header_filter_by_lua_block" } } }

---Spares a response the call into Lua, if its rule has nothing to do there.
function tuning.drop_header_filter()
  apply(UNFILTERED)
end

---@type table<number, ffi.cdata*[]> by the address of the router's location
local bare = {}

---Gives a request in the router's location the settings of its twin in conf/bare.go.
---@param r ffi.cdata*
function tuning.make_bare(r)
  local address = native.address_of(r.location)
  bare[address] = bare[address] or { native.named_location(r, "@bare_http"), native.named_location(r, "@bare_https") }
  r.location = bare[address][r.connection.ssl == nil and 1 or 2]
end

---Comes after a snippet, whose `if` would put other settings in their place.
---@param rule Rule
function tuning.apply(rule)
  rule.values = rule.values or values_of(rule.tuning or "[]", rule.maxBody or 0)
  apply(rule.values)
end

---The same in a second location, when the first has sent the mirror's copy.
---@param rule Rule
function tuning.apply_again(rule)
  rule.later_values = rule.later_values or values_of(rule.tuning or "[]", rule.maxBody or 0, "mirror")
  apply(rule.later_values)
end

---The same for the request to the rule's auth service.
---@param rule Rule
function tuning.apply_to_auth(rule)
  rule.auth_values = rule.auth_values or values_of(rule.authTuning)
  apply(rule.auth_values)
end

return tuning
