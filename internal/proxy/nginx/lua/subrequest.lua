-- The requests that go to a URL: that of an auth service, of a mirror, or of a snippet's proxy_pass.
local arrival = require("tidegate.arrival")
local backends = require("tidegate.backends")
local redirect = require("tidegate.redirect")
local reports = require("tidegate.reports")
local request = require("tidegate.request")
local template = require("tidegate.template")
local tuning = require("tidegate.tuning")

local ngx, var = ngx, ngx.var

local URL = [[^(https?)://(?:[^/?#@]*@)?(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::(\d{1,5}))?([/?][^#\r\n]*)?(?:#.*)?$]]
local PORTS = { http = 80, https = 443 }

local subrequest = {}

---A final dot is for DNS alone. TLS allows none in a server's name, and no certificate has one.
---@param host string
---@return string
local function without_final_dot(host)
  return host:sub(-1) == "." and host:sub(1, -2) or host
end

---Gives this request the endpoints of a URL's host.
---@param url string
---@return string? scheme nil if there is nowhere to go
---@return string? host
---@return string|false|nil port
---@return string|false|nil target
local function resolve(url)
  local parts = ngx.re.match(url, URL, "ijo")
  if not parts then
    ngx.log(ngx.ERR, "a subrequest's URL is invalid after its variables are expanded")
    return nil
  end
  local scheme, name = parts[1]:lower(), (parts[2] or parts[3]):lower()
  local backend = backends.resolve(name, tonumber(parts[4]) or PORTS[scheme])
  if not backend then
    ngx.log(ngx.ERR, name, " has no address that routes are allowed to reach")
    return nil
  end
  local context = request.own()
  context.target, context.backend, context.once = nil, backend, #backend == 1
  local target = parts[5] and template.without_spaces(parts[5]:sub(1, 1) == "?" and "/" .. parts[5] or parts[5])
  return scheme, parts[2] and "[" .. name .. "]" or name, parts[4], target
end

---Points this subrequest at a URL.
---@param url string
---@param path string for a URL that has none
---@return boolean
local function aim(url, path)
  local scheme, host, _, target = resolve(url)
  if not scheme then
    return false
  end
  var.tg_side_scheme = scheme
  var.tg_side_name = without_final_dot(host)
  var.tg_side_host = host
  var.tg_side_target = target or template.without_spaces(path)
  return true
end

---The rewrite phase of a snippet's block that has a proxy_pass.
---@param variable string holds the URL
function subrequest.forward(variable)
  local scheme, host, port, target = resolve(var[variable])
  if not scheme then
    return ngx.exit(ngx.HTTP_BAD_GATEWAY)
  end
  host = without_final_dot(host)
  var.tg_pass_host = port and tonumber(port) ~= PORTS[scheme] and host .. ":" .. port or host
  var.tg_pass_via = scheme .. "://tg_side_" .. scheme .. (target or "")
end

---The rewrite phase of an auth subrequest.
function subrequest.ask()
  local state = request.kept()
  local policy = ngx.is_subrequest and state and state.rule.externalAuth
  if not policy then
    return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
  end
  if state.admitted then
    return ngx.exit(ngx.HTTP_NO_CONTENT)
  end
  if not aim(template.expand(policy.url, state), "/") then
    state.cause = reports.causes.AUTH_UNRESOLVED
    return ngx.exit(ngx.HTTP_BAD_GATEWAY)
  end
  local rule = state.rule
  var.tg_auth_method = policy.method or "GET"
  var.tg_auth_uri = policy.method and var.request_uri or ""
  var.tg_auth_scheme = policy.method and var.pass_access_scheme or ""
  var.tg_auth_redirect = policy.requestRedirect and template.expand(policy.requestRedirect, state) or var.request_uri
  var.tg_auth_signature = arrival.signature_for(var.tg_side_name, state)
  local pool = policy.keepAlive
  ngx.ctx.pool = pool
  -- Rules with other limits keep their connections apart. Under TLS, NGINX needs the name for the handshake.
  if pool and var.tg_side_scheme == "http" then
    ngx.ctx.pool_name = (pool.requests or "") .. "/" .. (pool.idleSeconds or "")
  end
  var.tg_auth_connection = pool and "" or "close"
  var.tg_auth_cache = policy.cacheKey and "tg_auth" or "off"
  if rule.authTuning then
    tuning.apply_to_auth(rule)
  end
  if policy.cacheKey then
    -- One rule's responses must not admit at another, and the key, often a token, must not be written to the cache.
    local source = rule.source or {}
    var.tg_auth_key = ngx.encode_base64(ngx.sha1_bin(table.concat({
      source.kind or "", source.namespace or "", source.name or "", state.host.name, rule.type, rule.path, var.tg_side_host,
      table.concat(rule.guardIDs or {}), template.expand(policy.cacheKey, state),
    }, "\n")))
  end
end

---The header filter of an auth subrequest.
function subrequest.responded()
  local state = request.kept()
  local policy = ngx.is_subrequest and state and state.rule.externalAuth
  if not policy or state.admitted then
    return
  end
  local status, headers = ngx.status, {}
  if status >= 300 and status ~= ngx.HTTP_UNAUTHORIZED and status ~= ngx.HTTP_FORBIDDEN then
    state.cause = state.cause or reports.causes.AUTH_FAILED
  end
  for _, name in ipairs(status < 300 and policy.responseHeaders or {}) do
    local value = var["upstream_http_" .. name:lower():gsub("-", "_")]
    headers[name] = value ~= "" and value or nil
  end
  state.auth = { headers = headers, cookies = ngx.header["Set-Cookie"] }
end

---Responds in place of a 401.
function subrequest.sign_in()
  local state = request.kept()
  local url = template.expand(state.rule.externalAuth.signIn, state)
  return redirect.to(302, url:sub(1, 1) == "/" and var.scheme .. "://" .. var.host .. url or url)
end

---The rewrite phase of a mirror subrequest.
function subrequest.mirror()
  local state = request.kept()
  local policy = ngx.is_subrequest and state and state.rule.mirror
  if not policy or not aim(template.expand(policy.url, state), var.request_uri) then
    return ngx.exit(ngx.HTTP_NO_CONTENT)
  end
  if policy.host then
    var.tg_side_host = template.expand(policy.host, state)
  end
end

return subrequest
