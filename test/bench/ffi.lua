-- Times each use of the FFI on a request's way beside the plain Lua that it replaces. It runs inside one request.
require("tidegate.fleet").variables = {}
local arrival = require("tidegate.arrival")
local native = require("tidegate.native")
local random = require("tidegate.random")
local request = require("tidegate.request")
local template = require("tidegate.template")

local CALLS = 300000
local var, path = ngx.var, { { group = 1 } }
local state = { groups = { "/team-7/api/orders/1234567/items" } }

---@param call fun(): any
---@return number nanoseconds
local function time(call)
  local began = os.clock()
  for _ = 1, CALLS do
    call()
  end
  return (os.clock() - began) / CALLS * 1e9
end

---@param value string
---@return string
local function printable(value)
  return value:find("%c") and "" or value
end

local hosts = {}
for i = 1, 5000 do
  hosts[i] = { only = { source = { name = "host-" .. i }, target = { backend = "web-" .. i } } }
end

---@param fresh table
local function fill(fresh)
  fresh.host, fresh.rule, fresh.direct, fresh.target, fresh.backend, fresh.endpoint = hosts, hosts, false, hosts, hosts, hosts
  state.last = fresh
end

for _, use in ipairs({
  { "a request's state, beside 5,000 hosts", function()
    fill(request.begin())
    request.finish(native.request())
  end, function() fill({}) end },
  { "a request's id", function() native.set_variable(native.request(), "tg_id", random.digits(32), 32) end, function()
    var.tg_id = var.request_id
  end },
  { "a value without control characters", function() return template.expand(path, state) end, function()
    return template.expand(path, state, printable)
  end },
  { "checking eight headers", function() return arrival.screen(native.request(), "a.test") end, function()
    for name in pairs(ngx.req.get_headers(0)) do
      state.last = name
    end
  end },
  { "a rewritten path", function() native.set_uri("/items") end, function() ngx.req.set_uri("/items", false, true) end },
}) do
  local ffi, plain = time(use[2]), time(use[3])
  ngx.say(string.format("%s|%.0f|%.0f|%.1f", use[1], ffi, plain, plain / ffi))
end
