-- Sends a request of the proxy's own to a backend. Unlike a subrequest it holds up no client's connection, and needs no
-- location for each TLS identity.
local backends = require("tidegate.backends")
local pick = require("tidegate.pick")
local replies = require("tidegate.replies")
local tunnels = require("tidegate.tunnels")

local ngx = ngx

local CONNECT_MS, QUIET_MS = 2000, 10000
local ATTEMPTS, FILE_BYTES = 3, 64 * 1024
-- Shorter than the usual servers keep a connection.
local IDLE_MS, POOL = 4000, 32

---@class Message
---@field method string
---@field target string
---@field headers string whole lines
---@field length integer
---@field data string?
---@field file file*?

local client = {}

---The time after which an exchange begins no further read or write.
client.SECONDS = 30

---@param socket table
---@param message Message
---@param ends number
local function write(socket, message, ends)
  local length = ("Content-Length: %d\r\n\r\n"):format(message.length)
  assert(socket:send({ message.method, " ", message.target, " HTTP/1.1\r\n", message.headers, length, message.data }))
  if message.file then
    message.file:seek("set")
    for data in message.file:lines(FILE_BYTES) do
      assert(ngx.now() <= ends, "timeout")
      assert(socket:send(data))
    end
  end
end

---@param endpoint Endpoint
---@param message Message
---@param ends number
---@return Reply? reply
---@return string? error
---@return boolean? unsent the endpoint cannot have acted on it
local function attempt(endpoint, message, ends)
  local socket = ngx.socket.tcp()
  local left = math.max(math.ceil((ends - ngx.now()) * 1000), 1)
  socket:settimeouts(math.min(CONNECT_MS, left), math.min(QUIET_MS, left), math.min(QUIET_MS, left))
  local connected, err = socket:connect(unpack({ endpoint.address, endpoint.port ~= 0 and endpoint.port or nil })) -- A path has no port.
  if not connected then
    return nil, err, true
  end
  local was_idle, source = socket:getreusedtimes() > 0, { socket = socket, ends = ends, text = "", at = 1, count = 0 }
  local ok, reply = pcall(write, socket, message, ends)
  if ok then
    ok, reply = pcall(replies.read, source, message.method)
  end
  if not (ok and reply.keeps and socket:setkeepalive(IDLE_MS, POOL)) then
    socket:close()
  end
  if ok then
    return reply
  end
  return nil, reply, was_idle and source.count == 0 and not reply:find("timeout", 1, true)
end

---@param target Target
---@param message Message
---@param deadline number?
---@return Reply? reply
---@return string? error
function client.exchange(target, message, deadline)
  local backend, ends = backends.of(target), math.min(ngx.now() + client.SECONDS, deadline or math.huge)
  local sockets = backend and target.tunnel and tunnels(backend, target.tunnel)
  if not backend or target.tunnel and not sockets then
    return nil, "it has no endpoint that can be reached"
  end
  local endpoint, tried = backend.serving[math.random(#backend.serving)], {}
  for turn = 1, ATTEMPTS do
    local reply, err, unsent = attempt(sockets and sockets[endpoint] or endpoint, message, ends)
    if not unsent or turn == ATTEMPTS then
      return reply, err
    end
    tried[endpoint] = true
    endpoint = pick.for_retry(backend, endpoint, tried)
  end
end

return client
