-- The redirects that the proxy sends itself.
local fleet = require("tidegate.fleet")
local hosts = require("tidegate.hosts")
local native = require("tidegate.native")
local paths = require("tidegate.paths")
local template = require("tidegate.template")

local ngx, var = ngx, ngx.var

local redirect = {}

---@param status integer? by default the fleet's
---@param url string
function redirect.to(status, url)
  ngx.header.location = url
  return ngx.exit(status or fleet.redirectCode)
end

---@param state State
---@param policy {status: integer, location: Template, trimSlash: boolean?, withTarget: boolean?, path: PathEdit?}
function redirect.fixed(state, policy)
  local url = template.expand(policy.location, state)
  if policy.withTarget then
    local target = paths.edit(state.rule, policy.path, paths.target())
    if not target then
      return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    url = url .. target
  end
  if url:sub(1, 1) == "/" and not state.rule.relativeRedirects then
    url = var.scheme .. "://" .. var.host .. url
  end
  if policy.trimSlash and url:sub(-1) == "/" then
    url = url:sub(1, -2)
  end
  return redirect.to(policy.status, url)
end

---@param state State
---@return string? url nil if the request stays
function redirect.https_url(state)
  local rule, r = state.rule, native.request()
  if rule.https ~= "always" and not (rule.https == "tls" and hosts.tls(state.host, state.name, state.table)) then
    return nil
  end
  if fleet.hasBareLocations and r.connection.ssl ~= nil or var.pass_access_scheme ~= "http" then
    return nil
  end
  local target = var.request_uri
  if not rule.keepSlash and target:sub(-1) == "/" then
    target = target:sub(1, -2)
  end
  return "https://" .. var.best_http_host:gsub(":%d+$", "") .. (rule.withPort and ":443" or "") .. target
end

return redirect
