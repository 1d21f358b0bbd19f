-- Corrects the places that a backend names in its response, as proxy_redirect, proxy_cookie_domain and proxy_cookie_path do.
local template = require("tidegate.template")

local ngx, var = ngx, ngx.var

---@class Replacement the Go type route.Replacement
---@field from Template?
---@field pattern string?
---@field to Template

---@param replacement Replacement
---@param value string
---@param state State
---@return string? nil if it does not apply
local function replace(replacement, value, state)
  if replacement.pattern then
    local groups = ngx.re.match(value, replacement.pattern, "jo")
    return groups and template.expand(replacement.to or {}, { rule = state.rule, groups = groups })
  end
  local from = template.expand(replacement.from or {}, state)
  return value:sub(1, #from) == from and template.expand(replacement.to or {}, state) .. value:sub(#from + 1) or nil
end

---A domain is compared whole, in any case, and without its first dot.
---@param replacement Replacement
---@param value string
---@param state State
---@return string?
local function replace_domain(replacement, value, state)
  if replacement.pattern then
    return replace(replacement, value, state)
  end
  local dot, domain = value:match("^(%.?)(.*)")
  local same = domain:lower() == template.expand(replacement.from or {}, state):lower()
  return same and dot .. template.expand(replacement.to or {}, state) or nil
end

---@param replacement Replacement
---@param state State
local function correct_redirects(replacement, state)
  local location = ngx.header.location and var.upstream_http_location -- A snippet may have hidden it.
  location = location and replace(replacement, location, state)
  if location then
    local relative = location:sub(1, 1) ~= "/" or state.rule.relativeRedirects
    ngx.header.location = relative and location or var.scheme .. "://" .. var.host .. location
  end
  local before, url = (ngx.header.refresh and var.upstream_http_refresh or ""):match("^(.-[Uu][Rr][Ll]=)(.*)")
  url = url and replace(replacement, url, state)
  if url then
    ngx.header.refresh = before .. url
  end
end

---@param replacements {cookieDomain: Replacement?, cookiePath: Replacement?}
---@param state State
local function correct_cookies(replacements, state)
  local cookies = ngx.header["Set-Cookie"]
  cookies = type(cookies) == "string" and { cookies } or cookies
  for i, cookie in ipairs(cookies) do
    cookies[i] = cookie:gsub("(; *(%a+) *= *)([^;]*)", function(start, name, value)
      name, value = name:lower(), value:gsub(" +$", "")
      local new = name == "domain" and replacements.cookieDomain and replace_domain(replacements.cookieDomain, value, state)
        or name == "path" and replacements.cookiePath and replace(replacements.cookiePath, value, state)
      return new and start .. new
    end)
  end
  ngx.header["Set-Cookie"] = cookies
end

---@param replacements {redirect: Replacement?, cookieDomain: Replacement?, cookiePath: Replacement?}
---@param state State
return function(replacements, state)
  if replacements.redirect then
    correct_redirects(replacements.redirect, state)
  end
  if (replacements.cookieDomain or replacements.cookiePath) and var.upstream_http_set_cookie and ngx.header["Set-Cookie"] then
    correct_cookies(replacements, state)
  end
end
