-- Answers the agent on the control socket.
local fleet = require("tidegate.fleet")
local latecomers = require("tidegate.latecomers")
local shed = require("tidegate.shed")
local store = require("tidegate.store")

---@type table<string, fun(body: string): string?>
local commands = {}

commands["/ping"] = function() end

commands["/records"] = function(body)
  local ok, err = store.apply(body:gmatch("[^\n]+"))
  if not ok then
    ngx.status = ngx.HTTP_INSUFFICIENT_STORAGE
    return err
  end
end

commands["/close"] = function(body)
  shed.close_all(tonumber(body))
end

commands["/outdate"] = function(body)
  latecomers.outdate(tonumber(body))
end

commands["/shed"] = function(body)
  shed.close_some(tonumber(body))
end

commands["/http2"] = function()
  return tostring(shed.met_http2())
end

return function()
  -- Around a reload, workers of two generations accept here, and they may not share one dictionary.
  if tonumber(ngx.var.arg_generation) ~= fleet.generation then
    return ngx.exit(ngx.HTTP_CONFLICT)
  end
  ngx.req.read_body()
  ngx.print(commands[ngx.var.uri](ngx.req.get_body_data() or "") or "")
end
