-- Tells NGINX the address of an attempt. balancer.set_current_peer parses the address and prints it again each time, so an
-- endpoint keeps what that call has made of it.
local balancer = require("ngx.balancer")
local ffi = require("ffi")
require("tidegate.structs")

ffi.cdef([[
  struct tg_peer { struct tg_text name; char address[28]; uint32_t address_length; char text[48]; };
  void *ngx_palloc(struct tg_pool *, size_t);
]])

local Peer, PEER_BYTES = ffi.typeof("struct tg_peer *"), ffi.sizeof("struct tg_peer")

---@class Endpoint
---@field peer ffi.cdata*?

---@param r ffi.cdata*
---@param endpoint Endpoint
---@param pool_name string?
local function parse(r, endpoint, pool_name)
  local parsed = balancer.set_current_peer(endpoint.address, endpoint.port, pool_name)
  local choice = r.upstream.choice
  -- The request shows that the structure is the one in structs.lua. The path of a Unix socket does not fit.
  if parsed and not pool_name and choice.request == r and choice.address_length <= 28 and choice.name.length <= 48 then
    local peer = ffi.new("struct tg_peer", { address_length = choice.address_length, name = { choice.name.length } })
    ffi.copy(peer.address, choice.address, choice.address_length)
    ffi.copy(peer.text, choice.name.data, choice.name.length)
    endpoint.peer = peer
  end
end

---@param r ffi.cdata*
---@param endpoint Endpoint
---@param pool_name string? keeps its connections apart from others to the same address
return function(r, endpoint, pool_name)
  if pool_name or not endpoint.peer then
    return parse(r, endpoint, pool_name)
  end
  -- The access log reads the name when the endpoint may be gone.
  local peer, choice = ffi.cast(Peer, ffi.C.ngx_palloc(r.pool, PEER_BYTES)), r.upstream.choice
  assert(peer ~= nil)
  ffi.copy(peer, endpoint.peer, PEER_BYTES)
  peer.name.data = peer.text
  choice.address, choice.address_length, choice.name = peer.address, peer.address_length, peer.name
end
