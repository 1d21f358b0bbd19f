-- Ends attempts at their deadlines. NGINX's timeouts are for each read, so a backend that sends slowly would never meet one.
-- One timer in each worker gives a connection that is overdue the event of a timeout.
local semaphore = require("ngx.semaphore")
local native = require("tidegate.native")
local request = require("tidegate.request")

local ngx, min = ngx, math.min

local NEVER = math.huge
-- The timer looks at every request in progress: at most this often, and at least so often that it soon lets a draining worker go.
local SHORTEST, LONGEST = 0.005, 1
local UPGRADED = 101

---@class State
---@field ends number? the deadline of all its attempts
---@field due number? that of the one in progress

local alarm = assert(semaphore.new())
-- When the timer looks next. It is nil while there is none.
local next_look

local deadlines = {}

---@param state State
---@param r ffi.cdata*
local function expire(state, r)
  local upstream, is_last = r.upstream, state.due == state.ends or not state.rule.repeats
  state.due = nil
  if upstream == nil or upstream.connection == nil or r.status == UPGRADED or not state.target then
    return
  end
  if is_last then
    upstream.tries = 0
  end
  upstream.connection.read.timed_out, upstream.connection.write.timed_out = 1, 1
  native.post(upstream.connection.read)
end

---@return number soonest the deadline that is next
local function look()
  local now, soonest = ngx.now(), NEVER
  for address, state in pairs(request.live) do
    if state.due and state.due <= now then
      expire(state, native.request_at(address))
    end
    soonest = min(soonest, state.due or NEVER)
  end
  return soonest
end

local function watch()
  while next_look do
    if not alarm:wait(math.max(next_look - ngx.now(), SHORTEST)) then
      local soonest = look()
      next_look = soonest < NEVER and min(soonest, ngx.now() + LONGEST) or nil
    end
  end
end

---The clock starts with the first attempt, by when a body that is buffered has arrived.
---@param state State
---@param limits {request: integer?, attempt: integer?}
function deadlines.begin_attempt(state, limits)
  local now = ngx.now()
  state.ends = state.ends or now + (limits.request or NEVER) / 1000
  state.due = min(state.ends, now + (limits.attempt or NEVER) / 1000)
  if not next_look then
    next_look = ngx.timer.at(0, watch) and min(state.due, now + LONGEST) or nil
  elseif state.due < next_look then
    next_look = state.due
    alarm:post(1)
  end
end

return deadlines
