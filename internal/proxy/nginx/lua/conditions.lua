-- Tests a request's method, headers, query and cookies. route.Request.Meets is the same in Go.
local headers = require("tidegate.headers")

local var = ngx.var

---@class Condition the Go type route.Condition
---@field on "method"|"header"|"query"|"cookie"|"port"
---@field name string?
---@field value string?
---@field pattern string?
---@field variable string?
---@field lower string? its name in lower case

local conditions = {}

-- A host can have 2,000 conditions, and a client chooses how long its query and its headers take to read. So each is read once.
---@type table?, table<string, string|false>?
local query, received

---Comes before the rules are tried for a request. Nothing yields while they are.
function conditions.forget()
  query, received = nil, nil
end

---@param condition Condition
---@param arguments table? the query, if it has been read
---@return string?
local function part_of(condition, arguments)
  local on, name = condition.on, condition.name
  if on == "query" then
    local value = (arguments or ngx.req.get_uri_args(0))[name]
    value = type(value) == "table" and value[1] or value
    return value == true and "" or value
  end
  condition.variable = condition.variable or on == "method" and "request_method" or on == "port" and "tg_server_port"
    or on == "cookie" and "cookie_" .. name or "http_" .. name:lower():gsub("-", "_")
  return var[condition.variable]
end

---For an override, whose header is read as one of NGINX's variables, as on ingress-nginx.
---@param condition Condition
---@return boolean
function conditions.holds(condition)
  local value = part_of(condition)
  if value and condition.pattern then
    return ngx.re.find(value, condition.pattern, "jo") ~= nil
  end
  return value == (condition.value or "")
end

---For a rule.
---@param list Condition[]
---@param matches fun(value: string, pattern: string): boolean
---@return boolean
function conditions.hold(list, matches)
  for i = 1, #list do
    local condition, value = list[i]
    if condition.on == "header" then
      condition.lower = condition.lower or condition.name:lower()
      received = received or {}
      if received[condition.lower] == nil then
        received[condition.lower] = headers.received(condition.lower) or false
      end
      value = received[condition.lower]
    else
      query = query or condition.on == "query" and ngx.req.get_uri_args(0) or nil
      value = part_of(condition, query)
    end
    if not value or condition.pattern and not matches(value, condition.pattern)
      or not condition.pattern and value ~= (condition.value or "") then
      return false
    end
  end
  return true
end

return conditions
