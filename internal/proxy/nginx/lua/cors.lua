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

---@param rule CORS
---@return string?
local function allowed_origin(rule)
  if rule.anyOrigin then
    return "*"
  end
  local origin = var.http_origin
  if not origin or not rule.origins then
    return nil
  end
  local lower = origin:lower()
  if rule.origins[lower] or rule.origins[(lower:gsub("://[%w-]+%.", "://*.", 1))] then
    return origin
  end
end

---@param state State
---@param rule CORS
function cors.check(state, rule)
  state.origin = allowed_origin(rule)
  if state.origin and not state.early and ngx.req.get_method() == "OPTIONS" then
    state.early = 204
  end
end

---@param state State
---@param rule CORS
function cors.mark(state, rule)
  local header = ngx.header
  header["Access-Control-Allow-Origin"] = state.origin
  if rule.credentials then
    header["Access-Control-Allow-Credentials"] = "true"
  end
  header["Access-Control-Allow-Methods"] = rule.methods
  header["Access-Control-Allow-Headers"] = rule.headers
  if rule.exposeHeaders then
    header["Access-Control-Expose-Headers"] = rule.exposeHeaders
  end
  header["Access-Control-Max-Age"] = rule.maxAge
  if state.early == 204 then
    header["Content-Type"] = "text/plain charset=UTF-8"
  end
end

return cors
