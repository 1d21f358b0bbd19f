-- Cross-origin requests.
local bit = require("bit")
local native = require("tidegate.native")

local ngx, var = ngx, ngx.var

---@class CORS
---@field anyOrigin boolean?
---@field origins table<string, boolean>?
---@field methods string?
---@field headers string?
---@field exposeHeaders string?
---@field credentials boolean?
---@field maxAge string
---@field fetch boolean? it is for fetch.lua

local A, C = ("ac"):byte(1, 2)

local cors = {}

---@param policy CORS
---@return string?
local function allowed_origin(policy)
  if policy.anyOrigin then
    return "*"
  end
  local origin = var.http_origin
  if not origin or not policy.origins then
    return nil
  end
  local lower = origin:lower()
  if policy.origins[lower] or policy.origins[(lower:gsub("://[%w-]+%.", "://*.", 1))] then
    return origin
  end
end

---@param state State
---@param policy CORS
function cors.check(state, policy)
  state.origin = allowed_origin(policy) or false
  if state.origin and not state.early and ngx.req.get_method() == "OPTIONS" then
    state.early = 204
  end
end

---@param part ffi.cdata*
---@return boolean whether the response may have a header of CORS already
local function backend_sends_any(part)
  for i = 0, part.count - 1 do
    local name = part.items[i].name
    if name.length >= #"Access-Control-Max-Age" and bit.bor(name.data[0], 32) == A and bit.bor(name.data[1], 32) == C then
      return true
    end
  end
  return part.next ~= nil and backend_sends_any(part.next)
end

---@param name string
---@param value string?
local function replace(name, value)
  ngx.header[name] = value
end

---@param state State
---@param policy CORS
function cors.mark(state, policy)
  local put = backend_sends_any(native.request().response_headers) and replace or native.add_header
  put("Access-Control-Allow-Origin", state.origin)
  if policy.credentials then
    put("Access-Control-Allow-Credentials", "true")
  end
  put("Access-Control-Allow-Methods", policy.methods)
  put("Access-Control-Allow-Headers", policy.headers)
  if policy.exposeHeaders then
    put("Access-Control-Expose-Headers", policy.exposeHeaders)
  end
  put("Access-Control-Max-Age", policy.maxAge)
  if state.early == 204 then
    ngx.header["Content-Type"] = "text/plain charset=UTF-8"
  end
end

return cors
