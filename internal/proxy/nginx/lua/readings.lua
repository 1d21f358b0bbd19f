-- Keeps a request from a backend that could read its path as one with further guards. Only hosts whose paths have
-- different guards come here. route/readings.go is the same in Go, and a test holds the two together.
local conditions = require("tidegate.conditions")
local rules = require("tidegate.rules")

local ngx, var = ngx, ngx.var
local find, gsub, sub = string.find, string.gsub, string.sub

-- A path with more readings, or with more bytes in them all, is rejected.
local MAX_READINGS, MAX_BYTES = 64, 64 * 1024
-- A path without any of these has one reading.
local ODD = [[^[^?]*?(?:[%;\\#]|/[/.])]]

---@class Fence the Go type route.Fence
---@field pattern string
---@field withQuery boolean?
---@field tested boolean?
---@field guardIDs string[]?
---@field length integer?

local NONE = {}

local readings = {}

---@param hex string
---@return string
local function character(hex)
  return string.char(tonumber(hex, 16))
end

---@param path string
---@return string
local function unescape_but_slashes(path)
  return (gsub(path, "%%(%x%x)", function(hex)
    return hex ~= "2f" and hex ~= "2F" and character(hex)
  end))
end

---@param leave_slash boolean whether a final dot segment leaves a slash behind
---@return fun(path: string): string
local function without_dots(leave_slash)
  return function(path)
    if not find(path, "/.", 1, true) then
      return path
    end
    local kept = {}
    for segment in path:gmatch("/([^/]*)") do
      if segment == ".." then
        kept[math.max(#kept, 1)] = nil
      elseif segment ~= "." then
        kept[#kept + 1] = segment
      end
    end
    if leave_slash and find(sub(path, -3), "/%.%.?$") then
      kept[#kept + 1] = ""
    end
    return "/" .. table.concat(kept, "/")
  end
end

---@param pattern string
---@param replacement string|function
---@return fun(path: string): string
local function replacing(pattern, replacement)
  return function(path)
    return (gsub(path, pattern, replacement))
  end
end

local STEPS = {
  unescape_but_slashes,
  replacing("%%(%x%x)", character),
  replacing(";[^/]*", ""),
  replacing("\\", "/"),
  replacing("^//[^/]*/?", "/"),
  replacing("#.*", ""),
  replacing("//+", "/"),
  without_dots(true),
  without_dots(false),
}

---@param raw string
---@return string[]? paths nil if they are too many
local function all(raw)
  local forms, seen, size, i = { raw }, { [raw] = true }, #raw, 1
  while forms[i] do
    for _, step in ipairs(STEPS) do
      local form = step(forms[i])
      if not seen[form] then
        forms[#forms + 1], seen[form], size = form, true, size + #form
        if #forms > MAX_READINGS or size > MAX_BYTES then
          return nil
        end
      end
    end
    i = i + 1
  end
  for j, form in ipairs(forms) do
    forms[j] = unescape_but_slashes(form)
  end
  return forms
end

---@param rule Rule
---@param other Rule?
---@return boolean
local function lacks_guards_of(rule, other)
  return other ~= nil and (other == rules.UNCLEAR or not rules.covers(rule.guardIDs, other.guardIDs))
end

---@param fences Fence[]
---@param rule Rule
---@param as_written Rule? the rule of this reading
---@param reading string
---@return integer? status
local function fenced(fences, rule, as_written, reading)
  for i = 1, #fences do
    local fence = fences[i]
    local exempt = fence.guardIDs and rules.covers(rule.guardIDs, fence.guardIDs)
      or fence.length and as_written and rules.reach(as_written) >= fence.length
    if not exempt then
      local query = fence.withQuery and var.request_uri:match("%?.*") or ""
      if rules.matches(reading .. query, fence.pattern, "ijo") then
        if not fence.tested then
          return ngx.HTTP_NOT_FOUND
        elseif not rules.matches(fence.withQuery and var.request_uri or var.uri, fence.pattern, "jo") then
          return ngx.HTTP_BAD_REQUEST
        end
      end
    end
  end
end

---@param host Host
---@param rule Rule
---@param reading string
---@param as_written Rule?
---@return integer? status
local function judge(host, rule, reading, as_written)
  local other = rules.reread(host, reading, "backend in any case")
  -- Two paths that differ only in case were both published on purpose.
  if lacks_guards_of(rule, as_written) or lacks_guards_of(rule, other)
    and not (other.type == rule.type and other.path ~= rule.path and other.path:lower() == rule.path:lower()) then
    return ngx.HTTP_BAD_REQUEST
  end
  return fenced(host.fences or NONE, rule, as_written, reading) or fenced(rule.fences or NONE, rule, as_written, reading)
end

---@param host Host
---@param rule Rule the one that NGINX's own reading leads to
---@param uri string that reading
---@return integer? status nil if the request may go on
function readings.evade(host, rule, uri)
  -- After a rewrite or an internal redirect the backend gets the new path.
  local target = ngx.req.is_internal() and ngx.escape_uri(uri, 0) or var.request_uri
  if not ngx.re.find(target, ODD, "jo") then
    return judge(host, rule, uri, rule)
  end
  local found = all(target:match("^[^?]*"))
  if not found then
    return ngx.HTTP_BAD_REQUEST
  end
  for _, reading in ipairs(found) do
    local status = judge(host, rule, reading, (rules.reread(host, reading, "backend")))
    if status then
      return status
    end
  end
end

---@param path string
---@param floor integer
---@return boolean climbs whether its dot segments take away one of its first `floor` segments, or the root
local function climbs(path, floor)
  local depth = 0
  for segment in path:gmatch("/([^/]+)") do
    depth = depth + (segment == ".." and -1 or segment == "." and 0 or 1)
    if segment == ".." and depth < floor then
      return true
    end
  end
  return false
end

---Whether a backend could read the rest of a path as leaving the folder that it is put under.
---@param rest string as it is sent
---@return boolean
function readings.escapes(rest)
  if not ngx.re.find(rest, ODD, "jo") then
    return false
  end
  local found = all(rest)
  for _, reading in ipairs(found or NONE) do
    if climbs(reading, 0) then
      return true
    end
  end
  return not found
end

---Whether a path that a rule has rewritten can be read as a guarded one that it does not spell, as "/files/../admin" can.
---Guarded paths may be rewritten too, so no reading may leave the folder that the rewrite's target names.
---@param host Host
---@param rule Rule
---@param uri string
---@return boolean
function readings.stray(host, rule, uri)
  local target = ngx.escape_uri(uri, 0)
  if sub(uri, 1, 1) ~= "/" or not ngx.re.find(target, ODD, "jo") then
    return false
  end
  conditions.forget() -- The rewrite has changed the query.
  local spelt, found = rules.reread(host, uri, "backend in any case"), all(target)
  local start = rule.rewrite.path and rule.rewrite.path[1].text or ""
  local _, slashes = gsub(start, "/", "")
  for _, reading in ipairs(found or NONE) do
    local other = rules.reread(host, reading, "backend in any case")
    if climbs(reading, math.max(slashes - 1, 0)) or other ~= spelt and lacks_guards_of(rule, other) then
      return true
    end
  end
  return not found
end

return readings
