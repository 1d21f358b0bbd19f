-- The queue of passwords that wait for the worker's one hashing thread.
local semaphore = require("ngx.semaphore")
local now = require("resty.core.time").monotonic_time
local allowance = require("tidegate.allowance")

---@class Attempt
---@field proof string the same for equal attempts
---@field password string
---@field hash string
---@field accounts Account[]
---@field note fun(attempt: Attempt, matches: boolean): boolean takes the result, and says whether the work was wasted
---@field deadline number?
---@field done table? a semaphore
---@field matches boolean? nil if it was refused

-- The most attempts that may wait: in all, and of a namespace, an Ingress, a client and a user.
local MAX_QUEUE, MAX_PENDING = 2048, { 512, 256, 128, 16 }
local PATIENCE_SECONDS = 10
-- A person who has mistyped often is slowed down rather than rejected: one attempt of an Ingress may wait for a tier.
local TIER_WAIT_SECONDS = 2
-- What handing a password to the thread and back costs.
local OVERHEAD_SECONDS = 1e-4

---@type Attempt[], table<string, Attempt>
local queue, by_proof = {}, {}
local running, turns, arrived = false, 0, nil

local hashing = {}

---@param attempt Attempt
---@param change integer
local function count(attempt, change)
  for _, account in ipairs(attempt.accounts) do
    account.pending = account.pending + change
  end
end

---@param attempt Attempt
---@param matches boolean?
local function finish(attempt, matches)
  attempt.matches, attempt.password, by_proof[attempt.proof] = matches, nil, nil
  count(attempt, -1)
  attempt.done:post(math.max(-attempt.done:count(), 1))
end

---@param one Account[]
---@param other Account[]
---@return boolean whether the first has waited longer for a turn, at the widest account in which they differ
local function is_due_before(one, other)
  for i = 1, #one do
    if one[i].turn ~= other[i].turn then
      return one[i].turn < other[i].turn
    end
  end
  return false
end

---Refuses the attempts that may wait no longer, and finds the next: the lowest tier first, and round robin within it.
---@return integer? place in the queue
---@return integer? tier
---@return number wait seconds until another may be hashed, if none may now
local function choose()
  local kept, waiting, best, best_tier, soonest = {}, {}, nil, nil, TIER_WAIT_SECONDS
  for _, attempt in ipairs(queue) do
    local tier, wait = allowance.tier(attempt.accounts)
    local ingress = attempt.accounts[2]
    if now() > attempt.deadline or wait > TIER_WAIT_SECONDS or wait > 0 and waiting[ingress] then
      allowance.blame(attempt.accounts, 0)
      finish(attempt, nil)
    else
      kept[#kept + 1] = attempt
      if wait > 0 then
        waiting[ingress], soonest = true, math.min(soonest, wait)
      elseif not best or tier < best_tier or tier == best_tier and is_due_before(attempt.accounts, kept[best].accounts) then
        best, best_tier = #kept, tier
      end
    end
  end
  queue = kept
  return best, best_tier, soonest
end

---@param attempt Attempt
---@param tier integer
local function hash(attempt, tier)
  turns = turns + 1
  for _, account in ipairs(attempt.accounts) do
    account.turn = turns
  end
  local ok, matches, seconds = ngx.run_worker_thread("tg_passwords", "tidegate.crypt", "matches", attempt.password, attempt.hash)
  if not ok then
    ngx.log(ngx.ERR, "a password could not be checked: ", matches)
    return finish(attempt, nil)
  end
  allowance.spend(attempt.accounts, tier, seconds + OVERHEAD_SECONDS, attempt:note(matches))
  finish(attempt, matches)
end

---Runs in a timer, so that a client that goes away takes neither its charge nor the others' result with it.
local function work()
  if running then
    return
  end
  running = true
  while #queue > 0 do
    local place, tier, wait = choose()
    if place and allowance.pause() == 0 then
      hash(table.remove(queue, place), tier)
    elseif #queue > 0 then
      arrived:wait(math.max(place and math.min(allowance.pause(), wait) or wait, 0.001))
    end
  end
  running = false
end

---@param accounts Account[]
---@return boolean
local function has_room(accounts)
  for i, account in ipairs(accounts) do
    if account.pending >= MAX_PENDING[i] then
      return false
    end
  end
  local tier, wait = allowance.tier(accounts)
  return #queue < MAX_QUEUE and (wait == 0 or wait <= TIER_WAIT_SECONDS and accounts[math.max(tier, 1)].pending == 0)
end

---Waits for an attempt's result, or for that of an equal one that came first.
---@param attempt Attempt
---@return boolean? matches nil if it is past the allowance
function hashing.check(attempt)
  if by_proof[attempt.proof] then
    attempt = by_proof[attempt.proof]
  elseif has_room(attempt.accounts) then
    attempt.done, attempt.deadline = semaphore.new(), now() + PATIENCE_SECONDS
    queue[#queue + 1], by_proof[attempt.proof] = attempt, attempt
    count(attempt, 1)
  else
    allowance.blame(attempt.accounts, 0)
    return nil
  end
  arrived = arrived or semaphore.new()
  if not running then
    ngx.timer.at(0, work) -- If NGINX has no room for it, the next attempt tries again.
  elseif arrived:count() < 0 then
    arrived:post()
  end
  attempt.done:wait(2 * PATIENCE_SECONDS)
  return attempt.matches
end

return hashing
