-- Finds a host's route for a path. route.Host.Find is the same in Go, and a test holds the two together.
local byte, sub = string.byte, string.sub
local re_match = ngx.re.match

local SLASH = byte("/")

-- Each match has a limit, but a host can have 2,000 regexes. Ordinary ones take about a microsecond each.
local MAX_CPU_SECONDS = 0.05
-- Reading the CPU's clock is a system call.
local MATCHES_PER_LOOK = 16

---@class Route the Go type route.Route, as nginx/record.go extends it
---@field path string
---@field match "exact"|"prefix"|"regex"
---@field written {path: string, match: "exact"|"prefix", lower: string}?
---@field guards string[]?
---@field fences Fence[]?
---@field location string?
---@field series string?
---@field https "always"|"tls"|nil when plain requests are redirected
---@field compiled boolean? this worker has matched its regex before
---@field lead string? plain text, in lower case, with which every path that a regex takes begins

---@class Index
---@field exact table<string, Route>
---@field prefix table<string, Route>
---@field written table<string, Route>? the regex routes that were written as Exact; nil if none was written as plain

---@class Paths: Index
---@field routes Route[]?
---@field only Route? the route that takes every path, if there is no other
---@field regex Route[]?
---@field longest integer the length of the longest path that is not a regex
---@field uneven boolean? its paths have different guards
---@field fences Fence[]?
---@field folded Index? by paths in lower case, on an uneven host

local NONE = {}

local paths = {}

---Takes a request that two routes claim, where neither has all the guards of the other.
---@type Route
paths.UNCLEAR = { path = "/", match = "prefix", refuse = 400 }

-- What the regexes of the request in hand have cost. Nothing yields between paths.find and the calls that follow it.
local matches, began = 0, nil

---Whether a request that has passed some guards has passed all of others.
---@param guards string[]?
---@param others string[]?
---@return boolean
function paths.covers(guards, others)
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

---A route for one request, which refuses it and is counted as `like` is.
---@param like Route
---@param status integer
---@return Route
function paths.closed(like, status)
  return {
    path = like.path, match = like.match, source = like.source, series = like.series, guards = like.guards,
    lead = like.lead, refuse = status,
  }
end

