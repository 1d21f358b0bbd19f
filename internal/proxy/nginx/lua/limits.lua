-- Rate limits, which admit what NGINX's `limit_req … nodelay` admits. They are counted here so that a rate is data.
local addresses = require("tidegate.addresses")
local fleet = require("tidegate.fleet")
local reports = require("tidegate.reports")
local store = require("tidegate.store")
local template = require("tidegate.template")

local dict = ngx.shared.tg_rates

-- Sums of seconds since 1970 round at about 0.2 µs.
local ROUNDING = 1e-5

local replicas = store.kind("replicas/", function(record)
  return record
end)

local limits = {}

---Each key holds the time at which its client will have used up nothing. A request moves that on by one interval.
---@param key string
---@param interval number seconds between requests at the limit
---@param burst number
---@return boolean
local function take(key, interval, burst)
  local now = ngx.now()
  local due = (dict:incr(key, interval, now) or now) - interval
  if due < now - ROUNDING then
    dict:set(key, now + interval)
  elseif due - now > burst * interval + ROUNDING then
    dict:incr(key, -interval)
    return false
  end
  return true
end

---@param state State
---@param limit {perSecond: integer?, perMinute: integer?, burstFactor: integer?, status: integer?, exempt: string?}
---@return integer? status
function limits.check(state, limit)
  local rule = state.rule
  if limit.exempt and addresses.has_client(limit.exempt) then
    return nil
  end
  local client = fleet.limits.client and template.expand(fleet.limits.client, state) or ngx.var.binary_remote_addr
  if client == "" then
    return nil
  end
  local source = rule.source or {}
  local key = ngx.md5_bin((source.kind or "") .. (source.namespace or "") .. "/" .. (source.name or "") .. "/" .. client)
  ngx.var.tg_client = key

  local count = fleet.limits.fleetWide and replicas("ready")
  local pods, factor = count and math.max(count.ready, 1) or 1, limit.burstFactor or 0
  local second, minute = limit.perSecond and limit.perSecond / pods, limit.perMinute and limit.perMinute / pods
  if second and not take("s" .. key, 1 / second, second * factor) then
    state.cause = reports.causes.RATE_LIMITED
    return limit.status or fleet.limits.rateStatus or 503
  end
  if minute and not take("m" .. key, 60 / minute, minute * factor) then
    if second then
      dict:incr("s" .. key, -1 / second)
    end
    state.cause = reports.causes.RATE_LIMITED
    return limit.status or fleet.limits.rateStatus or 503
  end
end

return limits
