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

  -- A request's whole way through the router is one trace. With the defaults of 500 constants and 15 tail calls, a rule
  -- with a few annotations is too long for that, and is left to the interpreter.
  jit.opt.start("maxirconst=2000", "maxsnap=2000", "loopunroll=120", "maxrecord=12000")

  -- Most of the heap is hosts, and a request leaves little garbage. By default the heap would grow to twice what is in use.
  collectgarbage("setpause", 150)
  local store = require("tidegate.store")
  if store.is_new() then
    assert(store.apply(io.lines(snapshot_path)))
    collectgarbage()
  end

  ffi.C.malloc_trim(0) -- What process.go had glibc keep while the configuration was read: 0.8 MiB with no Ingress.

  local access, arrival = require("tidegate.access"), require("tidegate.arrival")
  local certificate, subrequest = require("tidegate.certificate"), require("tidegate.subrequest")
  local start_pulse = require("tidegate.pulse")
  local start_worker, upkeep = require("tidegate.worker"), require("tidegate.upkeep")
  local backlog, reports = require("tidegate.backlog"), require("tidegate.reports")
  local slots, title = require("tidegate.slots"), require("tidegate.title")
  return {
    start_worker = function()
      math.randomseed(ngx.now() * 1000 + ngx.worker.pid())
      slots.start()
      start_worker(upkeep)
      start_pulse()
    end,
    end_worker = function()
      title.cleaning()
      reports.flush()
    end,
    status = function()
      backlog.tell()
      slots.tell()
    end,
    control = require("tidegate.control"),
    certificate = certificate.choose,
    screen = arrival.screen_first,
    leave = arrival.leave,
    hang_up = arrival.hang_up,
    enter_wide = arrival.enter_wide,
    route = require("tidegate.router"),
    enter = access.enter,
    satisfy = access.satisfy,
    admitted = access.admitted,
    pass = access.pass,
    resume = access.resume,
    again = require("tidegate.repeats").resume,
    ask = subrequest.ask,
    responded = subrequest.responded,
    sign_in = subrequest.sign_in,
    mirror = subrequest.mirror,
    forward = subrequest.forward,
    to_backend = require("tidegate.upstream_name").pass,
    error_page = require("tidegate.error_page").enter,
    balance = require("tidegate.balancer"),
    respond = require("tidegate.response"),
    finish = require("tidegate.finish"),
    ignore = function() end,
  }
end
