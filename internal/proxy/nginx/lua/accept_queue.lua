-- Watches the kernel's accept queues. Nobody knows whose a connection is while it waits there, so a flood that seems to have
-- a worker to itself can hide another host's client.
local ffi = require("ffi")
require("tidegate.structs")

ffi.cdef([[
  struct tg_listener_info { char skipped[24]; uint32_t waiting, room; };
  int getsockopt(int, int, int, struct tg_listener_info *, uint32_t *);
]])

local C = ffi.C

local IPPROTO_TCP, TCP_INFO = 6, 11
local LOOK_MS = 500
-- A queue of fewer connections hides nobody for long.
local LONG = 16
-- A surge is left to wait for new pods in the kernel, where it costs nothing: this long in any case, and longer while its
-- clients are patient. To accept it takes most of the CPU from the requests that could be served.
local SURGE_MS, PATIENT_SURGE_MS = 3000, 7000
-- Some clients always give up. It tells of the wait when it is this part of the new ones, and this many between two looks.
local ABANDONED_PART, ABANDONED = 1 / 4, 4

local info, info_bytes = ffi.new("struct tg_listener_info"), ffi.new("uint32_t[1]")
local looked, waited, calm_at, idle_at, arrived, abandoned = 0, 0, 0, 0, 0, 0
-- The queue has been long for more than a surge's time, and the worker has not caught up since.
local has_lasted = false

---@class AcceptQueue what the latest look has shown
---@field has_settled boolean it has stopped growing, and not because it is full. Accepting all of it then brings no more.
---@field is_overdue boolean it has lasted for more than a patient surge's time
---@field is_watched boolean clients have waited, there or in the worker, for more than a surge's time
---@field is_hopeless boolean it is watched, and new clients give up before their turn
local accept_queue = { has_settled = false, is_overdue = false, is_watched = false, is_hopeless = false }

---@return integer waiting on all ports
---@return boolean full on any
local function measure()
  local ports, waiting, full = ffi.cast("struct tg_listening *", C.ngx_cycle.listening.items), 0, false
  for i = 0, tonumber(C.ngx_cycle.listening.count) - 1 do
    info_bytes[0] = ffi.sizeof(info)
    if ports[i].connection ~= nil and C.getsockopt(ports[i].connection.fd, IPPROTO_TCP, TCP_INFO, info, info_bytes) == 0 then
      waiting, full = waiting + info.waiting, full or info.waiting > 0.9 * info.room
    end
  end
  return waiting, full
end

---Counts the first request of a connection.
function accept_queue.note_arrived()
  arrived = arrived + 1
end

---Counts a first request whose client left before it was started.
function accept_queue.note_abandoned()
  abandoned = abandoned + 1
end

---@param now number milliseconds
---@param is_behind boolean requests wait inside the worker, or are being rejected
---@return boolean looked false if it is too soon
function accept_queue.look(now, is_behind)
  if now - looked < LOOK_MS then
    return false
  end
  local waiting, full = measure()
  if looked == 0 or waiting < LONG and not (has_lasted and is_behind) then
    calm_at = now
  end
  if looked == 0 or waiting < LONG and not is_behind then
    idle_at = now
  end
  has_lasted = now - calm_at > SURGE_MS
  accept_queue.has_settled = not full and waiting > 0 and waiting <= 1.02 * waited
  accept_queue.is_overdue, accept_queue.is_watched = now - calm_at > PATIENT_SURGE_MS, now - idle_at > SURGE_MS
  accept_queue.is_hopeless = accept_queue.is_watched and abandoned >= math.max(ABANDONED, arrived * ABANDONED_PART)
  looked, waited, arrived, abandoned = now, waiting, 0, 0
  return true
end

return accept_queue
