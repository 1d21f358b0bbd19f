-- Joins a host with those whose rules are tried after its own. route.Host.Flatten is the same in Go, and a test holds the two
-- together. No rule is copied, since thousands of hosts may lead to the same one.
local hosts = require("tidegate.hosts")
local rules = require("tidegate.rules")
local store = require("tidegate.store")

---@class Link
---@field host Host
---@field port string?

---@class Host
---@field next {id: string, port: integer?}[]?
---@field links Link[]|false|nil those of `next` that are present, at the store's version `linked_at`
---@field linked_at number?
---@field chains table<string, Rules>? by the links that a request may follow
---@field summary {guards: table<string, boolean>, least: number}?

local NONE = {}

---@param host Host
---@return {guards: table<string, boolean>, least: number} summary all its guards, and the fewest that stand before a backend
local function summary_of(host)
  if not host.summary then
    local summary = { guards = {}, least = math.huge }
    for _, rule in ipairs(rules.list(host)) do
      for _, id in ipairs(rule.guardIDs or NONE) do
        summary.guards[id] = true
      end
      if rule.target and not rule.implied then
        summary.least = math.min(summary.least, #(rule.guardIDs or NONE))
      end
    end
    host.summary = summary
  end
  return host.summary
end

---@param members Host[]
---@return Rules
local function join(members)
  local joined, seen, count, least = { members = members, fences = {} }, {}, 0, math.huge
  for _, member in ipairs(members) do
    local summary = summary_of(member)
    for id in pairs(summary.guards) do
      count = count + (seen[id] and 0 or 1)
      seen[id] = true
    end
    for _, fence in ipairs(member.fences or NONE) do
      table.insert(joined.fences, fence)
    end
    least = math.min(least, summary.least)
    joined.uneven, joined.outdated = joined.uneven or member.uneven, joined.outdated or member.outdated
  end
  joined.uneven = joined.uneven or least < count or least < math.huge and #joined.fences > 0
  if not joined.uneven and members[1].only then
    return members[1]
  end
  for _, member in ipairs(joined.uneven and members or NONE) do
    rules.fold(member)
  end
  return joined
end

---@param host Host
local function link(host)
  local links
  for _, entry in ipairs(host.next) do
    local other = hosts.by_id(entry.id)
    if other then
      links = links or {}
      links[#links + 1] = { host = other, port = entry.port and tostring(entry.port) }
    end
  end
  host.links, host.chains, host.linked_at = links or false, links and {}, store.version()
end

---@param to Link
---@return boolean
local function is_open(to)
  return (not to.port or to.port == ngx.var.tg_server_port) and not (to.host.namespaces and hosts.is_foreign(to.host))
end

---@param host Host one that has a `next`
---@return Rules rules all that the request may meet
return function(host)
  if host.linked_at ~= store.version() then
    link(host)
  end
  local links, key = host.links, ""
  if not links then
    return host
  end
  for i = 1, #links do
    key = is_open(links[i]) and key or key .. " " .. i
  end
  if not host.chains[key] then
    local members = { host }
    for _, to in ipairs(links) do
      members[#members + 1] = is_open(to) and to.host or nil
    end
    host.chains[key] = join(members)
  end
  return host.chains[key]
end
