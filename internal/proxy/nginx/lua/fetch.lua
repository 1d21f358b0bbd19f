-- Cross-origin requests as the Fetch standard has them. cors.lua has ingress-nginx's way.
local add_header = require("ngx.resp").add_header

local ngx, var = ngx, ngx.var

local USUAL_PORTS = { ["http://"] = ":80", ["https://"] = ":443" }
local MAX_ORIGIN = 300

---@class State
---@field preflight boolean?

local fetch = {}

---@param origins table<string, boolean>
---@param origin string in lower case
---@return boolean
local function is_listed(origins, origin)
  local scheme, host, port = origin:match("^(https?://)([%w._-]+)(:?%d*)$")
  if not scheme then
    return origins[origin] == true
  end
  port = port == USUAL_PORTS[scheme] and "" or port
  local dot = host:find(".", 2, true)
  if origins[scheme .. host .. port] or origins[scheme .. "**" .. port] or dot and origins[scheme .. "*" .. host:sub(dot) .. port] then
    return true
  end
  while dot and not origins[scheme .. "**" .. host:sub(dot) .. port] do
    dot = host:find(".", dot + 1, true)
  end
  return dot ~= nil
end

---@param state State
---@param policy CORS
function fetch.check(state, policy)
  local origin = var.http_origin
  if not origin then
    return
  end
  if policy.anyOrigin or policy.origins and #origin <= MAX_ORIGIN and is_listed(policy.origins, origin:lower()) then
    state.origin = policy.anyOrigin and not policy.credentials and "*" or origin
  end
  if not state.early and ngx.req.get_method() == "OPTIONS" and var.http_access_control_request_method then
    state.early, state.preflight = 204, true
  end
end

---A browser takes "*" for a name if there are credentials, and never for Authorization.
---@param allowed string?
---@param asked string?
---@return string?
local function granted(allowed, asked)
  if allowed == "*" then
    return asked
  end
  return allowed
end

---@param state State
---@param policy CORS
---@return string?
local function exposed(state, policy)
  if policy.exposeHeaders ~= "*" or not policy.credentials then
    return policy.exposeHeaders
  end
  local names = {}
  for name in pairs(state.preflight and {} or ngx.resp.get_headers(0)) do
    names[#names + 1] = not name:find("^access%-control%-") and name ~= "set-cookie" and name or nil
  end
  table.sort(names)
  return names[1] and table.concat(names, ", ")
end

---The policy takes the place of the backend's, also for an origin that it does not allow.
---@param state State
---@param policy CORS
function fetch.mark(state, policy)
  local header, origin = ngx.header, state.origin or nil
  header["Access-Control-Expose-Headers"] = origin and exposed(state, policy)
  header["Access-Control-Allow-Origin"] = origin
  header["Access-Control-Allow-Credentials"] = origin and policy.credentials and "true" or nil
  add_header("Vary", state.preflight and "Origin, Access-Control-Request-Method, Access-Control-Request-Headers" or "Origin")
  if origin and state.preflight then
    header["Access-Control-Allow-Methods"] = granted(policy.methods, var.http_access_control_request_method)
    header["Access-Control-Allow-Headers"] = granted(policy.headers, var.http_access_control_request_headers)
    header["Access-Control-Max-Age"] = policy.maxAge
  end
end

return fetch
