-- Holds a request to its share of the CPU and of the connections.
local backlog = require("tidegate.backlog")
local crowding = require("tidegate.crowding")
local rejection = require("tidegate.rejection")
local reports = require("tidegate.reports")
local turns = require("tidegate.turns")

local admission = {}

---Refuses a request as soon as its rule is known, if its queue is full already.
---@param state State
---@param r ffi.cdata*
---@return boolean refused the caller has to return from its phase
function admission.refuse_early(state, r)
  local rule = state.rule
  -- A browser shows a script the status only if the response has the rule's CORS headers.
  if not rule.target or r.internal == 1 or state.origin or not rejection.can_write(r) or turns.has_room(state, r) then
    return false
  end
  rejection.write(state, r)
  backlog.refused = backlog.refused + 1
  return true
end

---Comes just before a request costs a backend's connection, and returns only if it may go on.
---@param state State
function admission.admit(state)
  if not turns.await(state) then
    backlog.refused = backlog.refused + 1
    return rejection.respond(state, reports.LACKED_CPU)
  end
  if not crowding.admits(state) then
    return rejection.respond(state, reports.LACKED_CONNECTIONS)
  end
end

return admission
