-- Gets new connections past a flood.
--
-- NGINX accepts one in each turn of its event loop, so a new client can wait for hundreds of turns. With multi_accept it
-- accepts all, and a flood of new connections leaves it no time to serve any.
local ffi = require("ffi")
local fleet = require("tidegate.fleet")
local native = require("tidegate.native")

local C, tobit = ffi.C, require("bit").tobit
local Connection, LINK_OFFSET = ffi.typeof("struct tg_connection *"), ffi.offsetof("struct tg_connection", "link")

local SOCK_STREAM = 1

local accept = {}

---@param count number the most for each port
function accept.some(count)
  if count < 1 or fleet.acceptsAll then
    return
  end
  local cycle = C.ngx_cycle
  local ports = ffi.cast("struct tg_listening *", cycle.listening.items)
  for i = 0, tonumber(cycle.listening.count) - 1 do
    local socket = ports[i].connection
    for _ = 1, socket ~= nil and ports[i].kind == SOCK_STREAM and count or 0 do
      local free = cycle.free_count
      -- With fewer, NGINX would end requests to make room, and so call Lua from within this call.
      if free <= cycle.slot_count / 16 + 2 then
        return
      end
      socket.read.handler(socket.read)
      if cycle.free_count == free then
        break
      end
    end
  end
end
jit.off(accept.some)

---Has NGINX read the connections of this turn before it ends. Their requests are usually there, and would otherwise wait
---behind all of the flood's. It takes a look at every idle connection.
function accept.read_now()
  local idle, posted = C.ngx_cycle.reusable, C.ngx_posted_events
  local link = idle.next
  while link ~= idle do
    local c = ffi.cast(Connection, ffi.cast("char *", link) - LINK_OFFSET)
    local event = c.read
    if c.requests == 0 and tobit(tonumber(c.start_time % 2 ^ 32)) == C.ngx_current_msec and event.posted == 0
      and c.listening ~= nil and c.listening.handler == native.HTTP then
      event.ready, event.posted, event.link.previous, event.link.next = 1, 1, posted.previous, posted
      posted.previous.next = event.link
      posted.previous = event.link
    end
    link = link.next
  end
end

return accept
