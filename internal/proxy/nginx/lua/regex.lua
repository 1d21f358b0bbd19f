-- Matches a rule's path. ngx.re.match looks its pattern up for each call, and collects the groups in a loop, which breaks
-- up LuaJIT's trace of the router. That adds about a tenth to the cost of a rewritten request.
local ffi = require("ffi")
local new_table = require("table.new")
local compile = require("resty.core.regex").re_match_compile

local C, sub = ffi.C, string.sub

local OPTIONS, NO_MATCH = "ijo", -1

---@class Regex
---@field pattern string
---@field compiled ffi.cdata*? nil if PCRE rejects the pattern
---@field flags integer?

local regex = {}

---@param pattern string
---@return Regex
function regex.new(pattern)
  local compiled, _, flags = compile(pattern, OPTIONS)
  return { pattern = pattern, compiled = compiled, flags = flags }
end

---@param groups table
---@param subject string
---@param places ffi.cdata* the start and the end of each group
---@param number integer
---@return table groups
local function collect(groups, subject, places, number)
  if number == 0 then
    return groups
  end
  groups[number] = places[2 * number] >= 0 and sub(subject, places[2 * number] + 1, places[2 * number + 1])
  return collect(groups, subject, places, number - 1)
end

---To NGINX the names of groups are variables, whose case does not count.
---@param groups table?
---@param err string?
---@return table? groups
---@return string? error
local function in_lower_case(groups, err)
  local lower = groups and {}
  for name, value in pairs(groups or {}) do
    lower[type(name) == "string" and name:lower() or name] = value
  end
  return lower, err
end

---Gives what ngx.re.match would, in any case, but for group 0.
---@param self Regex
---@param subject string
---@return table? groups
---@return string? error
function regex.match(self, subject)
  local compiled = self.compiled
  if not compiled or compiled.name_count > 0 then
    return in_lower_case(ngx.re.match(subject, self.pattern, OPTIONS))
  end
  local count = C.ngx_http_lua_ffi_exec_regex(compiled, self.flags, subject, #subject, 0)
  if count > 0 then
    return collect(new_table(count - 1, 0), subject, compiled.captures, count - 1)
  end
  return nil, count ~= NO_MATCH and "pcre_exec() failed: " .. count or nil
end

return regex
