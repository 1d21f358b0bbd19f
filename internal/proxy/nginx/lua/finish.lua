-- The end of every request, whether it has reached the router or not.
local attempts = require("tidegate.attempts")
local crowding = require("tidegate.crowding")
local downloads = require("tidegate.downloads")
local native = require("tidegate.native")
local reports = require("tidegate.reports")
local request = require("tidegate.request")

---@param state State
---@param r ffi.cdata*
---@param report ffi.cdata*? one that has room for an attempt
local function settle(state, r, report)
  if state.open then
    attempts.close(state, r, report or reports.add())
  end
  if state.share then
    crowding.leave(state)
  end
  downloads.finish(state, r)
  if state.before then
    return settle(state.before, r)
  end
end

return function()
  local r = native.request()
  if r ~= r.main then
    return
  end
  local state, report = request.finish(r), reports.add()
  reports.describe(report, r)
  report.flags = reports.REQUEST + (state and state.flags or 0)
  if state then
    report.series = request.series(state)
    if report.status >= 400 then
      report.cause = state.cause or 0
      if state.endpoint and not state.endpoint.id then
        attempts.describe_last(r, report)
      end
    end
    settle(state, r, report)
  end
end
