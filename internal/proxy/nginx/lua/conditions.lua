-- Tests a request's method, headers, query and cookies. route.Request.Meets is the same in Go.
local var = ngx.var

---@class Condition the Go type route.Condition
---@field on "method"|"header"|"query"|"cookie"
---@field name string?
---@field value string?
---@field pattern string?
---@field variable string?

local conditions = {}

---@param condition Condition
---@return string?
local function part_of(condition)
  local on, name = condition.on, condition.name
  if on == "query" then
    local value = ngx.req.get_uri_args(0)[name]
    value = type(value) == "table" and value[1] or value
    return value == true and "" or value
  end
  condition.variable = condition.variable or on == "method" and "request_method" or on == "cookie" and "cookie_" .. name
    or "http_" .. name:lower():gsub("-", "_")
  return var[condition.variable]
end

---@param condition Condition
---@return boolean
function conditions.holds(condition)
  local value = part_of(condition)
  if value and condition.pattern then
    return ngx.re.find(value, condition.pattern, "jo") ~= nil
  end
  return value == (condition.value or "")
end

---@param list Condition[]
---@return boolean
function conditions.hold(list)
  for i = 1, #list do
    if not conditions.holds(list[i]) then
      return false
    end
  end
  return true
end

return conditions
