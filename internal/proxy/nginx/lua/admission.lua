-- Holds a request to its share of the CPU and of the connections, just before it costs a backend's connection.
local backlog = require("tidegate.backlog")
local crowding = require("tidegate.crowding")
local native = require("tidegate.native")
local reports = require("tidegate.reports")
local turns = require("tidegate.turns")

local ngx = ngx

---The response has no body, and so no error page, which would take a connection and the CPU of a request. It still costs
---two fifths of one, and that decides how large a flood a worker outlasts.
---@param state State
---@param lack integer
local function refuse(state, lack)
  state.flags, ngx.status, ngx.header["Content-Length"] = lack, ngx.HTTP_SERVICE_UNAVAILABLE, "0"
  native.add_header("Retry-After", "1")
  return ngx.exit(ngx.HTTP_OK)
end

---Returns only if the request may go on.
---@param state State
return function(state)
  if not turns.await(state) then
    backlog.refused = backlog.refused + 1
    ngx.var.tg_log = "0" -- A line would add a tenth to the cost. The metrics count it.
    return refuse(state, reports.LACKED_CPU)
  end
  if not crowding.admits(state) then
    return refuse(state, reports.LACKED_CONNECTIONS)
  end
end
