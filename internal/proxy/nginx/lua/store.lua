-- The records in shared memory, and each worker's decoded copies.
--
-- A key points at the number of an immutable record. A full dictionary evicts on `set`, and a failed `safe_set` loses
-- the old value, so records are only ever added, and a pointer, which has a fixed width, is overwritten in place.
local cjson = require("cjson")
local C = require("ffi").C
local fleet = require("tidegate.fleet")
require("tidegate.structs")

local dict = ngx.shared.tg_routes

-- Clients choose the names that have no record, so only this many are remembered, and none longer than DNS allows.
local MAX_ABSENT, MAX_NAME = 1000, 253

local store = {}

---@class Entry
---@field version number the version at which it was last found current
---@field id number
---@field value table?

local version, refreshed = 0, nil
---@type table<string, {entries: table<string, Entry>, found: table?, as_of: number?}>
local caches = {}

---@return boolean
function store.is_new()
  return dict:get("version") == nil
end

---Looks for changes. Each request and handshake calls it before any lookup. Those of one millisecond share a look.
---@return number version
function store.refresh()
  if refreshed ~= C.ngx_current_msec then
    version, refreshed = dict:get("version"), C.ngx_current_msec
  end
  return version
end

---@return number version as of the last store.refresh
function store.version()
  return version
end

---Makes every worker look again.
function store.touch()
  version = assert(dict:incr("version", 1))
end

---@param line string "put ID KEY JSON", "unlink KEY" or "drop ID", separated by tabs
---@return boolean? ok, string? error
local function apply_line(line)
  local id, key, start = line:match("^put\t(%d+)\t([^\t]+)\t()")
  if id then
    local ok, err = dict:safe_add(id, line:sub(start))
    if not ok and err ~= "exists" then
      return nil, err
    end
    return dict:safe_set(key, tonumber(id))
  end
  return dict:delete(line:match("^%a+\t(.+)"))
end

---@param lines fun(): string?
---@return boolean? ok, string? error
function store.apply(lines)
  dict:safe_add("version", 0)
  local ok, err = true, nil
  for line in lines do
    ok, err = apply_line(line)
    if not ok then
      break
    end
  end
  store.touch()
  return ok, err
end

---@param key string
---@return number? id
function store.pointer(key)
  return (dict:get(key))
end

---@param id number
---@return table? record nil if it was replaced a moment ago
function store.decode(id)
  local text = dict:get(tostring(id))
  return text and cjson.decode(text)
end

---@class Versioned the Go type nginx.Version, with what a host adds
---@field since integer?
---@field previous number?
---@field gone boolean?
---@field guards string? a digest of them, if it has any
---@field outdated boolean? this worker cannot serve it, and newer ones can

local NOT_YET = { gone = true }

---A worker from before a reload goes by the last record that its configuration can serve. Once newer workers take requests,
---it does so only if the host has gained no guard since.
---@param id number
---@return table|false|nil record false if there is none for this worker, and nil if it was replaced a moment ago
local function decode_for_worker(id)
  local newest = store.decode(id)
  local record = newest
  while record and (record.since or 0) > fleet.generation do
    record = not record.previous and NOT_YET or store.decode(record.previous)
  end
  if record ~= newest and fleet.draining and (not record or newest.guards and newest.guards ~= record.guards) then
    newest.outdated, newest.rules = true, nil
    return newest
  end
  return newest and (record and not record.gone and record or false)
end

---Makes the lookup for one kind of record.
---@param prefix string
---@param prepare fun(record: table): table runs once for each record in each worker
---@return fun(name: string): table?
function store.kind(prefix, prepare)
  local kind = { entries = {} }
  caches[prefix] = kind

  local function load(name)
    local id, cache = dict:get(prefix .. name), kind.entries
    local entry = cache[name]
    if not id then
      if entry then
        cache[name] = nil
      end
      return nil
    end
    if not entry or entry.id ~= id then
      local record = decode_for_worker(id)
      if record == nil then
        return dict:get(prefix .. name) ~= id and load(name) or nil
      end
      entry = { id = id, version = version, value = record and prepare(record) or nil }
      cache[name] = entry
    end
    entry.version = version
    return entry.value
  end

  -- What was found since the last change. Among thousands of records, each table on the way to one is a cache miss.
  local absent = 0
  return function(name)
    if kind.as_of ~= version then
      kind.found, kind.as_of, absent = {}, version, 0
    end
    local found = kind.found
    local value = found[name]
    if value ~= nil then
      return value or nil
    end
    value = load(name)
    if value then
      found[name] = value
    elseif absent < MAX_ABSENT and #name <= MAX_NAME then
      found[name], absent = false, absent + 1
    end
    return value
  end
end

local swept = 0

---Forgets the copies of records that are gone and that no request has asked for since.
function store.sweep()
  if store.refresh() == swept then
    return
  end
  swept = version
  for prefix, kind in pairs(caches) do
    local cache = kind.entries
    for name, entry in pairs(cache) do
      if entry.version ~= version and dict:get(prefix .. name) ~= entry.id then
        cache[name] = nil
      end
    end
  end
end

---Forgets every copy.
function store.forget()
  for _, kind in pairs(caches) do
    kind.entries, kind.found, kind.as_of = {}, nil, nil
  end
end

return store
