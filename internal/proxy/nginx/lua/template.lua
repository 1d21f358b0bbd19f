-- Puts together the values that Go has compiled into parts.
local ffi = require("ffi")
local variables = require("tidegate.variables")

ffi.cdef("size_t strcspn(const char *text, const char *stops);")

local var = ngx.var

---@alias Template {text: string?, variable: string?, group: integer?}[]

-- Far more than a header or a URL can be. A value that repeats a client's long header could otherwise fill the memory.
local MAX_BYTES = 256 * 1024

-- NGINX's own variables of these names are slower, or tell of the shared server and the pod.
local IN_PLACE_OF = { request_id = "tg_id", server_name = "tg_server_name", server_port = "tg_server_port" }

-- The control characters, but for NUL, at which C stops by itself.
local CONTROLS = "\1\2\3\4\5\6\a\b\t\n\v\f\r\14\15\16\17\18\19\20\21\22\23\24\25\26\27\28\29\30\31\127"

-- Every call shares it, since none yields.
local pieces = {}

local template = {}

---@param character string
---@return string
local function percent(character)
  return string.format("%%%02X", character:byte())
end

---A decoded path can hold a line break, which must not reach a header.
---@param value string
---@return string
local function printable(value)
  if ffi.C.strcspn(value, CONTROLS) == #value then
    return value -- A ninth of the time of a pattern, which LuaJIT does not compile (make bench RUN=FFI).
  end
  return (value:gsub("%c", percent))
end

---@param value string
---@return string
function template.without_spaces(value)
  return (value:gsub(" ", percent))
end

---@param part table
---@param state State
---@return string
local function value_of(part, state)
  local groups, name = state.groups, part.variable
  if not name then
    return groups and groups[part.group] or ""
  end
  local of_rule = variables.of_rule[name]
  if of_rule then
    return of_rule(state.rule) or ""
  end
  return groups and groups[name] or var[IN_PLACE_OF[name] or name] or ""
end

---@param parts Template
---@param state State
---@param escape_group (fun(value: string): string)? for the path's groups; by default as for variables
---@return string
function template.expand(parts, state, escape_group)
  local count, length = #parts, 0
  for i = 1, count do
    local part = parts[i]
    if part.group then
      pieces[i] = (escape_group or printable)(value_of(part, state))
    elseif part.variable then
      pieces[i] = printable(value_of(part, state))
    else
      pieces[i] = part.text or ""
    end
    length = length + #pieces[i]
    if length > MAX_BYTES then
      error("a value is longer than 256 KiB after its variables are expanded")
    end
  end
  return count == 1 and pieces[1] or table.concat(pieces, "", 1, count)
end

return template
