-- What a worker does between requests. worker.lua says when.
local attempts = require("tidegate.attempts")
local backlog = require("tidegate.backlog")
local certificate = require("tidegate.certificate")
local crowding = require("tidegate.crowding")
local report_in_flight = require("tidegate.in_flight")
local reports = require("tidegate.reports")
local request = require("tidegate.request")
local slots = require("tidegate.slots")
local store = require("tidegate.store")
local turns = require("tidegate.turns")

-- A review takes a look at every request in progress, and at every idle connection to a backend.
local REVIEW_SECONDS = 0.25

local reviewed = 0

---@type Upkeep
return {
  look = function()
    crowding.review()
    if math.abs(ngx.now() - reviewed) >= REVIEW_SECONDS then
      reviewed = ngx.now()
      attempts.review()
      report_in_flight()
      slots.publish()
    end
    backlog.publish()
    reports.flush()
  end,
  rest = turns.serve,
  sweep = function()
    store.sweep()
    request.forget()
  end,
  forget = function()
    store.forget()
    certificate.forget()
    request.forget()
  end,
}
