-- A request's headers by their exact names, as the client sent them and as a backend gets them. NGINX's variables take "a_b" for "a-b".
local ffi = require("ffi")
local native = require("tidegate.native")

local ngx, var = ngx, ngx.var

---@alias OwnHeaders table<string, {name: string, [integer]: string}> the variables of each, by its name in lower case

local headers = {}

---These belong to one connection, or frame one message.
headers.OF_THE_HOP = {
  connection = true, ["keep-alive"] = true, ["proxy-connection"] = true, te = true, trailer = true, upgrade = true, expect = true,
  ["transfer-encoding"] = true, ["content-length"] = true, ["http2-settings"] = true,
}

---@param lower string
---@param first string?
---@param second string
---@param comma string
---@return string
local function joined(lower, first, second, comma)
  return first and first .. (lower == "cookie" and "; " or comma) .. second or second
end

---@param lower string a name in lower case
---@param comma string? goes between the values of a header that is repeated
---@return string?
function headers.received(lower, comma)
  local part, value = native.request().headers, nil
  while part ~= nil do
    for i = 0, part.count - 1 do
      local header = part.items[i]
      if header.name.length == #lower and ffi.string(header.lower, #lower) == lower then
        value = joined(lower, value, native.text(header.value), comma or ", ")
      end
    end
    part = part.next
  end
  return value
end

---@type table<string, OwnHeaders>
local lists = {}

---@return OwnHeaders own those that a staged profile writes itself; see conf/staged.go
local function own()
  local text = var.tg_sent or ""
  if not lists[text] then
    local list = {}
    for name, variable in text:gmatch("(%S+) (tg_sent_%x+)") do
      list[name:lower()] = list[name:lower()] or { name = name }
      table.insert(list[name:lower()], variable)
    end
    lists[text] = list
  end
  return lists[text]
end

---@param name string
---@return string? value that the backend would get now
function headers.get(name)
  local lower, value = name:lower(), nil
  local variables = own()[lower]
  if not variables then
    return headers.received(lower, ",")
  end
  for _, variable in ipairs(variables) do
    local part = var[variable]
    value = part and part ~= "" and joined(lower, value, part, ",") or value
  end
  return value
end

---@param name string
---@param value string? nil removes the header
function headers.set(name, value)
  local variables = own()[name:lower()]
  if not variables then
    return ngx.req.set_header(name, value)
  end
  for i, variable in ipairs(variables) do
    var[variable] = i == 1 and value or ""
  end
end

---@param name string
---@param value string
function headers.add(name, value)
  return headers.set(name, joined(name:lower(), headers.get(name), value, ","))
end

---@return string lines all that the backend would get now, but for those of the hop
function headers.lines()
  local written, part, lines = own(), native.request().headers, {}
  for _, header in pairs(written) do
    local value = headers.get(header.name)
    lines[#lines + 1] = value and header.name .. ": " .. value .. "\r\n"
  end
  while part ~= nil do
    for i = 0, part.count - 1 do
      local name, value = native.text(part.items[i].name), native.text(part.items[i].value)
      local lower = name:lower()
      if not (written[lower] or headers.OF_THE_HOP[lower]) or lower == "te" and value == "trailers" then -- gRPC needs that.
        lines[#lines + 1] = name .. ": " .. value .. "\r\n"
      end
    end
    part = part.next
  end
  return table.concat(lines)
end

return headers
