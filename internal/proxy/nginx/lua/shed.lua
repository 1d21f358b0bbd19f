-- Decides which requests are the last on their connection: before a reload, while draining, and on a crowded pod.
local fleet = require("tidegate.fleet")
local store = require("tidegate.store")

local dict = ngx.shared.tg_orders

-- An order that found too few requests must not close connections long after the crowding has passed.
local ORDER_SECONDS = 2

local shed = {}

local seen_version, closing, shedding = nil, false, false

---@param generation integer workers up to this generation close every connection after its next request
function shed.close_all(generation)
  dict:set("close", generation)
  store.touch()
end

---@param count integer
function shed.close_some(count)
  dict:set("shed", count, ORDER_SECONDS)
  store.touch()
end

---Whether the latest order met HTTP/2 requests, whose connections only a reload can end.
---@return boolean
function shed.met_http2()
  return dict:get("http2") == true
end

---@param version number the store's
---@return boolean
function shed.is_last(version)
  if version ~= seen_version then
    seen_version = version
    closing = (dict:get("close") or 0) >= fleet.generation
    shedding = (dict:get("shed") or 0) > 0
  end
  if not shedding then
    return closing
  end
  shedding = (dict:incr("shed", -1) or -1) >= 0
  if shedding and ngx.var.http2 ~= "" then
    dict:set("http2", true, ORDER_SECONDS)
  end
  return shedding or closing
end

return shed
