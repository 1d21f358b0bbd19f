-- Starts the Lua side in NGINX's master, and names the entry points that the configuration calls.
local cjson = require("cjson")
local ffi = require("ffi")
local fleet = require("tidegate.fleet")

ffi.cdef("int malloc_trim(size_t pad);")

---@param path string
---@return string
local function read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

---@param settings_path string
---@param snapshot_path string the records, read only into a dictionary that is new
---@return table<string, function>
return function(settings_path, snapshot_path)
  for name, value in pairs(cjson.decode(read(settings_path))) do
    fleet[name] = value
  end

  -- A request's whole way through the router is one trace. With the default of 500 constants, a route with a few
  -- annotations is too long for that, and is left to the interpreter.
  jit.opt.start("maxirconst=2000", "maxsnap=2000")

  local store = require("tidegate.store")
  if store.is_new() then
    assert(store.apply(io.lines(snapshot_path)))
    collectgarbage()
  end

  ffi.C.malloc_trim(0) -- What process.go had glibc keep while the configuration was read.

  local gate, side, router = require("tidegate.gate"), require("tidegate.side"), require("tidegate.router")
  return {
    start_worker = function()
      math.randomseed(ngx.now() * 1000 + ngx.worker.pid())
      assert(ngx.timer.every(30, store.sweep))
    end,
    control = require("tidegate.control"),
    certificate = require("tidegate.certificate"),
    screen = require("tidegate.arrival").screen_first,
    route = router.route,
    resume = router.resume,
    enter = gate.enter,
    satisfy = gate.satisfy,
    admitted = gate.admitted,
    pass = gate.pass,
    ask = side.ask,
    answered = side.answered,
    sign_in = side.sign_in,
    mirror = side.mirror,
    forward = side.forward,
    error_page = require("tidegate.error_page").enter,
    dismiss = require("tidegate.latecomers").dismiss,
    balance = require("tidegate.balancer"),
    respond = require("tidegate.response"),
  }
end
