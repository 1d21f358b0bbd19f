-- Replaces a request's path and query, as NGINX's `rewrite … break` does.
local native = require("tidegate.native")
local template = require("tidegate.template")

local ngx, var = ngx, ngx.var

---NGINX escapes the path again when it sends it.
---@param value string
---@return string
local function as_is(value)
  return value
end

---@param value string
---@return string
local function for_url(value)
  return ngx.escape_uri(value, 0)
end

---@param value string
---@return string
local function for_query(value)
  return (for_url(value):gsub("[&+;]", { ["&"] = "%26", ["+"] = "%2B", [";"] = "%3B" }))
end

---@param state State
---@param policy {path: Template?, query: Template?, dropQuery: boolean?, isURL: boolean?}
---@return string? url where the client is sent, if the rule names another site
return function(state, policy)
  state.groups = state.groups or ngx.re.match(var.uri, state.rule.path, "ijo")
  if not state.groups then
    return nil
  end
  local path = policy.path and template.expand(policy.path, state, policy.isURL and for_url or as_is) or ""
  local query
  if policy.query or policy.dropQuery or policy.isURL then
    query = policy.query and template.without_spaces(template.expand(policy.query, state, for_query)) or ""
    local own = not policy.dropQuery and var.args or ""
    query = query .. (query ~= "" and own ~= "" and "&" or "") .. own
  end
  if policy.isURL then
    return query == "" and path or path .. "?" .. query
  end
  state.uri = path == "" and "/" or path
  native.set_uri(state.uri)
  if query then
    var.args = query
  end
end
