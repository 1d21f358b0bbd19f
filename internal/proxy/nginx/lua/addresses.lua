-- Lists of client addresses.
local store = require("tidegate.store")

local var = ngx.var

---@class Ranges the first and last address of each range in turn, sorted and disjoint
---@field v4 string[]?
---@field v6 string[]?

local MAPPED = ("\0"):rep(10) .. "\255\255"

local addresses = {}

---@type fun(id: string): Ranges?
local lists = store.kind("ranges/", function(ranges)
  for _, list in pairs(ranges) do
    for i = 1, #list do
      list[i] = ngx.decode_base64(list[i])
    end
  end
  return ranges
end)

---@param id string
---@return boolean? nil if there is no such list
function addresses.has_client(id)
  local ranges = lists(id)
  if not ranges then
    return nil
  end
  local address = var.binary_remote_addr
  if #address == 16 and address:sub(1, 12) == MAPPED then
    address = address:sub(13)
  end
  local list = #address == 4 and ranges.v4 or #address == 16 and ranges.v6
  local low, high = 1, list and #list / 2 or 0
  while low <= high do
    local middle = math.floor((low + high) / 2)
    if address < list[2 * middle - 1] then
      high = middle - 1
    elseif address > list[2 * middle] then
      low = middle + 1
    else
      return true
    end
  end
  return false
end

---@param rule Rule
---@return integer? verdict 403, ngx.OK for a client on the allow list, or nil if the lists say nothing of it
function addresses.verdict(rule)
  if rule.deny and addresses.has_client(rule.deny) ~= false then
    return 403
  end
  if rule.allow then
    return addresses.has_client(rule.allow) and ngx.OK or 403
  end
end

return addresses
