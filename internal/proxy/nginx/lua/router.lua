-- Chooses a request's host and rule, and takes it to the rule's profile. It never reads the body.
local admission = require("tidegate.admission")
local arrival = require("tidegate.arrival")
local chain = require("tidegate.chain")
local cors = require("tidegate.cors")
local fetch = require("tidegate.fetch")
local fleet = require("tidegate.fleet")
local access = require("tidegate.access")
local grpc = require("tidegate.grpc")
local hosts = require("tidegate.hosts")
local native = require("tidegate.native")
local rules = require("tidegate.rules")
local readings = require("tidegate.readings")
local request = require("tidegate.request")
local shed = require("tidegate.shed")
local store = require("tidegate.store")
local targets = require("tidegate.targets")
local trace = require("tidegate.trace")
local tuning = require("tidegate.tuning")
local turns = require("tidegate.turns")
local variables = require("tidegate.variables")

local ngx, var = ngx, ngx.var

---@type Rule
local NOT_FOUND = { path = "/", type = "prefix", status = 404 }
---@type Rule
local UNAVAILABLE = { path = "/", type = "prefix", status = 503 }
---@type Rule
local MISDIRECTED = { path = "/", type = "prefix", status = 421 }

---@param state State
---@param r ffi.cdata*
---@param host Host?
---@param server string?
---@return Rule
local function choose(state, r, host, server)
  -- A host that wants client certificates must never be served by a server that did not ask for one.
  if not host or host.server ~= server then
    return fleet.draining and { path = "/", status = arrival.ask_again() } or UNAVAILABLE
  end
  local all = host.next and chain(host) or host
  if all.only and not host.namespaces then
    return all.only
  elseif all.members and all.outdated then
    return { path = "/", status = arrival.ask_again() }
  end
  local uri = native.text(r.uri)
  local rule, groups = rules.find(all, uri)
  -- A load balancer's probe gets a response whatever host name it uses.
  if not rule or host.namespaces and rule.status ~= 200 and hosts.is_foreign(host) then
    return NOT_FOUND
  end
  local status = all.uneven and rule.target and not rule.implied and readings.evade(all, rule, uri)
  if status then
    return rules.closed(rule, status)
  end
  state.groups = groups or false
  return rule
end

---@param hosts_table string? that of the listener
---@param server string? the name of the NGINX server, or nil in a shared one
---@param screened boolean the server has screened the request already
---@param direct boolean? this location can itself serve the rules that have the plain profile
return function(hosts_table, server, screened, direct)
  -- LuaJIT gives up on a function that reaches a compiled loop, which can add a tenth to an annotated rule's cost.
  -- What follows a loop is a side trace instead, and may lead into other loops.
  for _ = 1, 4 do end -- luacheck: ignore 542
  local r = native.request()
  local version, name = store.refresh(), native.host(r)
  local host, status, is_bare = hosts.find(name, hosts_table), nil, nil
  if not screened then
    status, is_bare = arrival.screen(r, name, host)
  end
  if status then
    return ngx.exit(status)
  end
  local state = request.begin()
  local rule = not host and hosts_table and not server and NOT_FOUND
    or host and host.group and hosts.is_misdirected(host, r, hosts_table) and MISDIRECTED
    or choose(state, r, host, server)
  state.table, state.name, state.host, state.rule = hosts_table, name, host, rule

  -- A named location checks only bodies of unknown length against its limit, and the router's own location checks none.
  if r.chunked == 1 then
    state.streams = true
  elseif rule.maxBody and r.content_length > rule.maxBody then
    state.early = 413
  end
  if rule.cors and rule.cors.fetch then
    fetch.check(state, rule.cors)
  elseif rule.cors then
    cors.check(state, rule.cors)
  end
  if shed.is_last(version) then
    native.end_connection()
  end
  if turns.refusing and admission.refuse_early(state, r) then
    return
  end
  variables.describe(r, host, rule)
  if rule.trace and fleet.tracing then
    trace.start(state, rule, fleet.tracing)
  end

  state.choice = rule.apart and targets.pick(rule)
  local location = (state.choice or rule).location
  if direct and not location then
    state.direct = true
    if is_bare and fleet.hasBareLocations and not (rule.requestHeaders or rule.upstreamHost or rule.connection or rule.edited) then
      tuning.make_bare(r)
    end
    if not (rule.filters or rule.watched or grpc.may_be_call(r)) then
      tuning.drop_header_filter()
    end
    return access.check(state)
  end
  if state.early or rule.status then
    var.tg_skip = "1"
  end
  return ngx.exec(location or "@plain")
end
