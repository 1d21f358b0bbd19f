-- Has the agent open a Unix socket for each endpoint that NGINX cannot reach itself; see the Go package tunnel.
local fleet = require("tidegate.fleet")

-- The agent keeps a socket for far longer than this after it was last asked for.
local RENEW_SECONDS = 60
local AGENT_TIMEOUT_MS = 5000

---@alias Sockets table<Endpoint, Endpoint>

---@class Target
---@field tunnel string? the Go type tunnel.Way, in JSON

---@class Backend
---@field tunnels table<string, {sockets: Sockets, expires: number}>?

---@param backend Backend
---@param way string
---@return Sockets?
local function ask_agent(backend, way)
  local addresses = {}
  for i, endpoint in ipairs(backend) do
    addresses[i] = endpoint.address .. ":" .. endpoint.port
  end
  local socket, sockets = ngx.socket.tcp(), {}
  socket:settimeout(AGENT_TIMEOUT_MS)
  local ok = socket:connect(fleet.tunnels) and socket:send({ way, "\n", table.concat(addresses, " "), "\n" })
  for _, endpoint in ipairs(backend) do
    ok = ok and socket:receive("*l")
    sockets[endpoint] = ok and { address = "unix:" .. ok, port = 0 }
  end
  socket:close()
  return ok and sockets or nil
end

---@param backend Backend
---@param way string
---@return Sockets? sockets nil if the agent cannot give them
return function(backend, way)
  backend.tunnels = backend.tunnels or {}
  local known = backend.tunnels[way]
  if not known or known.expires < ngx.now() then
    local sockets = ask_agent(backend, way)
    known = sockets and { sockets = sockets, expires = ngx.now() + RENEW_SECONDS } or known
    backend.tunnels[way] = known
  end
  return known and known.sockets
end
