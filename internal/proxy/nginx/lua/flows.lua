-- A queue in which namespaces take turns, as do the rules of a namespace and the clients of a rule. Times are passed in,
-- in milliseconds.
--
-- Whoever asks for less than their share is served at once, so a queue that is long and slow belongs to somebody who is over
-- it. That somebody is refused only for the sake of a rival: another rule, or another client that had nothing waiting.
-- So a surge that comes to one rule through a few load balancers' addresses only waits.

-- Past this wait a queue may not go on growing. Clients that wait for each response stop making it longer once all of them are
-- in it, so only those that send ever more are refused, and before they have opened many connections.
local PATIENCE = 250
-- It goes on growing if its peak rises by this factor in each of so many stretches of time. A crowd that waits must never be
-- taken for that: rejections would bring its clients back at once, and so never end.
local GROWTH, STRETCHES, STRETCH = 1.05, 2, 100
-- From then on the queue has a limit, which follows the waits. It is lifted when it has refused nothing for this long.
local LIMIT_LIFE = 1000
-- After this wait a request is rejected.
local EXPIRY = 1000
-- A queue of fewer is slow only because the whole worker is.
local LONG = 16
-- How long a rival counts.
local RIVALRY = 3000

---@class Waiter a request, or a Flow, in the queue of a Flow
---@field next Waiter?
---@field since number when it went to the end of that queue
---@field expired boolean? a request that is to be rejected

---@class Flow: Waiter the waiting requests of everybody, a namespace, a rule or a client
---@field parent Flow?
---@field key string|integer?
---@field flows table<string|integer, Flow>
---@field first Waiter?
---@field last Waiter?
---@field count integer how many are in its queue
---@field limit number the most that may be while it is limited, and until then the most that were
---@field limited_until number
---@field mark number its limit at marked_at, while it is overdue
---@field marked_at number
---@field rises integer how many stretches in a row it has grown
---@field kept_until number it or a flow within it is limited, and so is not forgotten when it is empty
---@field newcomers integer their number as of its latest request
---@field rivalled number when it last saw that one had come to somebody else

local NEVER = -math.huge

-- Counts the requests of clients that had nothing waiting.
local newcomers = 0
-- When two rules last had requests one after the other.
local shared_at = NEVER
-- Until when the clients are known not to wait for their turn.
local impatient_until = NEVER
local NONE = { flows = {} }

local flows = {}

---@param now number
function flows.note_other_rule(now)
  shared_at = now
end

---A queue whose clients give up stops growing at the length at which all of them do, so its growth says nothing.
---@param now number
function flows.note_giving_up(now)
  impatient_until = now + LIMIT_LIFE
end

---@param now number
---@return boolean
function flows.is_shared(now)
  return now - shared_at < RIVALRY
end

---@param parent Flow?
---@param key string|integer?
---@return Flow
function flows.new(parent, key)
  return {
    parent = parent, key = key, flows = {}, count = 0, since = 0, limit = LONG, limited_until = NEVER, kept_until = NEVER,
    newcomers = newcomers, rivalled = NEVER, mark = 0, marked_at = NEVER, rises = 0,
  }
end

---@param flow Flow
---@param now number
---@return boolean
local function has_rival(flow, now)
  return now - math.max(flow.rivalled, shared_at) < RIVALRY
end

---@param flow Flow
---@param now number
---@param wait number
---@return boolean
local function is_overdue(flow, now, wait)
  return flow.count >= LONG and now - flow.first.since > wait
end

---@param flow Flow?
---@param time number
local function keep(flow, time)
  if flow then
    flow.kept_until = time
    return keep(flow.parent, time)
  end
end

---@param flow Flow
---@param now number
---@return boolean
local function keeps_growing(flow, now)
  if not is_overdue(flow, now, PATIENCE) then
    flow.marked_at, flow.rises = NEVER, 0
  elseif now < impatient_until then
    flow.limit = math.min(flow.limit, flow.count)
    return true
  elseif now - flow.marked_at >= STRETCH then
    local has_risen = flow.marked_at > NEVER and flow.limit >= GROWTH * flow.mark
    flow.mark, flow.marked_at, flow.rises = flow.limit, now, has_risen and flow.rises + 1 or 0
  end
  return flow.rises >= STRETCHES
end

---Whether the flow's queue takes one more.
---@param flow Flow
---@param now number
---@return boolean
local function has_room(flow, now)
  if not (has_rival(flow, now) and (now < flow.limited_until or keeps_growing(flow, now))) then
    flow.limit = math.max(flow.limit, flow.count + 1)
  elseif flow.count >= flow.limit then
    flow.limited_until = now + LIMIT_LIFE
    keep(flow, flow.limited_until)
    return false
  end
  return true
end

---@param flow Flow
---@param now number
---@param before integer the number of newcomers before this request
---@param key string|integer? that of the flow within this one
---@param second string|integer? and those of the flows within that. LuaJIT cannot compile `...` here.
---@param third string?
---@return Flow? client where to add the request; nil if it is refused
local function descend(flow, now, before, key, second, third)
  if flow.newcomers < before then
    flow.rivalled = now
  end
  flow.newcomers = newcomers
  local inner = flow.flows[key]
  if not (inner and inner.count > 0 or has_room(flow, now)) then
    return nil
  elseif not key then
    return flow
  end
  return descend(inner or flows.new(flow, key), now, before, second, third)
end

---@param root Flow
---@param now number
---@param namespace string
---@param rule integer
---@param client string
---@return Flow? client for flows.add; nil if the request is rejected
function flows.arrive(root, now, namespace, rule, client)
  local before = newcomers
  if not ((root.flows[namespace] or NONE).flows[rule] or NONE).flows[client] then
    newcomers = newcomers + 1
  end
  return descend(root, now, before, namespace, rule, client)
end

---Whether a client, its rule or its namespace is being rejected.
---@param flow Flow
---@param now number
---@return boolean
function flows.is_limited(flow, now)
  return flow.parent ~= nil and (now < flow.limited_until or flows.is_limited(flow.parent, now))
end

---@param flow Flow
---@param waiter Waiter
---@param now number
local function append(flow, waiter, now)
  waiter.next, waiter.since = nil, now
  if flow.count > 0 then
    flow.last.next = waiter
  else
    flow.first = waiter
  end
  flow.last, flow.count = waiter, flow.count + 1
end

---@param flow Flow
---@param waiter Waiter
---@param now number
function flows.add(flow, waiter, now)
  append(flow, waiter, now)
  if flow.count == 1 and flow.parent then
    flow.parent.flows[flow.key] = flow
    return flows.add(flow.parent, flow, now)
  end
end

---@param flow Flow one that is not empty
---@param now number
---@return Waiter request the one whose turn it is
function flows.take(flow, now)
  local waiter, expired = flow.first, has_rival(flow, now) and is_overdue(flow, now, EXPIRY)
  if now < flow.limited_until then
    flow.limit = math.max(flow.limit + (now - waiter.since > PATIENCE and -1 or 1 / 4), LONG)
  end
  flow.first, flow.count = waiter.next, flow.count - 1
  local taken = waiter
  if waiter.flows then
    taken = flows.take(waiter, now)
    if waiter.count > 0 then
      append(flow, waiter, now)
    elseif now >= waiter.kept_until then
      flow.flows[waiter.key] = nil
    end
  end
  taken.expired = taken.expired or expired
  return taken
end

return flows
