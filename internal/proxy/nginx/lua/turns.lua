-- Shares a worker's CPU when it is short, by fair queueing.
--
-- NGINX serves connections in the order in which they became ready, so whoever has most of them gets most of the CPU, and
-- everybody waits as long as the flood does. Here a worker starts requests for only a slice of each turn of its event loop.
-- The rest wait in a queue in which namespaces take turns, as do the rules of a namespace and the clients of a rule.
local ffi = require("ffi")
local semaphore = require("ngx.semaphore")
local native = require("tidegate.native")
local request = require("tidegate.request")

ffi.cdef([[
  struct tg_instant { int64_t seconds, nanoseconds; };
  int clock_gettime(int, struct tg_instant *);
]])

local C, tobit = ffi.C, require("bit").tobit

local CLOCK_MONOTONIC = 1
-- A turn of the loop that has lasted so many milliseconds starts no more requests by itself.
local BUSY_MS = 5
-- The queue then gets this much of each turn.
local SLICE_MS = 4
-- Whoever would wait longer than this is over their share, and is refused if somebody else wants the CPU too.
local PATIENCE_SECONDS = 0.75
local RIVAL_SECONDS = 2
-- With nobody else there, a request waits as long as it would for a backend.
local LONGEST_SECONDS = 60

---@class Waiter a request, or a Flow, in the queue of a Flow
---@field next Waiter?
---@field since number when it went to the end of that queue
---@field signal table? a request's semaphore
---@field refused boolean?

---@class Flow: Waiter the waiting requests of everybody, a namespace, a rule or a client
---@field key string|integer?
---@field flows table<string|integer, Flow>
---@field first Waiter?
---@field last Waiter?
---@field arrival integer? the number of its latest request
---@field rivalled number? when it last saw that somebody else's had come in between

---@type Flow
local root = { flows = {}, since = 0 }
local arrivals, slice_began = 0, 0
-- Wakes turns.serve.
local bell
local instant = ffi.new("struct tg_instant")

local turns = {}

---@return integer milliseconds on the clock of ngx_current_msec, which NGINX sets only at the start of a turn
local function clock()
  C.clock_gettime(CLOCK_MONOTONIC, instant)
  return tobit(tonumber(instant.seconds) * 1000 + math.floor(tonumber(instant.nanoseconds) / 1e6))
end

---@param flow Flow
---@param waiter Waiter
local function append(flow, waiter)
  waiter.next, waiter.since = nil, ngx.now()
  if flow.first then
    flow.last.next = waiter
  else
    flow.first = waiter
  end
  flow.last = waiter
end

---@param flow Flow
---@param seconds number
---@return boolean
local function is_overdue(flow, seconds)
  local now = ngx.now()
  return flow.rivalled ~= nil and now - flow.rivalled < RIVAL_SECONDS and now - flow.first.since > seconds
end

---@param flow Flow one that is not empty
---@return Waiter request the one whose turn it is
local function take(flow)
  local waiter, overdue = flow.first, is_overdue(flow, 1.5 * PATIENCE_SECONDS)
  flow.first = waiter.next
  local taken = waiter
  if not waiter.signal then
    taken = take(waiter)
    if waiter.first then
      append(flow, waiter)
    else
      flow.flows[waiter.key] = nil
    end
  end
  taken.refused = taken.refused or overdue
  return taken
end

---Each request that is released releases the next, so that the slice is measured by what they really cost.
local function release_next()
  local releasing = false
  while root.first and not releasing and tobit(clock() - slice_began) < SLICE_MS do
    local signal = take(root).signal
    releasing = signal:count() < 0 -- Otherwise its request has ended.
    signal:post()
  end
end

---Is the worker's rest between two looks at its upkeep. It begins a slice in each turn of the event loop while anybody waits.
---A timer of its own would need a free connection.
---@param seconds number
function turns.serve(seconds)
  bell = bell or semaphore.new()
  local began = C.ngx_current_msec
  repeat
    if root.first then
      slice_began = clock()
      release_next()
      ngx.sleep(0.001)
    else
      bell:wait(seconds)
    end
  until tobit(C.ngx_current_msec - began) >= seconds * 1000 and not (root.first and ngx.worker.exiting())
end

---@param keys (string|integer)[]
---@return boolean
local function is_over_share(keys)
  local flow = root
  arrivals = arrivals + 1
  for _, key in ipairs(keys) do
    local inner = flow.flows[key]
    if not inner then
      break
    end
    flow = inner
    if flow.arrival ~= arrivals - 1 then
      flow.rivalled = ngx.now()
    end
    flow.arrival = arrivals
  end
  return flow.first ~= nil and is_overdue(flow, PATIENCE_SECONDS)
end

---@param keys (string|integer)[]
---@return boolean granted
local function wait(keys)
  local flow, waiter = root, { signal = semaphore.new() }
  for _, key in ipairs(keys) do
    if not flow.flows[key] then
      flow.flows[key] = { key = key, flows = {}, arrival = arrivals }
      append(flow, flow.flows[key])
    end
    flow = flow.flows[key]
  end
  append(flow, waiter)
  if bell:count() < 0 then
    bell:post()
  end
  local released = waiter.signal:wait(LONGEST_SECONDS)
  if released then
    release_next()
  end
  return released and not waiter.refused
end

---Returns when it is this request's turn.
---@param state State
---@return boolean granted false if it is over its share
function turns.await(state)
  if not root.first and tobit(clock() - C.ngx_current_msec) < BUSY_MS then
    return true
  end
  if not bell or ngx.worker.exiting() then
    return true -- Nothing would serve the queue.
  end
  local keys = { request.owners(state, native.request().main) }
  return not is_over_share(keys) and wait(keys)
end

return turns
