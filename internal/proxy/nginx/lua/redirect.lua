-- The redirects that the proxy answers itself.
local fleet = require("tidegate.fleet")
local hosts = require("tidegate.hosts")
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
---@param rule {code: integer, url: Template, trimSlash: boolean?}
function redirect.fixed(state, rule)
  local url = template.expand(rule.url, state)
  if url:sub(1, 1) == "/" and not state.route.relativeRedirects then
    url = var.scheme .. "://" .. var.host .. url
  end
  if rule.trimSlash and url:sub(-1) == "/" then
    url = url:sub(1, -2)
  end
  return redirect.to(rule.code, url)
end

---A route for one request, which redirects it and is counted and marked as `like` is.
---@param like table
---@param code integer
---@param url string
---@return Route
local function stand_in(like, code, url)
  return {
    path = like.path, source = like.source, series = like.series, responseHeaders = like.responseHeaders,
    noAccessLog = like.noAccessLog, relativeRedirects = like.relativeRedirects,
    redirect = { code = code, url = { { text = url } } },
  }
end

---@param host Host
---@return Route
function redirect.app_root(host)
  return stand_in({ path = "/" }, 302, var.scheme .. "://" .. (var.http_host or var.host) .. host.appRoot)
end

---@param route Route
---@param uri string
---@return Route
function redirect.add_slash(route, uri)
  return stand_in(route, 301, ngx.escape_uri(uri, 0) .. "/" .. var.is_args .. (var.args or ""))
end

---@param state State
---@return string? url nil if the request stays
function redirect.https_url(state)
  local route = state.route
  if route.https ~= "always" and not (route.https == "tls" and hosts.tls(state.host, var.host)) then
    return nil
  end
  if var.pass_access_scheme ~= "http" then
    return nil
  end
  local target = var.request_uri
  if not route.keepSlash and target:sub(-1) == "/" then
    target = target:sub(1, -2)
  end
  return "https://" .. var.best_http_host:gsub(":%d+$", "") .. (route.withPort and ":443" or "") .. target
end

return redirect
