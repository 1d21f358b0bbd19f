-- Shows the agent that this worker's event loop turns; see pulse.go.
local ffi = require("ffi")
local fleet = require("tidegate.fleet")

ffi.cdef([[
  int tg_open(const char *path, int flags, ...) asm("open");
  intptr_t tg_pwrite(int file, const void *data, size_t length, int64_t offset) asm("pwrite");
]])

local O_WRONLY = 1
-- A worker cannot end while this loop sleeps, so it sleeps for less than a beat.
local SLEEP_SECONDS, SLEEPS_EACH_BEAT = 0.1, 5

---One lasting timer, since each new one needs a free connection, and a worker that has none is not stuck.
---@param beat fun()
local function keep_beating(_, beat)
  local sleeps = 0
  while not fleet.draining and not ngx.worker.exiting() do
    if sleeps % SLEEPS_EACH_BEAT == 0 then
      beat()
    end
    sleeps = sleeps + 1
    ngx.sleep(SLEEP_SECONDS)
  end
end

---Runs in init_worker.
return function()
  local slot = ngx.worker.id()
  if not slot then
    return -- A keeper of caches.
  end
  local file, pulse = ffi.C.tg_open(fleet.pulses, O_WRONLY), ffi.new("uint32_t[2]", ngx.worker.pid(), 0)
  local function beat()
    pulse[1] = pulse[1] + 1
    ffi.C.tg_pwrite(file, pulse, ffi.sizeof(pulse), slot * ffi.sizeof(pulse))
  end
  beat()
  assert(file >= 0 and ngx.timer.at(0, keep_beating, beat))
end
