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
---@field location string?
---@field series string?
---@field https "always"|"tls"|nil when plain requests are redirected
---@field compiled boolean? this worker has matched its regex before
---@field lead string? plain text, in lower case, with which every path that a regex takes begins

---@class Paths
---@field routes Route[]?
---@field only Route? the route that takes every path, if there is no other
---@field exact table<string, Route>
---@field prefix table<string, Route>
---@field regex Route[]?
---@field longest integer the length of the longest path that is not a regex

local paths = {}

---@param host Paths
---@return Paths
function paths.index(host)
  local routes = host.routes or {}
  host.routes = nil
  if #routes == 1 and routes[1].match == "prefix" and routes[1].path == "/" then
    host.only = routes[1]
    return host
  end
  host.exact, host.prefix, host.longest = {}, {}, 0
  for _, route in ipairs(routes) do
    if route.match == "regex" then
      route.pattern, route.lead = "^" .. route.path, route.lead or ""
      host.regex = host.regex or {}
      host.regex[#host.regex + 1] = route
    else
      host[route.match][route.path] = route
      host.longest = math.max(host.longest, #route.path)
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

---@param routes Route[]
---@param uri string
---@return Route?, table? groups
local function by_regex(routes, uri)
  local lower, matches, began = uri:lower(), 0, nil
  for i = 1, #routes do
    local route = routes[i]
    if sub(lower, 1, #route.lead) == route.lead then
      local groups, err = re_match(uri, route.pattern, "ijo")
      if groups then
        return route, groups
      end
      if err and err:find("failed: %-%d") then
        return give_up(err)
      end
      if err and not route.compiled then
        ngx.log(ngx.ERR, "a path is left out, since PCRE refuses its regex: ", err)
      end
      matches = matches + 1
      if not route.compiled then
        route.compiled, began = true, nil -- Compiling takes far longer, but only once.
      elseif matches % MATCHES_PER_LOOK == 0 then
        local now = os.clock()
        began = began or now
        if now - began > MAX_CPU_SECONDS then
          return give_up("the host's regexes together took too long")
        end
      end
    end
  end
end

---@param host Paths
---@param uri string
---@return Route?
local function by_prefix(host, uri)
  local prefix = host.prefix
  for i = math.min(#uri, host.longest + 1), 1, -1 do
    if byte(uri, i) == SLASH then
      local route = prefix[sub(uri, 1, i)] or prefix[sub(uri, 1, i - 1)]
      if route then
        return route
      end
    end
  end
end

---@param host Paths
---@param uri string decoded and normalised
---@return Route? route
---@return table? groups those of a regex
---@return boolean? add_slash the route is that of the path with a final slash
function paths.find(host, uri)
  local route = host.exact[uri]
  if route then
    return route
  end
  if host.regex then
    local groups
    route, groups = by_regex(host.regex, uri)
    if route then
      return route, groups
    end
  end
  route = host.prefix[uri]
  if route then
    return route
  end
  if #uri < host.longest then
    local slashed = uri .. "/"
    route = host.exact[slashed] or host.prefix[slashed]
    if route then
      return route, nil, true
    end
  end
  return by_prefix(host, uri)
end

return paths
