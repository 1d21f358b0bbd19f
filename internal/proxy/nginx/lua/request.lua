-- Keeps a request's state from phase to phase, and knows every request that is in progress.
--
-- NGINX hides ngx.ctx on entering a named location, so a request's state goes by the request's address, which no other can
-- have until it has ended. A subrequest's state is its ngx.ctx.
local clear = require("table.clear")
local get_ctx = require("resty.core.ctx").get_ctx_table
local native = require("tidegate.native")

---@class State a field that is absent is nil or false
---@field has_more boolean? it has a field that `empty` would leave
---@field before State? that of its earlier way through the router, whose settings an error page may still use
---@field table string? the listener's table of hosts
---@field name string? its $host
---@field host Host?
---@field rule Rule?
---@field groups table? the groups of the rule's regex
---@field uri string? the path that a rewrite has given it
---@field early integer? a response that is given before the profile's snippet can run
---@field streams boolean? the length of its body is not known
---@field direct boolean? it is served in the router's own location, which has no body limit
---@field choice BackendRef? if that had to be made before a location was entered
---@field switches boolean? its snippet may have named another backend
---@field flags integer? for its report
---@field cause integer? why the proxy gives an error, as one of reports.causes
---@field series integer? that of its backend, in place of its rule's
---@field share Share? where it is counted while connections are short
---@field target Target? what the balancer chooses from, with `backend`
---@field backend Backend?
---@field endpoint Endpoint? the latest choice
---@field tried table<Endpoint, boolean>?
---@field attempts integer?
---@field open Endpoint? that of an attempt whose outcome the agent has yet to hear; see attempts.lua
---@field origin string? the value of Access-Control-Allow-Origin
---@field cookie string? the key of a new affinity cookie
---@field verdict integer? of the address lists and digest auth, under `satisfy any`
---@field admitted boolean? that verdict makes other auth needless
---@field started number? when the latest try began, if latency chooses endpoints
---@field pool {idleSeconds: integer, requests: integer}? keeps a subrequest's connection
---@field pool_name string?
---@field once boolean? a subrequest that has nowhere else to try
---@field auth {headers: table, cookies: string|string[]|nil}? from the auth service's response

local request = {}

---@type table<number, State>
local live = {}
request.live = live

-- A new table for each request would keep the collector walking through every host, and take over three times as long
-- (make bench RUN=FFI). A spare one is emptied only when it is used again: NGINX still reads the settings that it holds.
---@type State[]
local spares, spare_count = {}, 0

-- Adding a key to a table costs ten times as much as changing its value. So a state keeps the usual fields, and notes whether
-- it has got any other.
local NOTES_ADDITIONS = {
  __newindex = function(state, key, value)
    if value ~= nil then
      rawset(state, key, value)
      state.has_more = true
    end
  end,
}

---@param state State
---@return State
local function empty(state)
  state.has_more, state.name, state.host, state.rule, state.direct, state.flags = false, false, false, false, false, 0
  state.target, state.backend, state.endpoint, state.open, state.open_index, state.open_flags = false, false, false, false, 0, 0
  state.open_key, state.groups, state.uri, state.origin = false, false, false, false
  return state
end

---Gives the request an empty state.
---@return State
function request.begin()
  local r = native.request()
  if r ~= r.main then
    return get_ctx()
  end
  local address, state = native.address_of(r), spares[spare_count]
  if state then
    spares[spare_count], spare_count = false, spare_count - 1
  end
  if state and not state.has_more then
    empty(state)
  else
    state = setmetatable(state or {}, nil)
    clear(state)
    setmetatable(empty(state), NOTES_ADDITIONS)
  end
  state.before, live[address] = live[address], state
  return state
end

---@param r ffi.cdata* a request that is about to be freed
---@return State?
function request.finish(r)
  local address = native.address_of(r)
  local state = live[address]
  if state then
    spare_count = spare_count + 1
    live[address], spares[spare_count] = nil, state
  end
  return state
end

---Lets go of the spare states, and so of the rules that they hold.
function request.forget()
  spares, spare_count = {}, 0
end

---The state of the main request, from any of its locations or subrequests.
---@return State? nil for a request that never reached the router
function request.kept()
  local state = live[native.address_of(native.request().main)]
  return state and state.rule and state
end

---The state that takes this request's or subrequest's own backend.
---@return State
function request.own()
  local r = native.request()
  return r == r.main and live[native.address_of(r)] or request.begin()
end

---@return State?
function request.current()
  local r = native.request()
  local state = r ~= r.main and get_ctx()
  return state and (state.rule or state.backend) and state or live[native.address_of(r.main)]
end

---The number under which the agent counts the request.
---@param state State
---@return integer
function request.series(state)
  return state.series or state.rule and state.rule.series or 0
end

---Those whose shares a request counts against. The client is the one that a trusted load balancer has named, if any.
---@param state State
---@param r ffi.cdata*
---@return string namespace, integer rule, string client
function request.owners(state, r)
  local rule = state.rule
  return rule and rule.source and rule.source.namespace or "", rule and rule.series or 0, native.text(r.connection.address)
end

return request
