-- Hands a failed request to the backend that draws error pages.
local backends = require("tidegate.backends")
local fleet = require("tidegate.fleet")
local request = require("tidegate.request")
local variables = require("tidegate.variables")

local ngx, var = ngx, ngx.var

local HEADERS = {
  ["X-Namespace"] = "namespace",
  ["X-Ingress-Name"] = "ingress_name",
  ["X-Service-Name"] = "service_name",
  ["X-Service-Port"] = "service_port",
}

local error_page = {}

---Tells that backend what failed.
---@param rule Rule
---@param code integer
function error_page.describe(rule, code)
  ngx.req.set_header("X-Code", code)
  ngx.req.set_header("X-Format", var.http_accept)
  for header, variable in pairs(HEADERS) do
    ngx.req.set_header(header, variables.of_rule[variable](rule))
  end
end

function error_page.enter()
  local code = ngx.status
  ngx.status = code -- This clears the error, whose status NGINX would send in place of the page's own.
  local state = request.kept()
  if not state then
    return ngx.exit(code)
  end
  local rule = state.rule
  local backend = backends.of(rule.errors) or backends.of(fleet.defaultTarget)
  if not backend then
    return ngx.exit(fleet.defaultTarget and 503 or 404)
  end
  state.target, state.backend, state.endpoint, state.tried, state.cookie = nil, backend, nil, nil, nil
  error_page.describe(rule, code)
  ngx.req.discard_body()
  ngx.req.set_uri("/")
end

return error_page
