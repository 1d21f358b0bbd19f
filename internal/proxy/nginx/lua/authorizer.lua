-- Asks a rule's authorizer about a request. NGINX's auth_request would admit on any 2xx, and could not relay a denial's response.
local body = require("tidegate.body")
local client = require("tidegate.client")
local headers = require("tidegate.headers")
local paths = require("tidegate.paths")
local readings = require("tidegate.readings")
local reports = require("tidegate.reports")

local ngx, var = ngx, ngx.var

---@class Authorizer: Target the Go type route.Authorizer
---@field path string? with no final slash
---@field headers string[]? Authorization among them
---@field responseHeaders string[]?
---@field maxBody integer?

local NONE = {}

---@param reply Reply
---@param lower string
---@return boolean
local function is_of_the_hop(reply, lower)
  local named = "," .. table.concat(reply.headers.connection or NONE, ","):lower():gsub("%s", "") .. ","
  return headers.OF_THE_HOP[lower] or named:find("," .. lower .. ",", 1, true) ~= nil
end

---@param policy Authorizer
---@return string
local function header_lines(policy)
  local lines = { "Host: " .. var.tg_own_host .. "\r\n" }
  for _, name in ipairs(policy.headers) do
    local lower = name:lower()
    local value = lower == "authorization" and var.http_authorization or headers.get(name)
    if value and lower ~= "host" and not headers.OF_THE_HOP[lower] then
      lines[#lines + 1] = name .. ": " .. value .. "\r\n"
    end
  end
  return table.concat(lines)
end

---@param reply Reply
local function relay(reply)
  ngx.status = reply.status
  for lower, values in pairs(reply.headers) do
    if not is_of_the_hop(reply, lower) then
      ngx.header[values.name] = { unpack(values) }
    end
  end
  ngx.header["Content-Length"] = #reply.body
  ngx.print(reply.body)
  return ngx.exit(ngx.HTTP_OK)
end

---Returns only if the request is admitted.
---@param state State
---@param policy Authorizer
return function(state, policy)
  local target = paths.target()
  if policy.path and readings.escapes(target:match("^[^?]*")) then
    return ngx.exit(ngx.HTTP_BAD_REQUEST) -- Some other path of the authorizer may say 200 to everybody.
  end
  local message = { method = ngx.req.get_method(), target = (policy.path or "") .. target, headers = header_lines(policy), length = 0 }
  if policy.maxBody and not (body.read(state, true) and body.attach(message)) then
    return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
  end
  local fits, reply, err = message.length <= (policy.maxBody or 0), nil, nil
  -- The request's timeout covers the wait for the authorizer too.
  local timeout = (state.rule.deadlines or NONE).request
  state.ends = timeout and ngx.now() + timeout / 1000
  if fits then
    reply, err = client.exchange(policy, message, state.ends)
  end
  if message.file then
    message.file:close()
  end
  if not fits then
    return ngx.exit(413)
  elseif not reply then
    state.cause = reports.causes.AUTH_FAILED
    ngx.log(ngx.ERR, "the request to the auth service ", policy.backend, " failed: ", err)
    return ngx.exit(timeout and err == "timeout" and ngx.HTTP_GATEWAY_TIMEOUT or ngx.HTTP_SERVICE_UNAVAILABLE)
  elseif reply.status ~= ngx.HTTP_OK then
    return relay(reply)
  end
  for _, name in ipairs(policy.responseHeaders or NONE) do
    local lower = name:lower()
    local values = not is_of_the_hop(reply, lower) and reply.headers[lower]
    if lower ~= "host" and not headers.OF_THE_HOP[lower] then
      headers.set(name, values and table.concat(values, lower == "cookie" and "; " or ",") or nil)
    end
  end
end
