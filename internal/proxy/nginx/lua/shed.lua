-- Decides which requests are the last on their connection: while the pod stops, and while it is crowded.
local store = require("tidegate.store")

local dict = ngx.shared.tg_orders

-- An order that found too few requests must not close connections long after the crowding has passed.
local ORDER_SECONDS = 2

local shed = {}

local seen_version, closing, shedding = nil, false, false

function shed.close_all()
  dict:set("close", true)
  store.touch()
end

---@param count integer
function shed.close_some(count)
  dict:set("shed", count, ORDER_SECONDS)
  store.touch()
end

---@param version number the store's
---@return boolean
function shed.is_last(version)
  if version ~= seen_version then
    seen_version = version
    closing = dict:get("close") == true
    shedding = (dict:get("shed") or 0) > 0
  end
  if not shedding then
    return closing
  end
  shedding = (dict:incr("shed", -1) or -1) >= 0
  return shedding or closing
end

return shed
