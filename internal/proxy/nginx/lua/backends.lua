-- The endpoints of a target: from its record, or from the agent for a name.
local lrucache = require("resty.lrucache")
local new_table = require("table.new")
local fleet = require("tidegate.fleet")
local store = require("tidegate.store")

---@class Endpoint the Go type nginx.endpointRecord
---@field address string in brackets if it is IPv6
---@field port integer
---@field id integer? by which the agent follows it; nil for an address that a name has led to
---@field node string?
---@field weight number? its part of a full share, if that is less than 1
---@field ejected "failing"|"slow"|nil
---@field probe integer? numbers a request that it should get though it is ejected
---@field place integer? in its backend

---@class Backend: Endpoint[]
---@field external {address: string, port: integer}?
---@field serving Endpoint[] those with a weight above 0
---@field probes Endpoint[]?
---@field turn integer how far round robin has come
---@field offset integer where it began
---@field stir boolean? the next round begins elsewhere
---@field waited integer milliseconds that the latest attempt took

---@class Target
---@field backend string
---@field namespace string?
---@field service string?
---@field port string?
---@field balance table?

-- The agent answers from its own cache.
local NAME_SECONDS = 1
local AGENT_TIMEOUT_MS = 5000

local backends = {}

---@param record {endpoints: Endpoint[]?, external: table?}
---@return Backend
function backends.prepare(record)
  local endpoints = record.endpoints or {}
  local backend, serving = new_table(#endpoints, 4), {}
  for i, endpoint in ipairs(endpoints) do
    backend[i], endpoint.place = endpoint, i
    serving[#serving + 1] = endpoint.weight ~= 0 and endpoint or nil
    if endpoint.probe then
      backend.probes = backend.probes or {}
      table.insert(backend.probes, endpoint)
    end
  end
  -- Workers and pods that all began with the first endpoint would crowd it.
  backend.turn, backend.offset, backend.waited = 0, math.random(0, #endpoints), 0
  backend.serving, backend.external = #serving < #backend and serving or backend, record.external
  return backend
end

local recorded = store.kind("backend/", backends.prepare)
local names = assert(lrucache.new(2000))

---@param name string
---@return string? addresses separated by spaces; nil if a DNS lookup failed either way
local function ask_agent(name)
  local socket = ngx.socket.tcp()
  socket:settimeout(AGENT_TIMEOUT_MS)
  local line = socket:connect(fleet.resolver) and socket:send(name .. "\n") and socket:receive("*l")
  socket:close()
  return line
end

---The agent resolves the name, and leaves out the addresses that tenants may not reach. One request in each period asks it.
---@param name string a DNS name or an IP address
---@param port integer
---@return Backend? nil if there is no endpoint
function backends.resolve(name, port)
  local key = name .. ":" .. port
  local known = names:get(key)
  if not known or known.expires < ngx.now() then
    if known then
      known.expires = ngx.now() + NAME_SECONDS
    end
    local line = ask_agent(name)
    if line and not (known and known.line == line) then
      local endpoints = {}
      for address in line:gmatch("%S+") do
        endpoints[#endpoints + 1] = { address = address:find(":", 1, true) and "[" .. address .. "]" or address, port = port }
      end
      known = { line = line, backend = backends.prepare({ endpoints = endpoints }), expires = ngx.now() + NAME_SECONDS }
      names:set(key, known)
    end
  end
  return known and known.backend[1] and known.backend or nil
end

---@param target Target?
---@return Backend? nil if there is no endpoint
function backends.of(target)
  local backend = target and recorded(target.backend)
  if not backend then
    return nil
  end
  if backend.external then
    return backends.resolve(backend.external.address, backend.external.port)
  end
  return backend[1] and backend or nil
end

return backends
