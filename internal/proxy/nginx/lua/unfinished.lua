-- Finds and closes the connections whose client has begun a request or a handshake, and has not finished it. That includes
-- the body of a request that has had its response.
local ffi = require("ffi")
local native = require("tidegate.native")
local rejection = require("tidegate.rejection")
local reports = require("tidegate.reports")
local shares = require("tidegate.shares")

ffi.cdef("intptr_t send(int, const void *, size_t, int);")

local C = ffi.C

local SOCK_STREAM, MSG_DONTWAIT_NOSIGNAL = 1, 0x4040
local RESPONSE, HTTP = rejection.CLOSING, native.HTTP

local unfinished = {}

---@param busy table<integer, boolean> the descriptors of the connections that have a request in progress
---@return integer[] slots
function unfinished.list(busy)
  local slots, list = C.ngx_cycle.slots, {}
  for i = 0, C.ngx_cycle.slot_count - 1 do
    local c = slots + i
    -- A listening socket has no pool, and a connection to a backend no listener. A UDP session has its port's own socket.
    if c.fd > 0 and c.listening ~= nil and c.listening.kind == SOCK_STREAM and c.pool ~= nil and c.reusable == 0 and not busy[c.fd]
      and c.read.timed_out == 0 and (c.listening.handler == HTTP or c.session ~= nil and c.session.upstream == nil) then
      list[#list + 1] = i
    end
  end
  return list
end

---NGINX is woken, finds that the client has timed out, and reads nothing more from it.
---@param c ffi.cdata*
local function close(c)
  if c.listening.handler == HTTP and c.ssl == nil and c.sent == 0 then
    C.send(c.fd, RESPONSE, #RESPONSE, MSG_DONTWAIT_NOSIGNAL)
  end
  c.read.timed_out = 1
  native.shut_down(c)
end

---Closes the oldest of each address that has more than its share. Clients behind one load balancer can have the same address,
---and those among them who finish their requests are never the oldest.
---@param list integer[] slots
---@param keep number how many may stay
function unfinished.close(list, keep)
  local slots, all, by_client = C.ngx_cycle.slots, shares.new(), {}
  for _, slot in ipairs(list) do
    local c = slots + slot
    local client = native.text(c.proxied_address ~= nil and c.proxied_address or c.address)
    by_client[client] = by_client[client] or {}
    table.insert(by_client[client], slot)
    shares.take(shares.part(all, client), 1)
  end
  shares.divide(all, keep)

  local over, numbers, clients = {}, {}, {}
  for client, own in pairs(by_client) do
    for _, slot in ipairs(#own > all.level and own or {}) do
      over[#over + 1], numbers[slot], clients[slot] = slot, tonumber(slots[slot].number), client
    end
  end
  table.sort(over, function(a, b)
    return numbers[a] < numbers[b]
  end)
  local closed, left = {}, #list
  for _, slot in ipairs(over) do
    local client = clients[slot]
    if left > keep and #by_client[client] - (closed[client] or 0) > all.level then
      close(slots + slot)
      closed[client], left = (closed[client] or 0) + 1, left - 1
    end
  end
  for client, count in pairs(closed) do
    reports.closing(client, count)
  end
end

return unfinished