---@param host Paths
---@param route Route
local function index_regex(host, route)
  route.pattern, route.lead = "^" .. route.path, route.lead or ""
  host.regex = host.regex or {}
  host.regex[#host.regex + 1] = route
  local written = route.written
  if not written then
    return
  end
  written.lower, host.written = written.path:lower(), host.written or {}
  if written.match == "exact" then
    host.written[written.path] = host.written[written.path] or route
    if host.folded then
      host.folded.written[written.lower] = host.folded.written[written.lower] or route
    end
  end
end

---@param host Paths
---@return Paths
function paths.index(host)
  local routes = host.routes or {}
  host.routes = nil
  if #routes == 1 and routes[1].match == "prefix" and routes[1].path == "/" and not host.uneven then
    host.only = routes[1]
    return host
  end
  host.exact, host.prefix, host.longest = {}, {}, 0
  host.folded = host.uneven and { exact = {}, prefix = {}, written = {} }
  for _, route in ipairs(routes) do
    if route.match == "regex" then
      index_regex(host, route)
    else
      host[route.match][route.path] = route
      host.longest = math.max(host.longest, #route.path)
      local folded, lower = host.folded and host.folded[route.match], route.path:lower()
      if folded and (not folded[lower] or #(route.guards or NONE) > #(folded[lower].guards or NONE)) then
        folded[lower] = route
      end
    end
  end
  return host
end

---Falling through to a shorter path could pass by another's auth.
---@param reason string
local function give_up(reason)
  ngx.log(ngx.WARN, "a path's regex was given up on: ", reason)
  return ngx.exit(ngx.HTTP_INTERNAL_SERVER_ERROR)
end

---@param subject string
---@param pattern string
---@param options string
---@return table? groups
---@return string? refusal PCRE's reason for not compiling the pattern
local function match(subject, pattern, options)
  local groups, err = re_match(subject, pattern, options)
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
function paths.matches(subject, pattern, options)
  local groups, err = match(subject, pattern, options)
  return (groups or err) ~= nil
end

---@param route Route
---@param uri string
---@return Route? route the same, or one that keeps its place
---@return table? groups
local function try(route, uri)
  if not route.compiled then
    began = nil
  end
  local groups, err = match(uri, route.pattern, "ijo")
  if not route.compiled then
    route.compiled, began = true, nil -- Compiling takes far longer, but only once.
    if err then
      ngx.log(ngx.ERR, "a path is left out, since PCRE refuses its regex: ", err)
    end
  end
  if err and route.guards then
    return paths.closed(route, ngx.HTTP_NOT_FOUND) -- The path begins as the regex does.
  end
  return groups and route, groups
end

---@param prefix string
---@param uri string
---@return boolean
local function has_segments(prefix, uri)
  return sub(uri, 1, #prefix) == prefix and (#uri == #prefix or byte(uri, #prefix + 1) == SLASH or byte(prefix, -1) == SLASH)
end

---The length of the plain text with which a route's paths begin.
---@param route Route
---@return integer
function paths.reach(route)
  return #(route.written and route.written.path or route.lead or route.path)
end

---The first route that matches, unless that takes the request from a route with further guards to which the paths lead as
---they were written: an Exact one, or else the one that spells out the most of the path.
---@param host Paths
---@param uri string
---@param any_case boolean
---@return Route?, table? groups
local function by_regex(host, uri, any_case)
  local routes, lower, first, groups = host.regex, uri:lower(), nil, nil
  local meant = host.written and (any_case and host.folded.written[lower] or host.written[uri])
  local reach = meant and math.huge or -1
  for i = 1, #routes do
    local route = routes[i]
    local written, closer = route.written, paths.reach(route) > reach
    if (not first or closer and not written) and sub(lower, 1, #route.lead) == route.lead then
      local taker, found = try(route, uri)
      if taker and not first then
        first, groups = taker, found
      end
      if taker and closer and not written then
        meant, reach = taker, #route.lead
      end
    end
    if closer and written and written.match == "prefix"
      and has_segments(any_case and written.lower or written.path, any_case and lower or uri) then
      meant, reach = route, #written.path
    end
    if first and not host.uneven then
      break
    end
  end
  if not meant or first and paths.covers(first.guards, meant.guards) then
    return first, groups
  elseif not first or paths.covers(meant.guards, first.guards) then
    return meant, meant.pattern and match(uri, meant.pattern, "ijo")
  end
  return paths.UNCLEAR
end

---@param prefix table<string, Route>
---@param longest integer
---@param uri string
---@return Route?
local function by_prefix(prefix, longest, uri)
  for i = math.min(#uri, longest + 1), 1, -1 do
    if byte(uri, i) == SLASH then
      local route = prefix[sub(uri, 1, i)] or prefix[sub(uri, 1, i - 1)]
      if route then
        return route
      end
    end
  end
end

---Goes on from paths.find, with another reading of the same request's path.
---@param host Paths
---@param uri string
---@param any_case boolean
---@return Route? route
---@return table? groups those of a regex
---@return boolean? add_slash the route is that of the path with a final slash
function paths.reread(host, uri, any_case)
  local index, key = host, uri
  if any_case then
    index, key = host.folded, uri:lower()
  end
  local route = index.exact[key]
  if route then
    return route
  end
  if host.regex then
    local groups
    route, groups = by_regex(host, uri, any_case)
    if route then
      return route, groups
    end
  end
  route = index.prefix[key]
  if route then
    return route
  end
  if #uri < host.longest and not any_case then
    local slashed = uri .. "/"
    route = host.exact[slashed] or host.prefix[slashed]
    if route then
      return route, nil, true
    end
  end
  return by_prefix(index.prefix, host.longest, key)
end

---@param host Paths
---@param uri string decoded and normalised
---@return Route? route
---@return table? groups
---@return boolean? add_slash
function paths.find(host, uri)
  if host.only then
    return host.only
  end
  matches, began = 0, nil
  return paths.reread(host, uri, false)
end

return paths
