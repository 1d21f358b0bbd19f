-- Lets a worker that a reload has replaced drain, in place of NGINX's own way.
--
-- NGINX 1.26 closes every idle connection as soon as its master says "quit", and a request that is on its way is lost:
-- ten reloads lost 50 to 140 of 8,000 POSTs from clients that pause. So the worker reads the master's orders itself.
-- On "quit" it only stops accepting. It then serves one more request on each connection, and ends when none is left.
local clear = require("table.clear")
local ffi = require("ffi")
local lrucache = require("resty.lrucache")
local fleet = require("tidegate.fleet")
local address_of = require("tidegate.native").address_of
local title = require("tidegate.title")

ffi.cdef([[
  struct tg_order { uintptr_t command; int32_t pid; intptr_t slot; int32_t fd; };
  int ngx_channel, ngx_quit, ngx_terminate;
  void ngx_close_listening_sockets(struct tg_cycle *);
  void ngx_set_shutdown_timer(struct tg_cycle *);
  intptr_t ngx_event_no_timers_left(void);
  int eventfd(unsigned int, int);
  intptr_t recv(int, void *, size_t, int);
  int madvise(void *, size_t, int);
  int getpagesize(void);
  int malloc_trim(size_t);
]])

local C, cast = ffi.C, ffi.cast

local QUIT, TERMINATE = 3, 4
local MSG_DONTWAIT, MADV_DONTNEED = 0x40, 4
-- How often the orders are read. NGINX itself lets the two generations overlap for 0.1 s.
local LOOK_SECONDS = 0.05
local SWEEP_SECONDS = 30
local BLOCK_BYTES = { 3 * 2 ^ 12, 3 * 2 ^ 14, 2 ^ 18, 2 ^ 21 }
-- Each one halves the table of strings at most.
local COLLECTIONS = 5
local DRAINING_REGEXES = 2048
-- A connection that is left can need one for its backend, its auth service, its mirror and a name.
local SPARES_EACH, SPARES = 4, 256

local peak_bytes = 0

---Zeroes some memory, and hands its whole pages back to the kernel.
---@param from number
---@param to number
local function release(from, to)
  local page = C.getpagesize()
  local first, last = math.ceil(from / page) * page, math.floor(to / page) * page
  if first < last then
    ffi.fill(cast("void *", from), first - from)
    ffi.fill(cast("void *", last), to - last)
    C.madvise(cast("void *", first), last - first, MADV_DONTNEED)
  end
end

---NGINX fills in a slot for each of worker_connections at the start, which is 8.5 MiB by default.
---The end of the list of free ones, which has never been used, is cut off.
---@param slots {free: number, bytes: number, event_bytes: number} as they were at the start
local function release_slots(slots)
  local keep = SPARES + SPARES_EACH * (slots.free - tonumber(C.ngx_cycle.free_count))
  local slot, cut = C.ngx_cycle.free, nil
  while slot ~= nil and slot.next_free ~= nil do
    keep = keep - 1
    if keep >= 0 or address_of(slot.next_free) - address_of(slot) ~= slots.bytes then
      cut = slot.next_free
    end
    slot = slot.next_free
  end
  if cut == nil or cut == slot then
    return
  end
  local first = cut.next_free
  cut.next_free = nil
  release(address_of(first.read), address_of(slot.read) + slots.event_bytes)
  release(address_of(first.write), address_of(slot.write) + slots.event_bytes)
  release(address_of(first), address_of(slot) + slots.bytes)
end

---@return {free: number, bytes: number, event_bytes: number}
local function measure_slots()
  local first = C.ngx_cycle.free
  return {
    free = tonumber(C.ngx_cycle.free_count), bytes = address_of(first.next_free) - address_of(first),
    event_bytes = address_of(first.next_free.read) - address_of(first.read),
  }
end

---LuaJIT's allocator keeps what the collector has freed: 11 MiB after requests to 5,000 hosts. Blocks that take up that
---room can give their pages back, all but those on which one ends. So small ones go first, and reach the small gaps.
---@param bytes number
local function release_lua_heap(bytes)
  for _, size in ipairs(BLOCK_BYTES) do
    local blocks = {}
    for i = 1, bytes / size do
      blocks[i] = ffi.new("char[?]", size)
      release(address_of(blocks[i]), address_of(blocks[i]) + size)
    end
    clear(blocks)
    collectgarbage()
  end
end
jit.off(release_lua_heap)

---The Lua module has no call for emptying its cache of compiled regexes, whose list alone takes 2 MiB.
local function forget_regexes()
  local compile = require("resty.core.regex").re_match_compile
  for i = 1, debug.getinfo(compile, "u").nups do
    if debug.getupvalue(compile, i) == "regex_match_cache" then
      debug.setupvalue(compile, i, lrucache.new(DRAINING_REGEXES))
    end
  end
end

---The stream module's `pass` looks for its target among the listeners, and would reset a connection whose handshake arrives
---after they have closed. So they stay on the list, each with a silent descriptor for NGINX to close once more.
local function stop_accepting()
  local list = C.ngx_cycle.listening
  local count, listeners = list.count, cast("struct tg_listening *", list.items)
  C.ngx_close_listening_sockets(C.ngx_cycle)
  for i = 0, tonumber(count) - 1 do
    listeners[i].fd, listeners[i].connection = C.eventfd(0, 0), nil
  end
  list.count = count
end

---@class Upkeep
---@field look fun() what has to be done many times a second
---@field rest fun(seconds: number) yields for about that long
---@field sweep fun() forgets what is no longer used
---@field forget fun() empties every cache

---@param upkeep Upkeep
---@param slots table
local function drain(upkeep, slots)
  fleet.draining = true
  stop_accepting()
  C.ngx_set_shutdown_timer(C.ngx_cycle)
  title.cleaning()
  upkeep.forget()
  forget_regexes()
  jit.flush()
  for _ = 1, COLLECTIONS do
    collectgarbage()
  end
  release_lua_heap(peak_bytes - 1024 * collectgarbage("count"))
  release_slots(slots)
  C.malloc_trim(0)
  title.draining()
end

---@param channel integer the socket on which the master's orders come
---@param upkeep Upkeep
---@param slots table
local function watch(_, channel, upkeep, slots)
  local order, swept = ffi.new("struct tg_order"), ngx.now()
  while not ngx.worker.exiting() do
    peak_bytes = math.max(peak_bytes, 1024 * collectgarbage("count"))
    while C.recv(channel, order, ffi.sizeof(order), MSG_DONTWAIT) > 0 do
      if order.command == QUIT and not fleet.draining then
        drain(upkeep, slots)
      elseif order.command == TERMINATE then
        C.ngx_terminate = 1
      end
    end
    upkeep.look()
    -- Every connection has a timer, and this loop has none while it runs.
    if fleet.draining and C.ngx_event_no_timers_left() == 0 then
      C.ngx_quit = 1
      return
    end
    if ngx.now() - swept > SWEEP_SECONDS and not fleet.draining then
      swept = ngx.now()
      upkeep.sweep()
    end
    upkeep.rest(LOOK_SECONDS)
  end
end

---Runs in init_worker, just before NGINX starts to listen to the master. NGINX gets a descriptor that stays silent.
---@param upkeep Upkeep
return function(upkeep)
  local channel, silent = C.ngx_channel, C.eventfd(0, 0)
  assert(silent >= 0 and ngx.timer.at(0, watch, channel, upkeep, measure_slots()))
  C.ngx_channel = silent
end
