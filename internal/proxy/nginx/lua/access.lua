-- What happens to a request inside its profile, in order, until it has a response or a backend.
local addresses = require("tidegate.addresses")
local authorize = require("tidegate.authorizer")
local chain = require("tidegate.chain")
local digest = require("tidegate.digest")
local edits = require("tidegate.edits")
local fleet = require("tidegate.fleet")
local limits = require("tidegate.limits")
local passwords = require("tidegate.passwords")
local readings = require("tidegate.readings")
local redirect = require("tidegate.redirect")
local repeats = require("tidegate.repeats")
local request = require("tidegate.request")
local rewrite = require("tidegate.rewrite")
local targets = require("tidegate.targets")
local template = require("tidegate.template")
local tuning = require("tidegate.tuning")

local ngx, var = ngx, ngx.var

local access = {}

---@param status integer
local function respond(status)
  if status >= 300 then
    return ngx.exit(status)
  end
  ngx.status = status
  ngx.header["Content-Length"] = 0
  return ngx.exit(status)
end

---The last step before the backend. It waits for external auth, which must see the client's own headers.
---@param state State
local function set_headers(state)
  local rule = state.rule
  if rule.externalAuth and rule.externalAuth.responseHeaders then
    for _, name in ipairs(rule.externalAuth.responseHeaders) do
      ngx.req.set_header(name, state.auth and state.auth.headers[name])
    end
  end
  if rule.authorizer then
    authorize(state, rule.authorizer)
    if rule.redirect then
      return redirect.fixed(state, rule.redirect)
    end
  end
  if rule.requestHeaders then
    for _, header in ipairs(rule.requestHeaders) do
      local value = header.value and template.expand(header.value, state)
      ngx.req.set_header(header.name, value ~= "" and value or nil)
    end
  end
  if rule.upstreamHost then
    var.tg_host = template.expand(rule.upstreamHost, state)
  end
  if rule.connection then
    var.tg_connection = rule.connection
  end
  if rule.edited then
    edits.request(state)
    if rule.repeats then
      repeats.prepare(state)
    end
  end
end

---Checks the address lists, digest auth and slow password hashes, and readies the rest of basic auth, which NGINX checks.
---@param state State
---@param any boolean? one way in is enough, and NGINX gives the verdict
---@return integer? status
local function restrict(state, any)
  local rule = state.rule
  local basic = rule.basicAuth
  local verdict = addresses.verdict(rule)
  if verdict == 403 and not any then
    return verdict
  end
  if basic and basic.digest and not (any and verdict == ngx.OK) then
    verdict = digest.verdict(basic)
  end
  if not any and verdict == 401 then
    return verdict
  end
  if basic and not basic.digest then
    local own = any and verdict == ngx.OK and verdict or passwords.verdict(rule)
    if own == 503 and not any then
      ngx.header["Retry-After"] = "2"
      return own
    end
    -- Under `satisfy any` another guard may still admit the request, and if none does, access.satisfy gives the 503.
    verdict = own or verdict
    var.tg_realm = own == ngx.OK and "off" or basic.realm
    var.tg_users = basic.file
  end
  state.verdict = verdict
  state.admitted = any and verdict == ngx.OK
end

---@param state State
---@return boolean? differs whether the location lacks some value of the rule
local function is_tuned(state)
  local rule = state.rule
  local limit = not state.direct and fleet.maxBody or nil
  return rule.tuning or state.streams and rule.maxBody ~= limit and not rule.pinned
end

---@param state State
---@param broke boolean? the snippet ended with `break`, which skips what follows it in NGINX's rewrite phase
---@param any boolean?
function access.check(state, broke, any)
  local rule = state.rule
  if is_tuned(state) then
    tuning.apply(rule)
  end
  local status = rule.status or state.early
  if status then
    return respond(status)
  end
  if rule.redirect and not (broke or rule.authorizer) then
    return redirect.fixed(state, rule.redirect)
  end
  if rule.rewrite and not broke then
    local url = rewrite(state, rule.rewrite)
    if url then
      return redirect.to(302, url)
    end
    local all = state.host.next and chain(state.host) or state.host
    if all.uneven and readings.stray(all, rule, var.uri) then
      return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
  end
  if rule.https then
    local url = redirect.https_url(state)
    if url then
      return redirect.to(nil, url)
    end
  end
  -- An ACME challenge needs no certificate, but what a rewrite has made of it does.
  if state.host.needsCertificate and (var.tg_unverified == "1" or var.tg_acme == "1" and var.uri ~= var.request_uri) then
    return ngx.exit(ngx.HTTP_FORBIDDEN)
  end
  status = targets.choose(state)
    or rule.rateLimit and limits.check(state, rule.rateLimit)
    or (rule.allow or rule.deny or rule.basicAuth) and restrict(state, any)
  if status then
    return ngx.exit(status)
  end
  if not rule.target and not rule.location then
    return ngx.exit(ngx.HTTP_NOT_FOUND)
  end
  if not (rule.externalAuth or rule.staged) then
    set_headers(state)
  end
end

---The rewrite phase of a profile.
---@param location string? the profile's own name
---@param has_snippet boolean
---@param any boolean
---@param switches boolean? the snippet sets $proxy_upstream_name
function access.enter(location, has_snippet, any, switches)
  local state = request.kept()
  -- A backend's X-Accel-Redirect can name any location, and with it another rule's TLS identity. That of an auth
  -- service or a mirror brings a subrequest here, for which NGINX would check no auth.
  if not state or state.direct or (state.choice or state.rule).location ~= location or ngx.is_subrequest then
    return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
  end
  if state.early or state.rule.status then
    var.tg_skip = "" -- An error page may lead to another rule, whose snippet has to run.
  end
  if switches then
    state.switches = true
  end
  return access.check(state, has_snippet and var.tg_ran == "", any)
end

---The access phase under `satisfy any`, where a handler that just returns has admitted the request.
function access.satisfy()
  return ngx.exit(request.kept().verdict or ngx.DECLINED)
end

---Runs once NGINX's own guards, such as external auth, have passed.
function access.admitted()
  return set_headers(request.kept())
end

---Under `satisfy any` no access handler is sure to run, so the content phase goes on to the location that proxies.
---@param location string
function access.pass(location)
  access.admitted()
  return ngx.exec(location)
end

---The rewrite phase of that location.
---@param first string the name of the one before
function access.resume(first)
  local state = request.kept()
  if not state or (state.choice or state.rule).location ~= first or ngx.is_subrequest then
    return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR) -- See access.enter.
  end
  if is_tuned(state) then
    tuning.apply_again(state.rule)
  end
end

return access
