-- Ways to choose one of a backend's endpoints. Each prefers those that the request has not tried.
local bit = require("bit")

local bxor, rshift, tobit = bit.bxor, bit.rshift, bit.tobit

-- A latency counts for a third as much after this many seconds.
local DECAY_SECONDS = 10

local NONE = {}

local pick = {}

---@param backend Backend
---@param tried table<Endpoint, boolean>?
---@return Endpoint
function pick.round_robin(backend, tried)
  local turn = backend.turn % #backend + 1
  backend.turn = turn
  if tried then
    for _ = 2, #backend do
      if not tried[backend[turn]] then
        break
      end
      turn = turn % #backend + 1
    end
  end
  return backend[turn]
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
---@return Endpoint
function pick.by_hash(backend, key, tried)
  local hash = mix(tobit(ngx.crc32_long(key)))
  local best, best_score = nil, -math.huge
  for i = 1, #backend do
    local endpoint = backend[i]
    endpoint.hash = endpoint.hash or mix(tobit(ngx.crc32_long(endpoint.address .. ":" .. endpoint.port)))
    local score = mix(bxor(hash, endpoint.hash)) - ((tried or NONE)[endpoint] and 2 ^ 32 or 0)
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
---@param tried table<Endpoint, boolean>?
---@return Endpoint
function pick.by_latency(backend, tried)
  if tried or #backend == 1 then
    return pick.round_robin(backend, tried)
  end
  local first = math.random(#backend)
  local a, b = backend[first], backend[(first + math.random(#backend - 1) - 1) % #backend + 1]
  return (a.latency or 0) * freshness(a) <= (b.latency or 0) * freshness(b) and a or b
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
