-- Responds to the agent on the control socket.
local arrival = require("tidegate.arrival")
local cjson = require("cjson")
local fleet = require("tidegate.fleet")
local reports = require("tidegate.reports")
local shed = require("tidegate.shed")
local store = require("tidegate.store")

---@type table<string, fun(body: string): string?>
local commands = {}

commands["/ping"] = reports.verify

commands["/records"] = function(body)
  local ok, err = store.apply(body:gmatch("[^\n]+"))
  if not ok then
    ngx.status = ngx.HTTP_INSUFFICIENT_STORAGE
    return err
  end
end

commands["/close"] = shed.close_all

commands["/outdate"] = function(body)
  arrival.outdate(tonumber(body))
end

commands["/shed"] = function(body)
  shed.close_some(tonumber(body))
end

commands["/regexes"] = function(body)
  local complaints = {}
  for _, pattern in ipairs(cjson.decode(body)) do
    local _, _, err = ngx.re.find("", pattern)
    complaints[pattern] = err and err:match("compile%(%) failed: (.-) in \"")
  end
  return cjson.encode(complaints)
end

return function()
  -- Around a reload, workers of two generations accept here, and they may not share one dictionary.
  local generation, dictionary = tonumber(ngx.var.arg_generation), tonumber(ngx.var.arg_dictionary)
  if (generation or fleet.generation) ~= fleet.generation or (dictionary or fleet.dictionary) ~= fleet.dictionary then
    return ngx.exit(ngx.HTTP_CONFLICT)
  end
  ngx.req.read_body()
  local started = os.clock()
  local response = commands[ngx.var.uri](ngx.req.get_body_data() or "")
  -- The agent takes this off the worker's CPU time, which would otherwise pass for traffic.
  ngx.header["X-CPU-Microseconds"] = ("%d"):format((os.clock() - started) * 1e6)
  ngx.print(response or "")
end
