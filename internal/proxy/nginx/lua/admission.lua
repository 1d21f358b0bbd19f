-- Holds a request to its share of the CPU and of the connections, just before it costs a backend's connection.
local crowding = require("tidegate.crowding")
local reports = require("tidegate.reports")
local turns = require("tidegate.turns")

local ngx = ngx

---The response has no body, and so no error page, which would take a connection and the CPU of a request.
---@param state State
---@param lack integer
local function refuse(state, lack)
  state.flags = lack
  ngx.status = ngx.HTTP_SERVICE_UNAVAILABLE
  ngx.header["Content-Length"], ngx.header["Retry-After"] = 0, 1
  return ngx.exit(ngx.HTTP_OK)
end

---Returns only if the request may go on.
---@param state State
return function(state)
  if not turns.await(state) then
    return refuse(state, reports.LACKED_CPU)
  end
  if not crowding.admits(state) then
    return refuse(state, reports.LACKED_CONNECTIONS)
  end
end
