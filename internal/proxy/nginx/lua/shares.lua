-- Divides something among namespaces, then among a namespace's rules, then among a rule's clients. Whoever holds less than an
-- equal share keeps that, and the others divide the rest equally.
local shares = {}

---@class Share
---@field held number
---@field parent Share?
---@field parts table<string|integer, Share>?
---@field level number? the most that one of its parts may hold

---@return Share
function shares.new()
  return { held = 0 }
end

---@param share Share
---@param key string|integer
---@return Share
function shares.part(share, key)
  share.parts = share.parts or {}
  local part = share.parts[key] or { held = 0, parent = share }
  share.parts[key] = part
  return part
end

---@param share Share?
---@param amount number negative to give some back
function shares.take(share, amount)
  while share do
    share.held, share = share.held + amount, share.parent
  end
end

---Of 100, holders of 10, 60 and 70 may have 45 each: 10 + 45 + 45.
---@param share Share
---@param capacity number
function shares.divide(share, capacity)
  local amounts = {}
  for _, part in pairs(share.parts or {}) do
    amounts[#amounts + 1] = part.held
  end
  table.sort(amounts)
  share.level = capacity
  for i, amount in ipairs(amounts) do
    share.level = capacity / (#amounts - i + 1)
    if amount > share.level then
      break
    end
    capacity = capacity - amount
  end
  for _, part in pairs(share.parts or {}) do
    if part.parts then
      shares.divide(part, share.level)
    end
  end
end

return shares
