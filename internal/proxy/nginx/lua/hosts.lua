-- Finds the host for a name.
local paths = require("tidegate.paths")
local store = require("tidegate.store")

local find, sub = string.find, string.sub

---@class Host: Paths
---@field name string
---@field aliasOf string?
---@field wildcard boolean?
---@field namespaces string[]? all of these must be among the owners of a name that is bound
---@field server string? the NGINX server that it needs; nil for the shared one
---@field tls {certificate: string?}?
---@field appRoot string?
---@field refuse integer?
---@field needsCertificate boolean? a client has to show one
---@field outdated table<string, boolean>? the generations that have it without one of its guards
---@field special boolean? something other than its routes may answer

local hosts = {}

---@type fun(name: string): Host?
local named = store.kind("host/", paths.index)
local listed = store.kind("list/", function(record)
  return record
end)

---@param name string
---@param get fun(name: string): Host?
---@return Host?
local function wildcard(name, get)
  local dot = find(name, ".", 2, true)
  return dot and get("*" .. sub(name, dot))
end

---@param name string
---@param get fun(name: string): Host?
---@return Host?
local function by_pattern(name, get)
  local patterns = listed("patterns")
  for i = 1, patterns and #patterns or 0 do
    -- The list can name a host that this worker does not have yet.
    local host = ngx.re.find(name, sub(patterns[i], 2), "ijo") and get(patterns[i])
    if host then
      return host
    end
  end
end

---@param name string in lower case, with no port and no final dot
---@return Host?
function hosts.find(name)
  return named(name) or wildcard(name, named) or by_pattern(name, named) or named("_")
end

---@param name string
---@return Host?
local function newest(name)
  return store.newest("host/" .. name)
end

---The host that the newest workers find, with no index of its paths.
---@param name string
---@return Host?
function hosts.newest(name)
  return newest(name) or wildcard(name, newest) or by_pattern(name, newest) or newest("_")
end

---Whether the request's name is bound to other namespaces than those of the host that caught it.
---@param host Host
---@return boolean
function hosts.is_foreign(host)
  local owners = ngx.var.tg_owners
  if owners and owners ~= "" then
    for _, namespace in ipairs(host.namespaces) do
      if not find(owners, " " .. namespace .. " ", 1, true) then
        return true
      end
    end
  end
  return false
end

---A host with no TLS of its own uses that of the wildcard host above it.
---@param host Host
---@param name string
---@return {certificate: string?}?
function hosts.tls(host, name)
  if host.tls then
    return host.tls
  end
  local above = wildcard(name, named)
  return above and above.tls
end

return hosts
