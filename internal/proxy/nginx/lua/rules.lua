-- Finds the first of a host's rules that matches, through an index of their paths. route.Host.Find is the same in Go, and a
-- test holds the two together.
local conditions = require("tidegate.conditions")
local regex = require("tidegate.regex")

local byte, sub = string.byte, string.sub

local SLASH = byte("/")

-- Each match has a limit, but a host can have 2,000 regexes. Ordinary ones take about a microsecond each.
local MAX_CPU_SECONDS = 0.05
-- Reading the CPU's clock is a system call.
local MATCHES_PER_LOOK = 16

---@class Rule the Go type route.Rule, as nginx/record.go extends it
---@field path string
---@field type "exact"|"prefix"|"regex"
---@field label string?
---@field conditions Condition[]?
---@field within string[]?
---@field written {path: string, type: "exact"|"prefix", lower: string}?
---@field guardIDs string[]?
---@field fences Fence[]?
---@field status integer? of a direct response
---@field implied boolean?
---@field location string?
---@field series integer?
---@field filters boolean?
---@field https "always"|"tls"|nil when plain requests are redirected
---@field edited boolean?
---@field staged boolean?
---@field readAhead integer?
---@field edits Edits?
---@field authorizer Authorizer?
---@field repeats Repeat?
---@field deadlines {request: integer?, attempt: integer?}?
---@field rank integer its place in the host's order
---@field next Rule? the next one with the same path and type
---@field next_folded Rule? the same in any case
---@field regex Regex? once this worker has matched it
---@field lead string? plain text, in lower case, with which every path that a regex takes begins

---@class Index each path's first rule
---@field exact table<string, Rule>
---@field prefix table<string, Rule>

---@class Rules: Index
---@field rules Rule[]?
---@field only Rule? the rule that takes every request, if there is no other
---@field regex Rule[]?
---@field longest integer the length of the longest prefix
---@field mixed boolean? its rules have different guards
---@field uneven boolean? some backend can be reached past fewer guards than another path has
---@field fences Fence[]?
---@field folded Index? by paths in lower case, on an uneven host
---@field members Host[]? a chain has these in place of an index; see chain.lua

---@alias Reader "backend"|"backend in any case"|nil who reads a path, if not the proxy

local NONE = {}
local ANY_CASE = "backend in any case"

local rules = {}

---Takes a request that two rules claim, where neither has all the guards of the other.
---@type Rule
rules.UNCLEAR = { path = "/", type = "prefix", status = 400 }

-- What the regexes of the request in hand have cost. Nothing yields between rules.find and the calls that follow it.
local matches, began = 0, nil

---Whether a request that has passed some guards has passed all of others.
---@param guards string[]?
---@param others string[]?
---@return boolean
function rules.covers(guards, others)
  for i = 1, others and #others or 0 do
    local found = false
    for j = 1, guards and #guards or 0 do
      found = found or guards[j] == others[i]
    end
    if not found then
      return false
    end
  end
  return true
end

---A rule for one request, which refuses it and is counted as `like` is.
---@param like Rule
---@param status integer
---@return Rule
function rules.closed(like, status)
  return {
    path = like.path, type = like.type, lead = like.lead, source = like.source, series = like.series, guardIDs = like.guardIDs,
    status = status,
  }
end

---@param rule Rule
---@return boolean filters whether response.lua has anything to do for it
local function filters(rule)
  for _, target in ipairs(rule.backends or { rule.target }) do
    if target.balance or target.edits and target.edits.response then
      return true
    end
  end
  return (rule.replacements or rule.responseHeaders or rule.cors or rule.fallback and rule.fallback.balance
    or rule.edits and rule.edits.response) ~= nil
end

