-- Mirrors requests from timers. NGINX's own mirror would hold up the next request of the client's connection.
local body = require("tidegate.body")
local client = require("tidegate.client")
local headers = require("tidegate.headers")
local paths = require("tidegate.paths")

local ngx = ngx

-- Of a worker's copies on their way. A backend may have a quarter of each, and a namespace half. Further ones are dropped.
local MAX_COUNT, MAX_BYTES = 192, 16 * 2 ^ 20

---@class Mirror: Target the Go type route.Copy
---@field share number

---@class Flight
---@field to Mirror
---@field namespace string?
---@field bytes integer that it holds in memory
---@field expires number NGINX drops a timer for which it has no connection, and its flight then never ends

---@type table<Flight, boolean>
local flights = {}

local copies = {}

---@param new Flight
---@return boolean
local function has_room(new)
  local count, bytes, now = { 0, 0, 0 }, { 0, 0, 0 }, ngx.now()
  for flight in pairs(flights) do
    flights[flight] = flight.expires > now or nil
    for i = 1, flight.namespace ~= new.namespace and 1 or flight.to.backend ~= new.to.backend and 2 or 3 do
      count[i], bytes[i] = count[i] + 1, bytes[i] + flight.bytes
    end
  end
  for i = 1, 3 do
    if count[i] >= MAX_COUNT / 2 ^ (i - 1) or bytes[i] >= MAX_BYTES / 2 ^ (i - 1) then
      return false
    end
  end
  return true
end

---@param flight Flight
---@param message Message
local function land(flight, message)
  flights[flight] = nil
  if message.file then
    message.file:close()
  end
end

---@param flight Flight
---@param message Message
local function fly(_, flight, message)
  local _, err = client.exchange(flight.to, message)
  if err then
    ngx.log(ngx.INFO, "a mirrored request to ", flight.to.backend, " failed: ", err)
  end
  land(flight, message)
end

---@param state State
---@param mirrors Mirror[]
function copies.send(state, mirrors)
  local namespace = state.rule.source and state.rule.source.namespace
  for _, mirror in ipairs(mirrors) do
    local flight = { to = mirror, namespace = namespace }
    if math.random() < mirror.share and body.read(state) and has_room(flight) then
      local message = { method = ngx.req.get_method(), target = paths.target(), headers = headers.lines() }
      if body.attach(message) then
        flight.bytes, flight.expires = #message.headers + #(message.data or ""), ngx.now() + 2 * client.SECONDS
        flights[flight] = true
        if not ngx.timer.at(0, fly, flight, message) then
          land(flight, message)
        end
      end
    end
  end
end

return copies
