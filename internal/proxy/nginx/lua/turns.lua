-- Shares a worker's CPU when it is short, by fair queueing.
--
-- NGINX serves connections in the order in which they became ready, so whoever has most of them gets most of the CPU, and
-- everybody waits as long as the flood does. Here a worker starts requests for only a slice of each turn of its event loop.
-- The rest wait in the queue of flows.lua.
local ffi = require("ffi")
local semaphore = require("ngx.semaphore")
local accept = require("tidegate.accept")
local accept_queue = require("tidegate.accept_queue")
local alarm = require("tidegate.alarm")
local backlog = require("tidegate.backlog")
local fleet = require("tidegate.fleet")
local flows = require("tidegate.flows")
local native = require("tidegate.native")
local request = require("tidegate.request")

ffi.cdef([[
  struct tg_instant { int64_t seconds, nanoseconds; };
  int clock_gettime(int, struct tg_instant *);
]])

local C, tobit = ffi.C, require("bit").tobit

local CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID, CLIENT_CLOSED = 1, 3, 499
-- A turn of the loop that has lasted so many milliseconds starts no more requests by itself.
local BUSY_MS = 5
-- Reading the clock for each would add 0.3% to its cost.
local STARTS_PER_LOOK = 4
-- The queue then gets this much of each turn, and a turn at least each millisecond. That keeps a core busy, since starting
-- a request is less than half of its cost. More would only make the turns longer, and everybody waits for several of them.
local SLICE_MS = 0.5
-- A long turn gives it this part, for requests whose cost lies before the queue, in a handshake or in ModSecurity.
local SLICE_PART = 1 / 32
-- While a flood can be refused, every connection is accepted, since any may be a rival's. So are those of a burst that
-- has ended, and of a surge that goes on and on. Otherwise this many are for each request that comes: once requests wait
-- long, more connections would only make them wait longer.
local ACCEPTS, ACCEPTS_WHILE_SLOW, SLOW_MS, MOST_ACCEPTS = 1 / 4, 1 / 64, 250, 4096
local MEMORY_MS, LONG_TURN_MS = 1000, 50
-- With nobody else there, a request waits as long as it would for a backend.
local LONGEST_SECONDS = 60
-- A hopeless accept queue counts as a rival for this long. Refusals empty it, so only their end shows whether it would return.
local UNSEEN_RIVAL_MS = 10000

---@class Ticket: Waiter
---@field signal table a semaphore
---@field is_light boolean its owner was within its share when it came

local queue = flows.new()
local starts, slice_ms, slice_ends, accepts = 0, 0, 0, 0
local refused_at, slow_at, hopeless_at, latest_rule = 0, -math.huge, -math.huge, nil
-- How many of the waiting requests are light, and whether rejections have made this turn long.
local light, is_swamped = 0, false
-- Wakes turns.serve.
local bell
local instant = ffi.new("struct tg_instant")

---@class Turns
---@field refusing boolean a request was refused a moment ago
local turns = { refusing = false }

---@param which integer? by default the clock of ngx_current_msec, which NGINX sets only at the start of a turn
---@return number milliseconds
local function clock(which)
  C.clock_gettime(which or CLOCK_MONOTONIC, instant)
  return tonumber(instant.seconds) * 1000 + tonumber(instant.nanoseconds) / 1e6
end

---@return integer milliseconds for which this turn has lasted
local function turn_ms()
  return tobit(math.floor(clock()) - C.ngx_current_msec)
end

local last_msec, last_began = nil, 0

---@return number milliseconds about when this turn began
local function turn_began()
  if last_msec ~= C.ngx_current_msec then
    last_msec, last_began = C.ngx_current_msec, clock()
  end
  return last_began
end

---Each request that is released releases the next, so that the slice is measured by what they really cost.
local function release_next()
  local now = clock()
  if queue.count == 0 or now >= slice_ends then
    return
  end
  local ticket = flows.take(queue, now)
  backlog.queued, light = backlog.queued - 1, light - (ticket.is_light and 1 or 0)
  alarm.note_wait(now, now - ticket.since)
  if ticket.expired then
    turns.refusing, refused_at = true, now
  elseif now - ticket.since > SLOW_MS then
    slow_at = now
  end
  local has_ended = ticket.signal:count() == 0
  ticket.signal:post()
  if has_ended or ticket.expired then
    return release_next()
  end
end

-- The worker's CPU time at the start of the latest slice, or of the queue.
local used = 0