---@param host Rules
---@return Rules
function rules.index(host)
  local list = host.rules or NONE
  local first = list[1]
  host.rules = nil
  for _, rule in ipairs(list) do
    rule.filters = filters(rule) or nil
  end
  if #list == 1 and first.type == "prefix" and first.path == "/" and not (first.conditions or first.within or host.uneven) then
    host.only = first
    return host
  end
  host.exact, host.prefix, host.longest = {}, {}, 0
  for rank, rule in ipairs(list) do
    rule.rank = rank
    if rule.type == "regex" then
      rule.pattern, rule.lead = "^" .. rule.path, rule.lead or ""
      host.regex = host.regex or {}
      table.insert(host.regex, rule)
    end
    if rule.written then
      rule.written.lower = rule.written.path:lower()
    end
  end
  for rank = #list, 1, -1 do
    local rule = list[rank]
    local index = host[rule.type]
    if rule.type ~= "regex" then
      rule.next, index[rule.path] = index[rule.path], rule
      host.longest = math.max(host.longest, rule.type == "prefix" and #rule.path or 0)
    end
  end
  if host.uneven then
    rules.fold(host)
  end
  return host
end

---@param host Rules
---@return Rule[] list in their order
function rules.list(host)
  local list = { host.only }
  for _, index in ipairs({ host.exact or NONE, host.prefix or NONE, host.regex }) do
    for _, rule in pairs(index) do
      while rule do
        list[rule.rank], rule = rule, rule.next
      end
    end
  end
  return list
end

---Indexes the paths in lower case too.
---@param host Rules
function rules.fold(host)
  local list = host.folded and NONE or rules.list(host)
  host.folded = host.folded or { exact = {}, prefix = {} }
  for rank = #list, 1, -1 do
    local rule = list[rank]
    local folded = host.folded[rule.type]
    if folded then
      rule.next_folded, folded[rule.path:lower()] = folded[rule.path:lower()], rule
    end
  end
end

---Falling through to a shorter path could pass by another's auth.
---@param reason string
local function give_up(reason)
  ngx.log(ngx.WARN, "matching a path's regex failed: ", reason)
  return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
end

---Takes the outcome of each match.
---@param groups table?
---@param err string?
---@return table? groups
---@return string? rejection PCRE's reason for not compiling the pattern
local function counted(groups, err)
  if err and err:find("failed: %-%d") then
    return give_up(err)
  end
  matches = matches + 1
  if matches % MATCHES_PER_LOOK == 0 then
    local now = os.clock()
    began = began or now
    if now - began > MAX_CPU_SECONDS then
      return give_up("the host's regexes together took too long")
    end
  end
  return groups, err
end

---For a fence, which closes all if it cannot be compiled.
---@param subject string
---@param pattern string
---@param options string
---@return boolean
function rules.matches(subject, pattern, options)
  local groups, err = counted(ngx.re.match(subject, pattern, options))
  return (groups or err) ~= nil
end

---@param rule Rule
---@param uri string
---@return Rule? rule the same, or one that keeps its place
---@return table? groups
local function try(rule, uri)
  local first = not rule.regex
  if first then
    rule.regex, began = regex.new(rule.pattern), nil -- Compiling takes far longer, but only once.
  end
  local groups, err = counted(regex.match(rule.regex, uri))
  if first and err then
    ngx.log(ngx.ERR, "a path is skipped, because PCRE rejects its regex: ", err)
  end
  if err and rule.guardIDs then
    return rules.closed(rule, ngx.HTTP_NOT_FOUND) -- The path begins as the regex does.
  end
  return groups and rule, groups
end

---@param written {path: string, type: string, lower: string}
---@param uri string
---@param any_case boolean then uri is in lower case
---@return boolean
local function takes(written, uri, any_case)
  local path = any_case and written.lower or written.path
  return path == uri
    or written.type == "prefix" and sub(uri, 1, #path) == path and (byte(uri, #path + 1) == SLASH or byte(path, -1) == SLASH)
end

---The length of the plain text with which a rule's paths begin.
---@param rule Rule
---@return integer
function rules.reach(rule)
  return #(rule.written and rule.written.path or rule.lead or rule.path)
end

---@param subject string
---@param pattern string
---@param options string?
---@return boolean
local function is_match(subject, pattern, options)
  local groups, rejection = counted(ngx.re.match(subject, pattern, options or "jo"))
  if rejection then
    return give_up(rejection) -- The rule may have more guards than the next, or fewer.
  end
  return groups ~= nil
end

---@param patterns string[]
---@param uri string
---@param reader Reader
---@return boolean
local function is_within(patterns, uri, reader)
  for i = 1, #patterns do
    if not is_match(uri, patterns[i], reader == ANY_CASE and "ijo" or "jo") then
      return false
    end
  end
  return true
end

---@param rule Rule
---@param uri string
---@param reader Reader
---@return boolean
local function applies(rule, uri, reader)
  return not (reader and rule.implied and not rule.guardIDs) and (not rule.conditions or conditions.hold(rule.conditions, is_match))
    and (not rule.within or is_within(rule.within, uri, reader))
end

---The first regex that matches, unless that takes the request from a rule with further guards to which the paths lead as they
---were written: an Exact one, or else the one that spells out the most of the path.
---@param host Rules
---@param uri string
---@param reader Reader
---@param before number only the rules before this rank count
---@return Rule?, table? groups
local function by_regex(host, uri, reader, before)
  local list, lower, any_case = host.regex, uri:lower(), reader == ANY_CASE
  local first, groups, meant, reach = nil, nil, nil, -1
  for i = 1, #list do
    local rule = list[i]
    if rule.rank > before or first and not host.mixed then
      break
    end
    local written = rule.written
    local own = written and written.type == "exact" and math.huge or rules.reach(rule)
    local wanted = (not first or own > reach and not written) and sub(lower, 1, #rule.lead) == rule.lead
    local is_meant = own > reach and written and takes(written, any_case and lower or uri, any_case) and rule
    if (wanted or is_meant) and applies(rule, uri, reader) then
      if wanted then
        local taker, found = try(rule, uri)
        if taker and not first then
          first, groups = taker, found
        end
        is_meant = is_meant or own > reach and not written and taker
      end
      if is_meant then
        meant, reach = is_meant, own
      end
    end
  end
  if not meant or first and rules.covers(first.guardIDs, meant.guardIDs) then
    return first, groups
  elseif not first or rules.covers(meant.guardIDs, first.guardIDs) then
    return meant, meant.pattern and counted(ngx.re.match(uri, meant.pattern, "ijo"))
  end
  return rules.UNCLEAR
end

---@param best Rule?
---@param rule Rule? the first of one path
---@param uri string
---@param reader Reader
---@return Rule? earlier the first of that path's rules that applies, if it comes before the best so far, or else that
local function earlier(best, rule, uri, reader)
  while rule and not applies(rule, uri, reader) do
    rule = rule[reader == ANY_CASE and "next_folded" or "next"]
  end
  return rule and (not best or rule.rank < best.rank) and rule or best
end

---@param best Rule
---@param rule Rule? the first of some that differ from it at most in case
---@param uri string
---@return Rule most the one with the most guards
local function most_guarded(best, rule, uri)
  while rule do
    if rule.path ~= best.path and #(rule.guardIDs or NONE) > #(best.guardIDs or NONE) and applies(rule, uri, ANY_CASE) then
      best = rule
    end
    rule = rule.next_folded
  end
  return best
end

---@param members Host[]
---@param uri string
---@param reader Reader
---@return Rule? rule
---@return table? groups
local function in_chain(members, uri, reader)
  for i = 1, #members do
    local member, rule, groups = members[i]
    if member.only then
      rule = applies(member.only, uri, reader) and member.only
    else
      rule, groups = rules.reread(member, uri, reader)
    end
    if rule and not reader and i > 1 and (member.server or members[1].server) then
      return rules.closed(rule, ngx.HTTP_SERVICE_UNAVAILABLE) -- The request has not passed that server's guards.
    elseif rule then
      for j = i + 1, reader == ANY_CASE and rule.type ~= "regex" and rule ~= rules.UNCLEAR and #members or 0 do
        rule = most_guarded(rule, members[j].folded[rule.type][rule.path:lower()], uri)
      end
      return rule, groups
    end
  end
end

---Goes on from rules.find, with another reading of the same request's path.
---@param host Rules
---@param uri string
---@param reader Reader
---@return Rule? rule
---@return table? groups those of a regex
function rules.reread(host, uri, reader)
  if host.members then
    return in_chain(host.members, uri, reader)
  end
  local index, key = host, uri
  if reader == ANY_CASE then
    index, key = host.folded, uri:lower()
  end
  local prefix = index.prefix
  local best = earlier(earlier(nil, index.exact[key], uri, reader), prefix[key], uri, reader)
  for i = math.min(#key, host.longest + 1), 1, -1 do
    if byte(key, i) == SLASH then
      best = earlier(earlier(best, prefix[sub(key, 1, i)], uri, reader), prefix[sub(key, 1, i - 1)], uri, reader)
    end
  end
  if host.regex then
    local rule, groups = by_regex(host, uri, reader, best and best.rank or math.huge)
    if rule then
      return rule, groups
    end
  end
  return best and reader == ANY_CASE and most_guarded(best, best.next_folded, uri) or best
end

---@param host Rules
---@param uri string decoded and normalised
---@return Rule? rule
---@return table? groups
function rules.find(host, uri)
  if host.only then
    return host.only
  end
  matches, began = 0, nil
  conditions.forget()
  return rules.reread(host, uri)
end

return rules
