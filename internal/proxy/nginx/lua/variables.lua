-- The NGINX variables that tell of a request's rule.
local fleet = require("tidegate.fleet")
local native = require("tidegate.native")
local random = require("tidegate.random")

local var = ngx.var

local variables = {}

---@param target Target?
---@return string
local function upstream_name(target)
  if not target then
    return "upstream-default-backend"
  end
  target.name = target.name or table.concat({ target.namespace or "", target.service or "", target.port or "" }, "-")
  return target.name
end
variables.upstream_name = upstream_name

---@type table<string, fun(rule: Rule): string?>
variables.of_rule = {
  namespace = function(rule)
    return rule.source and rule.source.namespace
  end,
  ingress_name = function(rule)
    return rule.source and rule.source.name
  end,
  route_kind = function(rule)
    return rule.source and rule.source.name and (rule.source.kind or "Ingress")
  end,
  service_name = function(rule)
    return rule.target and rule.target.service
  end,
  service_port = function(rule)
    return rule.target and rule.target.port
  end,
  location_path = function(rule)
    return rule.label or rule.path
  end,
  escaped_request_uri = function()
    return ngx.escape_uri(var.request_uri)
  end,
  proxy_upstream_name = function(rule)
    return upstream_name(rule.target)
  end,
}
-- Snippets can set the other.
variables.of_rule.tg_namespace = variables.of_rule.namespace

-- Setting a variable costs a lookup and a copy, so only those that the configuration reads are set.
local names = {}
for name in pairs(variables.of_rule) do
  if fleet.variables[name] and name ~= "proxy_upstream_name" then
    names[#names + 1] = name
  end
end
local wants_upstream_name = fleet.variables.proxy_upstream_name
-- NGINX's own $request_id is slower to make. Where the configuration reads it, it has to be the one that is sent.
local makes_id = not fleet.variables.request_id
local wants_more = #names > 0

---@param r ffi.cdata*
---@param host Host?
---@param rule Rule
function variables.describe(r, host, rule)
  if host and host.aliasOf then
    var.tg_server_name = host.aliasOf
  elseif host and host.wildcard and not host.server then
    var.subdomain = var.host:match("^[^.]*")
  end
  -- An error page or a backend's X-Accel-Redirect brings a request here again, with what its first rule set.
  if r.internal == 1 then
    var.tg_host, var.tg_connection, var.tg_internal = var.best_http_host, var.connection_upgrade, "1"
  end
  if makes_id then
    native.set_variable(r, "tg_id", random.digits(32), 32)
  end
  if wants_upstream_name then
    var.proxy_upstream_name = upstream_name(rule.target)
  end
  if wants_more then
    for i = 1, #names do
      var[names[i]] = variables.of_rule[names[i]](rule) or ""
    end
  end
  if rule.noAccessLog then
    var.tg_log = "0"
  end
end

---@param target Target one of a rule's that is not its first
function variables.describe_choice(target)
  if wants_upstream_name then
    var.proxy_upstream_name = upstream_name(target)
  end
  if wants_more then
    var.service_name, var.service_port = target.service or "", target.port or ""
  end
end

---@param canary Target
function variables.describe_canary(canary)
  var.proxy_alternative_upstream_name = upstream_name(canary)
end

return variables
