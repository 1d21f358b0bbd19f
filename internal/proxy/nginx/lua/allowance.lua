-- Shares out the CPU time that a worker may spend on hashing passwords.
--
-- An attempt has four accounts, each within the one before: its namespace, its Ingress, its client and its user. Wrong
-- passwords make an account suspect. The number of suspect accounts is the attempt's tier, and each tier has its own allowance.
-- So a flood at one user soon uses up tier 4 alone. Another user of that client is in tier 3, another client in tier 2,
-- another Ingress in tier 1 and another namespace in tier 0.
local lrucache = require("resty.lrucache")
local now = require("resty.core.time").monotonic_time
local fleet = require("tidegate.fleet")

---@class Account
---@field clear_at number when its failures will have been forgotten
---@field pending integer its attempts that wait or run
---@field turn integer when it last had one hashed

---@class Bucket
---@field rate number CPU seconds each second
---@field burst number CPU seconds
---@field full_at number
---@field charges integer since it was last full

-- Wrong passwords get a tenth of the worker's CPU, and right ones, which are hashed only once, half.
local WRONG_RATE, RIGHT_RATE = fleet.workerCores / 10, fleet.workerCores / 2
-- However dear the hash, one typing mistake must not close a tier.
local LEAST_BURST = 3

-- A failure is held against an account for four times as long as a tier takes to earn it back, so that an account that stays
-- clean cannot empty a tier. On a whole core, bcrypt at cost 10 takes 0.06 s: 4 × 0.06 ÷ (0.1 ÷ 8) = 19 s. The fourth mistake
-- in a row is then past SUSPECT_SECONDS, and with a quick hash the sixteenth.
local MEMORY_FACTOR, LEAST_SECONDS, SUSPECT_SECONDS = 4, 4, 60
local ACCOUNTS = 4096

---@param rate number
---@param burst number
---@return Bucket
local function new_bucket(rate, burst)
  return { rate = rate, burst = burst, full_at = 0, charges = 0 }
end

local right, tiers = new_bucket(RIGHT_RATE, 2), {}
for tier, part in pairs({ [0] = 1 / 8, 1 / 8, 1 / 8, 1 / 8, 1 / 2 }) do
  tiers[tier] = new_bucket(part * WRONG_RATE, 0.3)
end

local known

local allowance = {}

---@param bucket Bucket
---@return number seconds until it has something left
local function wait_for(bucket)
  return bucket.charges < LEAST_BURST and 0 or math.max(bucket.full_at - bucket.burst / bucket.rate - now(), 0)
end

---@param bucket Bucket
---@param seconds number
local function charge(bucket, seconds)
  if bucket.full_at <= now() then
    bucket.full_at, bucket.charges = now(), 0
  end
  bucket.full_at, bucket.charges = bucket.full_at + seconds / bucket.rate, bucket.charges + 1
end

---@param names string[] the namespace, the Ingress, the client and the user
---@return Account[]
function allowance.accounts(names)
  known = known or lrucache.new(ACCOUNTS)
  local accounts, key = {}, ""
  for i, name in ipairs(names) do
    key = key .. #name .. ":" .. name
    accounts[i] = known:get(key)
    if not accounts[i] then
      accounts[i] = { clear_at = 0, pending = 0, turn = 0 }
      known:set(key, accounts[i])
    end
  end
  return accounts
end

---@param account Account
---@return boolean
function allowance.is_suspect(account)
  return account.clear_at - now() > SUSPECT_SECONDS
end

---@param accounts Account[]
---@return integer tier
---@return number seconds until that tier may hash again
function allowance.tier(accounts)
  local tier = 0
  while accounts[tier + 1] and allowance.is_suspect(accounts[tier + 1]) do
    tier = tier + 1
  end
  return tier, wait_for(tiers[tier])
end

---@return number seconds until anything may be hashed again
function allowance.pause()
  return wait_for(right)
end

---Holds an attempt against its accounts. Refused ones count too, so that a flood stays suspect for as long as it lasts.
---@param accounts Account[]
---@param seconds number of CPU time
function allowance.blame(accounts, seconds)
  local held = math.max(MEMORY_FACTOR * seconds / tiers[0].rate, LEAST_SECONDS)
  for _, account in ipairs(accounts) do
    local from = math.min(math.max(account.clear_at, now()), now() + SUSPECT_SECONDS)
    account.clear_at = math.max(account.clear_at, from + held)
  end
end

---@param accounts Account[]
---@param tier integer in which it was hashed
---@param seconds number of CPU time
---@param wasted boolean
function allowance.spend(accounts, tier, seconds, wasted)
  charge(wasted and tiers[tier] or right, seconds)
  if wasted then
    allowance.blame(accounts, seconds)
  end
end

return allowance
