-- Keeps a request's state from phase to phase.
--
-- The state is ngx.ctx. NGINX hides that on entering a named location, and a subrequest has its own, but both share
-- the request's variables. So a request that will move on leaves a ticket in $tg_ticket.
local clear = require("table.clear")
local ffi = require("ffi")
local get_ctx = require("resty.core.ctx").get_ctx_table
local get_request = require("resty.core.base").get_request

local var = ngx.var

---@class State
---@field ticket string?
---@field table string? the listener's table of hosts
---@field host Host?
---@field rule Rule?
---@field groups table? the groups of the rule's regex
---@field early integer? a response that is given before the profile's snippet can run
---@field streams boolean? the length of its body is not known
---@field direct boolean? it is served in the router's own location, which has no body limit
---@field choice BackendRef? if that had to be made before a location was entered
---@field target Target? what the balancer chooses from, with `backend`
---@field backend Backend?
---@field endpoint Endpoint? the latest choice
---@field tried table<Endpoint, boolean>?
---@field attempts integer?
---@field origin string? the value of Access-Control-Allow-Origin
---@field cookie string? the key of a new affinity cookie
---@field verdict integer? of the address lists and digest auth, under `satisfy any`
---@field admitted boolean? that verdict makes other auth needless
---@field started number? when the latest try began, if latency chooses endpoints
---@field pool {idleSeconds: integer, requests: integer}? keeps a subrequest's connection
---@field pool_name string?
---@field once boolean? a subrequest that has nowhere else to try
---@field auth {headers: table, cookies: string|string[]|nil}? what the auth service answered

local request = {}

-- Weak, because NGINX holds each ngx.ctx until its request has ended.
---@type table<string, State>
local kept = setmetatable({}, { __mode = "v" })
local serial = 0

-- By the address of NGINX's request, which no other can have until this one has ended. A new table for each request
-- would keep the collector walking through every host, and take over three times as long (make bench RUN=FFI).
---@type table<number, State>
local reusable = setmetatable({}, { __mode = "v" })

---Gives the request an empty state.
---@return State
function request.begin()
  if ngx.req.is_internal() then
    return get_ctx() -- It has been here before, and an error page may still need that state.
  end
  local address = tonumber(ffi.cast("uintptr_t", get_request()))
  local state = reusable[address]
  if state then
    local ticket = state.ticket
    clear(state)
    state.ticket = ticket -- `kept` would hold every new one for as long as this table is reused.
  else
    state = {}
    reusable[address] = state
  end
  return get_ctx(state)
end

---@param state State
function request.keep(state)
  if not state.ticket then
    serial = serial + 1
    state.ticket = tostring(serial)
    kept[state.ticket] = state
  end
  var.tg_ticket = state.ticket
end

---The state of the main request, from any of its locations or subrequests.
---@return State?
function request.kept()
  return kept[var.tg_ticket]
end

---@return State? nil for a request that never reached the router
function request.current()
  local state = get_ctx()
  if state.rule or state.backend then
    return state
  end
  return kept[var.tg_ticket]
end

return request
