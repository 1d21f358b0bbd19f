-- Ways to choose one of a backend's endpoints. The agent's weights say how much each should get.
local bit = require("bit")

local bxor, rshift, tobit = bit.bxor, bit.rshift, bit.tobit
local random = math.random

-- A latency counts for a third as much after this many seconds.
local DECAY_SECONDS = 10

-- The golden section: a few steps of this part of a circle land far from one another.
local STRIDE = 0.382

local NONE = {}

local pick = {}

---@param endpoint Endpoint
---@return boolean
function pick.is_due(endpoint)
  return not endpoint.weight or random() < endpoint.weight
end

---Whether even the requests that are bound to an endpoint should go elsewhere.
---@param endpoint Endpoint
---@return boolean
function pick.is_down(endpoint)
  return endpoint.ejected == "failing" and not endpoint.probe
end

---@param backend Backend
---@return Endpoint? one that is ejected, if this worker is the first to take its probe
local function take_probe(backend)
  local endpoint = table.remove(backend.probes)
  backend.probes = backend.probes[1] and backend.probes
  return endpoint.probe and ngx.shared.tg_rates:add("probe " .. endpoint.id .. " " .. endpoint.probe, true, 60) and endpoint or nil
end

---@param backend Backend
---@return Endpoint
function pick.round_robin(backend)
  local list = backend.serving
  if #backend == 1 then
    return list[1]
  end
  local probe = backend.probes and take_probe(backend)
  if probe then
    return probe
  end
  local turn = backend.turn
  if turn == 0 and backend.stir then
    backend.offset, backend.stir = random(#list), false
  end
  backend.turn = (turn + 1) % #list
  local endpoint = list[(turn + backend.offset) % #list + 1]
  if pick.is_due(endpoint) then
    return endpoint
  end
  return pick.round_robin(backend) -- Some endpoint has a full share.
end

---Prefers, in this order: one that is untried, one that is not ejected, and one on another node. The second attempt stays in the
---zone, and later ones leave it. The search begins far from the last endpoint, since neighbouring addresses often share a node.
---@param backend Backend
---@param last Endpoint
---@param tried table<Endpoint, boolean>
---@return Endpoint
function pick.for_retry(backend, last, tried)
  local nodes, leaves = {}, next(tried, (next(tried))) ~= nil
  for endpoint in pairs(tried) do
    nodes[endpoint.node or NONE] = true
  end
  local best, least, start = nil, math.huge, last.place + math.max(math.floor(#backend * STRIDE), 1)
  for i = 0, #backend - 1 do
    local endpoint = backend[(start + i - 1) % #backend + 1]
    local cost = (tried[endpoint] and 8 or 0) + (endpoint.ejected and 4 or 0) + (endpoint.node and nodes[endpoint.node] and 2 or 0)
      + ((endpoint.weight == 0) ~= leaves and 1 or 0)
    if cost < least then
      best, least = endpoint, cost
    end
  end
  return best
end

---Scatters 32 bits. The factors have 20 bits, so that each product is exact in a double.
---@param n integer
---@return integer
local function mix(n)
  n = tobit(bxor(n, rshift(n, 16)) * 0x9e377)
  n = tobit(bxor(n, rshift(n, 13)) * 0x85ebd)
  n = tobit(bxor(n, rshift(n, 15)) * 0xc2b2b)
  return bxor(n, rshift(n, 16))
end

---Rendezvous hashing: every pod agrees, and a change of endpoints moves only the keys that it must.
---@param backend Backend
---@param key string
---@param tried table<Endpoint, boolean>?
---@param even_down boolean?
---@return Endpoint
function pick.by_hash(backend, key, tried, even_down)
  local hash = mix(tobit(ngx.crc32_long(key)))
  local best, best_score = nil, -math.huge
  for i = 1, #backend do
    local endpoint = backend[i]
    endpoint.hash = endpoint.hash or mix(tobit(ngx.crc32_long(endpoint.address .. ":" .. endpoint.port)))
    local score = mix(bxor(hash, endpoint.hash)) - ((tried or NONE)[endpoint] and 2 ^ 33 or 0)
      - (not even_down and pick.is_down(endpoint) and 2 ^ 32 or 0)
    if score > best_score then
      best, best_score = endpoint, score
    end
  end
  return best
end

---Any of the key's `size` best endpoints.
---@param backend Backend
---@param key string
---@param size integer
---@param tried table<Endpoint, boolean>?
---@return Endpoint
function pick.from_subset(backend, key, size, tried)
  local passed, endpoint = setmetatable({}, { __index = tried }), nil
  for _ = 1, tried and 1 or math.random(math.min(size, #backend)) do
    endpoint = pick.by_hash(backend, key, passed)
    passed[endpoint] = true
  end
  return endpoint
end

---@param endpoint Endpoint
---@return number weight what its past latency still counts for
local function freshness(endpoint)
  return math.exp(((endpoint.measured or 0) - ngx.now()) / DECAY_SECONDS)
end

---The quicker of two endpoints. One that is left alone seems ever quicker, and so gets another chance.
---@param backend Backend
---@return Endpoint
function pick.by_latency(backend)
  local list, a = backend.serving, pick.round_robin(backend)
  local at = random(#list)
  local b = list[at] ~= a and list[at] or list[at % #list + 1]
  return not a.probe and pick.is_due(b) and (b.latency or 0) * freshness(b) < (a.latency or 0) * freshness(a) and b or a
end

---A peak counts at once; better times bring the average down slowly.
---@param endpoint Endpoint
---@param seconds number
function pick.note_latency(endpoint, seconds)
  local weight = freshness(endpoint)
  endpoint.latency = math.max(seconds, (endpoint.latency or 0) * weight + seconds * (1 - weight))
  endpoint.measured = ngx.now()
end

return pick
