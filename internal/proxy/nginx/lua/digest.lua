-- Digest authentication (RFC 7616, MD5 with qop=auth), for which Debian has no module.
-- A nonce is a time and its signature, so that every pod accepts it. Within its life it can be used again.
local ngx, var = ngx, ngx.var

local NONCE_SECONDS = 60

local digest = {}

---@param policy {users: string}
---@param time string
---@return string
local function nonce_at(policy, time)
  return time .. "." .. ngx.md5(ngx.hmac_sha1(policy.users, time))
end

---@return table<string, string>
local function credentials()
  local fields = {}
  local list = (var.http_authorization or ""):match("^[Dd]igest%s+(.*)")
  for match in ngx.re.gmatch(list or "", [[(\w++)=(?:"([^"]*+)"|([^,\s]*+))]], "jo") do
    fields[match[1]:lower()] = match[2] or match[3]
  end
  return fields
end

---@param policy {realm: string, users: string, secrets: table<string, string>?}
---@param user string
---@return string?
local function secret_of(policy, user)
  if not policy.secrets then
    policy.secrets = {}
    for line in policy.users:gmatch("[^\r\n]+") do
      local name, realm, secret = line:match("^([^:]+):(.*):(%x+)")
      if name and realm == policy.realm then
        policy.secrets[name] = policy.secrets[name] or secret
      end
    end
  end
  return policy.secrets[user]
end

---@param policy {realm: string, users: string}
---@return integer verdict ngx.OK or 401
function digest.verdict(policy)
  local sent, stale = credentials(), ""
  local secret = sent.username and secret_of(policy, sent.username)
  local time = sent.nonce and sent.nonce:match("^%d+")
  if secret and time and sent.nonce == nonce_at(policy, time) and sent.uri == var.request_uri and sent.response then
    local expected = ngx.md5(table.concat({
      secret, sent.nonce, sent.nc or "", sent.cnonce or "", "auth", ngx.md5(var.request_method .. ":" .. sent.uri),
    }, ":"))
    if sent.response == expected then
      if math.abs(ngx.time() - tonumber(time)) <= NONCE_SECONDS then
        ngx.req.clear_header("Authorization")
        return ngx.OK
      end
      stale = ", stale=true"
    end
  end
  ngx.header["WWW-Authenticate"] = string.format('Digest algorithm="MD5", qop="auth", realm="%s", nonce="%s"%s',
    policy.realm, nonce_at(policy, tostring(ngx.time())), stale)
  return 401
end

return digest
