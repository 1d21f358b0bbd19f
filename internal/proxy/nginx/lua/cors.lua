-- Cross-origin requests.
local ngx, var = ngx, ngx.var

---@class CORS
---@field anyOrigin boolean?
---@field origins table<string, boolean>?
---@field methods string?
---@field headers string?
---@field exposeHeaders string?
---@field credentials boolean?
---@field maxAge string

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
  state.origin = allowed_origin(policy)
  if state.origin and not state.early and ngx.req.get_method() == "OPTIONS" then
    state.early = 204
  end
end

---@param state State
---@param policy CORS
function cors.mark(state, policy)
  local header = ngx.header
  header["Access-Control-Allow-Origin"] = state.origin
  if policy.credentials then
    header["Access-Control-Allow-Credentials"] = "true"
  end
  header["Access-Control-Allow-Methods"] = policy.methods
  header["Access-Control-Allow-Headers"] = policy.headers
  if policy.exposeHeaders then
    header["Access-Control-Expose-Headers"] = policy.exposeHeaders
  end
  header["Access-Control-Max-Age"] = policy.maxAge
  if state.early == 204 then
    header["Content-Type"] = "text/plain charset=UTF-8"
  end
end

return cors
