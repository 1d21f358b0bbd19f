-- Cookie affinity. The cookie is "KEY|BACKEND": a key that is hashed to an endpoint, or with `persistent` names one,
-- and a mark of the backend, which keeps a client on its side of a canary. Neither reveals an address.
local pick = require("tidegate.pick")

local ngx, var = ngx, ngx.var

-- Browsers that drop a cookie with SameSite=None, or take it for Strict (chromium.org/updates/same-site/incompatible-clients).
local MISHANDLES_NONE = [[Chrom[^ /]+/(?:[45]\d|6[0-6])\.|\(iP.+; CPU .*OS 12[_\d]*.*\) AppleWebKit/]]
  .. [[|\(Macintosh;.*Mac OS X 10_14[_\d]*.*\) AppleWebKit/.*Version/.* Safari/]]

-- How many random keys are tried in search of an endpoint that may take a session.
local KEY_TRIES = 50

local affinity = {}

---@param text string
---@return string
local function mark(text)
  return ngx.md5(text):sub(1, 16)
end

---@param target Target
---@return string? key, string? backend
local function read(target)
  local value = var["cookie_" .. target.balance.affinity.cookie]
  if value then
    return value:match("^([^|]+)|?(.*)")
  end
end

---Whether the client's cookie was issued for this target.
---@param target Target
---@return boolean
function affinity.holds(target)
  if not (target.balance and target.balance.affinity) then
    return false
  end
  local _, backend = read(target)
  return backend == mark(target.backend)
end

---@param endpoint Endpoint
---@return string
local function name_of(endpoint)
  endpoint.mark = endpoint.mark or mark(endpoint.address .. ":" .. endpoint.port)
  return endpoint.mark
end

---@param backend Backend
---@param policy table
---@param key string
---@return Endpoint?
local function endpoint_of(backend, policy, key)
  if not policy.persistent then
    return pick.by_hash(backend, key, nil, true)
  end
  for _, endpoint in ipairs(backend) do
    if name_of(endpoint) == key then
      return endpoint
    end
  end
end

---@param state State
---@param policy table
---@return Endpoint
---@return string? key if the cookie has named it
function affinity.choose(state, policy)
  local backend, tried = state.backend, state.tried
  local key = read(state.target)
  local endpoint = key and endpoint_of(backend, policy, key)
  local down = endpoint and pick.is_down(endpoint)
  if endpoint and not ((tried or down) and policy.changeOnFailure) then
    -- The cookie stays, so the session goes back when its endpoint has recovered.
    return down and pick.by_hash(backend, key, tried) or endpoint, key
  end
  local wanted = tried and pick.for_retry(backend, state.endpoint, tried) or pick.round_robin(backend)
  if policy.persistent or policy.followOnly then
    endpoint = wanted
    key = name_of(endpoint)
  else
    for _ = 1, KEY_TRIES do
      key = mark(tostring(math.random()))
      endpoint = pick.by_hash(backend, key, nil, true)
      if endpoint == wanted or not wanted.probe and not (tried and tried[endpoint]) and pick.is_due(endpoint) then
        break
      end
    end
  end
  state.cookie = not policy.followOnly and key or nil
  return endpoint
end

---@param state State
---@return string the value of Set-Cookie
function affinity.cookie(state)
  local policy = state.target.balance.affinity
  local parts = { policy.cookie .. "=" .. state.cookie .. "|" .. mark(state.target.backend) }
  local function add(name, value)
    parts[#parts + 1] = value and name .. (value == true and "" or "=" .. value) or nil
  end
  local same_site = policy.sameSite
  if same_site == "None" and policy.conditionalSameSiteNone and ngx.re.find(var.http_user_agent or "", MISHANDLES_NONE, "jo") then
    same_site = nil
  end
  add("Expires", policy.expires and ngx.cookie_time(ngx.time() + policy.expires))
  add("Max-Age", policy.maxAge)
  add("Domain", policy.domain)
  add("Path", policy.path or state.rule.path)
  add("Secure", policy.secure or var.https == "on")
  add("HttpOnly", true)
  add("SameSite", same_site)
  return table.concat(parts, "; ")
end

return affinity
