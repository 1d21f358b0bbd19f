-- Tells the agent how many requests this worker has in progress, by series and endpoint. Counting them at intervals
-- costs a request nothing.
local reports = require("tidegate.reports")
local request = require("tidegate.request")

local was_idle = true

---@param series integer
---@param endpoint integer
---@param count integer zero takes back all that this worker has told before
local function tell(series, endpoint, count)
  local report = reports.add()
  report.flags, report.worker = reports.IN_FLIGHT, ngx.worker.pid()
  report.series, report.endpoint, report.count = series, endpoint, count
end

return function()
  local is_idle = next(request.live) == nil
  if is_idle and was_idle then
    return
  end
  was_idle = is_idle
  local counts = {}
  for _, state in pairs(request.live) do
    local series, endpoint = request.series(state), state.endpoint and state.endpoint.id or 0
    local by_endpoint = counts[series] or {}
    counts[series], by_endpoint[endpoint] = by_endpoint, (by_endpoint[endpoint] or 0) + 1
  end
  tell(0, 0, 0)
  for series, by_endpoint in pairs(counts) do
    for endpoint, count in pairs(by_endpoint) do
      tell(series, endpoint, count)
    end
  end
end
