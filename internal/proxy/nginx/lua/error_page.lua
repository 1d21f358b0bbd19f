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
---@param route Route
---@param code integer
function error_page.describe(route, code)
  ngx.req.set_header("X-Code", code)
  ngx.req.set_header("X-Format", var.http_accept)
  for header, variable in pairs(HEADERS) do
    ngx.req.set_header(header, variables.of_route[variable](route))
  end
end

---@param code integer
function error_page.enter(code)
  local state = request.kept()
  if not state then
    return ngx.exit(code)
  end
  local route = state.route
  local backend = backends.of(route.errors) or backends.of(fleet.defaultTarget)
  if not backend then
    return ngx.exit(fleet.defaultTarget and 503 or 404)
  end
  state.target, state.backend, state.endpoint, state.tried, state.cookie = nil, backend, nil, nil, nil
  error_page.describe(route, code)
  ngx.req.discard_body()
  ngx.req.set_uri("/")
end

return error_page
