-- Puts a rule's headers on its response, be that the backend's or the proxy's own.
local add_header = require("ngx.resp").add_header
local affinity = require("tidegate.affinity")
local cors = require("tidegate.cors")
local downloads = require("tidegate.downloads")
local edits = require("tidegate.edits")
local fetch = require("tidegate.fetch")
local grpc = require("tidegate.grpc")
local pick = require("tidegate.pick")
local replace = require("tidegate.replacements")
local request = require("tidegate.request")
local template = require("tidegate.template")

local ngx = ngx

-- The statuses that NGINX's add_header covers without "always".
local SUCCESS = {}
for _, status in ipairs({ 200, 201, 204, 206, 301, 302, 303, 304, 307, 308 }) do
  SUCCESS[status] = true
end

---@param state State
---@param headers {name: string, value: Template?, add: boolean?, successOnly: boolean?}[]
---@param adding boolean whether to take those that add, or those that replace
local function set_headers(state, headers, adding)
  for i = 1, #headers do
    local header = headers[i]
    if (header.add or false) == adding and (not header.successOnly or SUCCESS[ngx.status]) then
      local value = header.value and template.expand(header.value, state) or ""
      if not header.add then
        ngx.header[header.name] = value ~= "" and value or nil
      elseif value ~= "" then
        add_header(header.name, value)
      end
    end
  end
end

return function()
  local state = request.current()
  local rule = state and state.rule
  if not rule then
    return grpc.translate()
  end
  downloads.widen(state)
  if rule.replacements and state.target then
    replace(rule.replacements, state)
  end
  if state.cookie then
    add_header("Set-Cookie", affinity.cookie(state))
  end
  -- On ingress-nginx CORS replaces what more_set_headers has set, and add_header comes last.
  if rule.responseHeaders then
    set_headers(state, rule.responseHeaders, false)
  end
  if rule.cors and rule.cors.fetch then
    fetch.mark(state, rule.cors)
  elseif state.origin then
    cors.mark(state, rule.cors)
  end
  if state.auth and state.auth.cookies and (rule.externalAuth.alwaysSetCookie or SUCCESS[ngx.status]) then
    add_header("Set-Cookie", state.auth.cookies)
  end
  if rule.responseHeaders then
    set_headers(state, rule.responseHeaders, true)
  end
  if rule.edited then
    edits.response(state)
  end
  if state.started and state.endpoint then
    pick.note_latency(state.endpoint, ngx.now() - state.started)
  end
  return grpc.translate()
end
