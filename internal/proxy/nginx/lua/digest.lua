-- Digest authentication (RFC 7616, MD5 with qop=auth), for which Debian has no module.
-- A nonce is a time and its signature, so that every pod accepts it. Within its life it can be used again.
local ngx, var = ngx, ngx.var

local NONCE_SECONDS = 60

local digest = {}

---@param rule {users: string}
---@param time string
---@return string
local function nonce_at(rule, time)
  return time .. "." .. ngx.md5(ngx.hmac_sha1(rule.users, time))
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

---@param rule {realm: string, users: string, secrets: table<string, string>?}
---@param user string
---@return string?
local function secret_of(rule, user)
  if not rule.secrets then
    rule.secrets = {}
    for line in rule.users:gmatch("[^\r\n]+") do
      local name, realm, secret = line:match("^([^:]+):(.*):(%x+)")
      if name and realm == rule.realm then
        rule.secrets[name] = rule.secrets[name] or secret
      end
    end
  end
  return rule.secrets[user]
end

---@param rule {realm: string, users: string}
---@return integer verdict ngx.OK or 401
function digest.verdict(rule)
  local sent, stale = credentials(), ""
  local secret = sent.username and secret_of(rule, sent.username)
  local time = sent.nonce and sent.nonce:match("^%d+")
  if secret and time and sent.nonce == nonce_at(rule, time) and sent.uri == var.request_uri and sent.response then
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
    rule.realm, nonce_at(rule, tostring(ngx.time())), stale)
  return 401
end

return digest