local function begin_slice()
  local now = clock()
  if not ngx.worker.exiting() and not fleet.draining then
    accept.some((turns.refusing or flows.is_shared(now) or accept_queue.is_overdue) and MOST_ACCEPTS or accepts)
  end
  accepts = accepts % 1
  is_swamped = turns.refusing and turn_ms() > LONG_TURN_MS
  if is_swamped then
    accept.read_now()
  end
  local before = used
  used = clock(CLOCK_THREAD_CPUTIME_ID)
  -- The slice is timed from when its first request goes on, which is after the new connections have been read.
  slice_ms, slice_ends = math.max(SLICE_MS, turns.refusing and 0 or (used - before) * SLICE_PART), math.huge
  release_next()
end

---@param now number
local function review_accept_queue(now)
  if not accept_queue.look(now, queue.count > 0 or turns.refusing) then
    return
  end
  if accept_queue.has_settled then
    accepts = MOST_ACCEPTS
  end
  if accept_queue.is_hopeless then
    turns.refusing, refused_at, hopeless_at = true, now, now
    flows.note_giving_up(now)
  end
  if now - hopeless_at < UNSEEN_RIVAL_MS then
    flows.note_other_rule(now)
  end
end

---Is the worker's rest between two looks at its upkeep. It begins a slice in each turn of the event loop while anybody waits.
---A timer of its own would need a free connection.
---@param seconds number
function turns.serve(seconds)
  bell = bell or semaphore.new()
  local began = clock()
  if not fleet.draining then
    review_accept_queue(began)
  end
  if turns.refusing and began - refused_at > MEMORY_MS then
    turns.refusing, queue.flows = false, queue.count > 0 and queue.flows or {}
  end
  repeat
    if queue.count > 0 then
      begin_slice()
      ngx.sleep(0.001)
    elseif not bell:wait(seconds) then
      return
    end
  until clock() - began >= seconds * 1000 and not (queue.count > 0 and ngx.worker.exiting())
end

---@param state State
---@param r ffi.cdata*
---@param now number
---@return Flow? client nil if the request is rejected
local function arrive(state, r, now)
  local client = flows.arrive(queue, now, request.owners(state, r))
  if not client then
    turns.refusing, refused_at = true, now
  end
  return client
end

---NGINX would notice that a client has left only after it has taken a connection to the backend.
local function end_if_abandoned()
  local c = native.request().connection
  if c.read.hung_up == 0 then
    return
  elseif c.requests == 1 then
    accept_queue.note_abandoned()
  end
  return ngx.exit(CLIENT_CLOSED)
end

---@param rule Rule
local function note_rule(rule)
  if rule.series ~= latest_rule then
    if latest_rule then
      flows.note_other_rule(turn_began())
    end
    latest_rule = rule.series
  end
end

---@param state State
---@return boolean granted
local function wait(state)
  local now = clock()
  alarm.note_wait(now, turn_ms())
  accepts = accepts + (now - slow_at < MEMORY_MS and ACCEPTS_WHILE_SLOW or ACCEPTS)
  local client = arrive(state, native.request().main, now)
  if not client then
    return false
  elseif queue.count == 0 then
    used = clock(CLOCK_THREAD_CPUTIME_ID)
  end
  local ticket = { signal = semaphore.new(), is_light = not flows.is_limited(client, now) }
  flows.add(client, ticket, now)
  if bell:count() < 0 then
    bell:post()
  end
  backlog.queued, light = backlog.queued + 1, light + (ticket.is_light and 1 or 0)
  local released = ticket.signal:wait(LONGEST_SECONDS)
  if not released or ticket.expired then
    return false
  end
  slice_ends = math.min(slice_ends, clock() + slice_ms)
  -- Late rejections have a flood open more connections, and each makes all rejections dearer. So they come before its requests.
  if light > 0 or not is_swamped then
    release_next()
  end
  end_if_abandoned()
  return true
end

---Whether turns.await would let this request wait.
---@param state State
---@param r ffi.cdata*
---@return boolean
function turns.has_room(state, r)
  note_rule(state.rule)
  return arrive(state, r, clock()) ~= nil
end

---Returns when it is this request's turn.
---@param state State
---@return boolean granted false if it is over its share
function turns.await(state)
  note_rule(state.rule)
  if accept_queue.is_watched and native.request().connection.requests == 1 then
    accept_queue.note_arrived()
    end_if_abandoned()
  end
  starts = (starts + 1) % STARTS_PER_LOOK
  if queue.count == 0 and not turns.refusing and (starts > 0 or turn_ms() < BUSY_MS) then
    return true
  end
  return not bell or ngx.worker.exiting() or wait(state) -- Before and after turns.serve nothing would release it.
end

return turns
