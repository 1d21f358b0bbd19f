-- Chooses a request's host and rule, and takes it to the rule's profile. It never reads the body.
local arrival = require("tidegate.arrival")
local cors = require("tidegate.cors")
local fleet = require("tidegate.fleet")
local access = require("tidegate.access")
local hosts = require("tidegate.hosts")
local native = require("tidegate.native")
local rules = require("tidegate.rules")
local readings = require("tidegate.readings")
local request = require("tidegate.request")
local shed = require("tidegate.shed")
local store = require("tidegate.store")
local targets = require("tidegate.targets")
local trace = require("tidegate.trace")
local variables = require("tidegate.variables")

local ngx, var = ngx, ngx.var

-- $tg_body is Content-Length, Transfer-Encoding and the mark of HTTP/2, with a colon between each two.
local NO_BODY = "::"

---@type Rule
local NOT_FOUND = { path = "/", type = "prefix", status = 404 }
---@type Rule
local UNAVAILABLE = { path = "/", type = "prefix", status = 503 }

---@param state State
---@param host Host?
---@param server string?
---@return Rule
local function choose(state, host, server)
  -- A host that wants client certificates must never be served by a server that did not ask for one.
  if not host or host.server ~= server then
    return fleet.draining and { path = "/", status = arrival.ask_again() } or UNAVAILABLE
  end
  if host.only and not host.namespaces then
    return host.only
  end
  local uri = var.uri
  local rule, groups = rules.find(host, uri)
  -- A load balancer's probe is answered whatever name it uses.
  if not rule or host.namespaces and rule.status ~= 200 and hosts.is_foreign(host) then
    return NOT_FOUND
  end
  local status = host.uneven and rule.target and not rule.implied and readings.evade(host, rule, uri)
  if status then
    return rules.closed(rule, status)
  end
  state.groups = groups
  return rule
end

---A named location checks only chunked bodies against its limit, and the router's own location checks none.
---@param state State
---@param body string
---@return boolean known whether the body's length is known, so that nothing is left to check
local function check_length(state, body)
  local length = tonumber(body:sub(1, body:find(":", 1, true) - 1))
  local limit = state.rule.maxBody
  if length and limit and length > limit then
    state.early = 413
  end
  return length ~= nil
end

---@param hosts_table string? that of the listener
---@param server string? the name of the NGINX server, or nil in a shared one
---@param screened boolean the server has screened the request already
---@param direct boolean? this location can itself serve the rules that have the plain profile
return function(hosts_table, server, screened, direct)
  local version, name = store.refresh(), var.host
  local host = hosts.find(name, hosts_table)
  local status = not screened and arrival.screen(name, host)
  if status then
    return ngx.exit(status)
  end
  local state = request.begin()
  local rule = choose(state, host, server)
  state.table, state.host, state.rule = hosts_table, host, rule

  local body = var.tg_body
  state.streams = body ~= NO_BODY and not check_length(state, body)
  if rule.cors then
    cors.check(state, rule.cors)
  end
  variables.describe(host, rule)
  if rule.trace and fleet.tracing then
    trace.start(state, rule, fleet.tracing)
  end
  if shed.is_last(version) then
    native.end_connection()
  end

  state.choice = rule.apart and targets.pick(rule)
  local location = (state.choice or rule).location
  if direct and not location then
    state.direct = true
    return access.check(state)
  end
  if state.early or rule.status then
    var.tg_skip = "1"
  end
  return ngx.exec(location or "@plain")
end
