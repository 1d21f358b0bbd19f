-- Replaces a path, or its beginning, and keeps the rest as the client has encoded it.
local native = require("tidegate.native")
local readings = require("tidegate.readings")

local ngx, var = ngx, ngx.var
local byte, sub = string.byte, string.sub

local SLASH, PERCENT = byte("/%", 1, 2)

---@alias PathEdit {with: string?, prefix: boolean?}

local paths = {}

---@return string target the path and the query, as a backend would get them now
function paths.target()
  local r = native.request()
  if r.valid_unparsed_uri == 1 then
    return native.text(r.target)
  end
  return ngx.escape_uri(var.uri, 0) .. var.is_args .. (var.args or "")
end

---@param raw string
---@param at integer
---@return integer? byte the one that is spelt there
---@return integer next
local function decode(raw, at)
  local code = byte(raw, at) == PERCENT and tonumber(sub(raw, at + 1, at + 2), 16)
  return code or byte(raw, at), at + (code and 3 or 1)
end

---@param raw string
---@param prefix string decoded, with no final slash
---@return string? rest nil if the path does not simply begin with those segments
local function after(raw, prefix)
  local at = 1
  for i = 1, #prefix do
    local found
    found, at = decode(raw, at)
    if found ~= byte(prefix, i) then
      return nil
    end
  end
  return (at > #raw or byte(raw, at) == SLASH) and sub(raw, at) or nil
end

---@param rule Rule
---@param edit PathEdit?
---@param target string
---@return string? target nil if a backend could read it as outside the new prefix
function paths.edit(rule, edit, target)
  if not edit then
    return target
  end
  local raw, query = target:match("^([^?]*)(.*)")
  local rest = ""
  if edit.prefix then
    local prefix = byte(rule.path, -1) == SLASH and sub(rule.path, 1, -2) or rule.path
    rest = after(raw, prefix)
    if not rest or readings.escapes(rest) then
      -- Such as "//a/b" or "/x/../a/b", which matched only once NGINX had normalised it.
      rest = after(ngx.escape_uri(var.uri, 0), prefix)
      if not rest or readings.escapes(rest) then
        return nil
      end
    end
  end
  local path = (edit.with or "") .. rest
  return (path == "" and "/" or path) .. query
end

return paths
