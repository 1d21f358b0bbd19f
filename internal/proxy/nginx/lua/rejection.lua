-- The 503 for a request that is over its share. Its cost decides how large a flood a worker outlasts. So it has no body,
-- and no error page, which would take a connection and the CPU of a request.
local native = require("tidegate.native")
local reports = require("tidegate.reports")
local request = require("tidegate.request")

local ngx = ngx

local UNAVAILABLE, CLIENT_CLOSED = 503, 499
local HTTP_1_0, HTTP_1_1 = 1000, 1001
local HEAD = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nRetry-After: 1\r\nConnection: "

local rejection = { KEEPING = HEAD .. "keep-alive\r\n\r\n", CLOSING = HEAD .. "close\r\n\r\n" }

---Responds through NGINX's filters, and does not return.
---@param state State
---@param lack integer a flag of reports.lua
function rejection.respond(state, lack)
  if lack == reports.LACKED_CPU then
    ngx.var.tg_log = "0" -- A line would add a tenth to the cost. The metrics count it.
  end
  state.flags, ngx.status, ngx.header["Content-Length"] = lack, UNAVAILABLE, "0"
  native.add_header("Retry-After", "1")
  return ngx.exit(ngx.HTTP_OK)
end

---HTTP/2 needs frames. To a request with Expect, NGINX would send "100 Continue" after the response.
---@param r ffi.cdata*
---@return boolean
function rejection.can_write(r)
  return (r.version == HTTP_1_1 or r.version == HTTP_1_0) and r.expect_header == nil
end

---Writes the response for a lack of CPU straight to the connection, which spares it the header filters and the log phase.
---NGINX ends the request when the caller's phase returns.
---@param state State
---@param r ffi.cdata*
function rejection.write(state, r)
  local c, text = r.connection, r.keepalive == 1 and rejection.KEEPING or rejection.CLOSING
  local has_left = c.read.hung_up == 1
  -- There is no buffer for the rest, if a client's window is too full for these few bytes.
  if has_left or c.send(c, text, #text) ~= #text then
    c.error = 1
  end
  r.status, r.header_sent, r.header_only, r.logged = has_left and CLIENT_CLOSED or UNAVAILABLE, 1, 1, 1
  local report = reports.add()
  reports.describe(report, r)
  report.flags, report.series = reports.REQUEST + (has_left and 0 or reports.LACKED_CPU), state.rule.series or 0
  request.finish(r)
end

return rejection
