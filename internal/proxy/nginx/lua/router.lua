-- Chooses a request's host and route, and takes it to the route's profile. It never reads the body.
local arrival = require("tidegate.arrival")
local cors = require("tidegate.cors")
local fleet = require("tidegate.fleet")
local gate = require("tidegate.gate")
local hosts = require("tidegate.hosts")
local latecomers = require("tidegate.latecomers")
local paths = require("tidegate.paths")
local readings = require("tidegate.readings")
local redirect = require("tidegate.redirect")
local request = require("tidegate.request")
local shed = require("tidegate.shed")
local store = require("tidegate.store")
local trace = require("tidegate.trace")
local variables = require("tidegate.variables")

local ngx, var = ngx, ngx.var

-- $tg_body is Content-Length, Transfer-Encoding and the mark of HTTP/2, with a colon between each two.
local NO_BODY = "::"

---@type Route
local NOT_FOUND = { path = "/", match = "prefix", refuse = 404 }
---@type Route
local HEALTH = { path = "/healthz", match = "exact", refuse = 200, noAccessLog = true }
---@type Route
local UNAVAILABLE = { path = "/", match = "prefix", refuse = 503 }

local router = {}

---@param state State
---@param host Host?
---@param server string?
---@return Route
local function choose(state, host, server)
  -- A host that wants client certificates must never be served by a server that did not ask for one.
  if not host or host.server ~= server then
    return UNAVAILABLE
  end
  if host.only and not host.special then
    return host.only
  end
  local uri = var.uri
  if host.name == "_" and uri == "/healthz" then
    return HEALTH
  end
  if host.namespaces and hosts.is_foreign(host) then
    return NOT_FOUND
  end
  if host.refuse then
    return { path = "/", refuse = host.refuse }
  end
  if host.appRoot and uri == "/" then
    return redirect.app_root(host)
  end
  local route, groups, add_slash = paths.find(host, uri)
  if add_slash then
    return redirect.add_slash(route, uri)
  end
  local status = host.uneven and route and route.target and readings.evade(host, route, uri)
  if status then
    return paths.closed(route, status)
  end
  state.groups = groups
  return route or NOT_FOUND
end

---A named location checks only chunked bodies against its limit, and the router's own location checks none.
---@param state State
---@param body string
---@return boolean known whether the body's length is known, so that nothing is left to check
local function check_length(state, body)
  local length = tonumber(body:sub(1, body:find(":", 1, true) - 1))
  local limit = state.route.maxBody
  if length and limit and length > limit then
    state.early = 413
  end
  return length ~= nil
end

---@param server string? the name of the NGINX server, or nil in the shared one
---@param screened boolean the server has screened the request already
---@param direct boolean? this location can itself serve the routes that have no profile
function router.route(server, screened, direct)
  local version, name = store.refresh(), var.host
  local refusal = not screened and arrival.screen(name)
  if refusal then
    return ngx.exit(refusal)
  end
  local host = hosts.find(name)
  local state = request.begin()
  local route = choose(state, host, server)
  state.host, state.route = host, route

  local body = var.tg_body
  local length_known = body == NO_BODY or check_length(state, body)
  if route.cors then
    cors.check(state, route.cors)
  end
  variables.describe(host, route)
  if route.trace and fleet.tracing then
    trace.start(state, route, fleet.tracing)
  end

  latecomers.dismiss()
  local last = shed.is_last(version)
  if direct and length_known and not last and not route.location then
    if fleet.hasErrorPages then
      request.keep(state)
    end
    return gate.check(state)
  end
  request.keep(state)
  if state.early or route.refuse then
    var.tg_skip = "1"
  end
  return ngx.exec(last and "@close" or route.location or "@plain")
end

---Goes on from @close, which has marked the connection to be closed after this answer.
function router.resume()
  return ngx.exec(request.kept().route.location or "@plain")
end

return router
