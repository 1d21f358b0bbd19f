-- Finds the host for a name, in the order of route.CompareHosts.
local rules = require("tidegate.rules")
local store = require("tidegate.store")

local find, sub = string.find, string.sub

---@alias HostTLS {certificate: string?, others: string[]?}

---@class Host: Rules, Versioned
---@field name string
---@field aliasOf string?
---@field wildcard boolean?
---@field namespaces string[]? all of these must be among the owners of a name that is bound
---@field server string? the NGINX server that it needs; nil for the shared one
---@field tls HostTLS?
---@field group string? that of its `tls`
---@field tls_above HostTLS? that of the wildcard host above it, at the store's version `as_of`
---@field as_of number?
---@field needsCertificate boolean? a client has to show one

local hosts = {}

-- Many rules lead to one Service in the same way.
---@type table<string, Target>
local plain_targets = setmetatable({}, { __mode = "v" })

---@param host Host
---@return Host
local function prepare(host)
  for _, rule in ipairs(host.rules or {}) do
    local target = rule.target
    if target and not target.balance then
      rule.target = plain_targets[target.backend] or target
      plain_targets[target.backend] = rule.target
    end
  end
  return rules.index(host)
end

---@type fun(id: string): Host?
local by_id = store.kind("host/", prepare)
hosts.by_id = by_id

-- The commonest lookup has a cache for each table, and so makes no string of the table and the name.
---@type table<string, fun(name: string): Host?>
local in_table = setmetatable({}, {
  __index = function(all, hosts_table)
    all[hosts_table] = store.kind("host/" .. hosts_table .. " ", prepare)
    return all[hosts_table]
  end,
})
local listed = store.kind("list/", function(record)
  return record
end)

---@param name string
---@param start string the table's part of an ID
---@return Host?
local function one_label(name, start)
  local dot = find(name, ".", 2, true)
  return dot and by_id(start .. "*" .. sub(name, dot))
end

---@param name string
---@param start string
---@return Host?
local function any_depth(name, start)
  local dot = find(name, ".", 2, true)
  return dot and (by_id(start .. "**" .. sub(name, dot)) or any_depth(sub(name, dot + 1), start))
end

---@param name string
---@param start string
---@return Host?
local function any_domain(name, start)
  local labels = name:match("^(.+)%.[^.]+$")
  return labels and (by_id(start .. labels .. ".*") or any_domain(labels, start))
end

---@param name string
---@param start string
---@return Host?
local function by_regex(name, start)
  local names = listed(start .. "regexes")
  for i = 1, names and #names or 0 do
    -- The list can name a host that this worker does not have yet.
    local host = ngx.re.find(name, sub(names[i], 2), "ijo") and by_id(start .. names[i])
    if host then
      return host
    end
  end
end

-- A name that is longer than DNS allows could have thousands of labels.
local MAX_NAME = 253

---@param name string in lower case, with no port and no final dot
---@param hosts_table string? that of the listener
---@return Host?
function hosts.find(name, hosts_table)
  local exact = (hosts_table and in_table[hosts_table] or by_id)(name)
  if exact then
    return exact
  end
  local start = hosts_table and hosts_table .. " " or ""
  return one_label(name, start)
    or #name <= MAX_NAME and (any_depth(name, start) or any_domain(name, start))
    or by_regex(name, start) or by_id(start .. "_")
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

---Whether the handshake named a host of another group, or none. A resumed TLS 1.2 session keeps the name of its first
---handshake, for which the client has checked the certificate.
---@param host Host one that has a group
---@param r ffi.cdata*
---@param hosts_table string?
---@return boolean
function hosts.is_misdirected(host, r, hosts_table)
  if r.connection.ssl == nil then
    return false
  end
  local name = (ngx.var.ssl_server_name or "_"):lower()
  local named = hosts.find(sub(name, -1) == "." and sub(name, 1, -2) or name, hosts_table)
  return not named or named.group ~= host.group
end

---A host with no TLS of its own uses that of the wildcard host above it.
---@param host Host
---@param name string
---@param hosts_table string?
---@return HostTLS?
function hosts.tls(host, name, hosts_table)
  if host.tls then
    return host.tls
  end
  if host.as_of == store.version() and host.name == name then
    return host.tls_above
  end
  local above = one_label(name, hosts_table and hosts_table .. " " or "")
  if host.name == name then
    host.as_of, host.tls_above = store.version(), above and above.tls
  end
  return above and above.tls
end

return hosts
