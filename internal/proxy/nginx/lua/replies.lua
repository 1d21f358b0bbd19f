-- Reads an HTTP/1.1 response from a socket. A tenant's server writes it, so its size and its time are bounded.
local MAX_BYTES, MAX_HEADERS, READ_BYTES = 256 * 1024, 200, 16 * 1024
local FIELD = "^([%w!#$%%&'*+.^_`|~-]+):[ \t]*(.*)$"

---@class Reply
---@field status integer
---@field headers table<string, {name: string, [integer]: string}> the values of each, by its name in lower case
---@field body string
---@field keeps boolean the connection can take another request

---@class Source
---@field socket table
---@field ends number the time by which all has to be read
---@field text string
---@field at integer
---@field count integer of the bytes so far

local replies = {}

---@param source Source
---@param may_end boolean?
---@return boolean got false at the end of the connection
local function more(source, may_end)
  local data, err = source.socket:receiveany(READ_BYTES)
  if not data then
    return not (may_end and err == "closed") and error(err, 0)
  end
  source.text, source.at, source.count = source.text:sub(source.at) .. data, 1, source.count + #data
  return source.count <= MAX_BYTES and ngx.now() <= source.ends or error("the response is over 256 KiB, or too slow", 0)
end

---@param source Source
---@param length integer
---@return string
local function take(source, length)
  while #source.text - source.at + 1 < length do
    more(source)
  end
  source.at = source.at + length
  return source.text:sub(source.at - length, source.at - 1)
end

---@param source Source
---@return string
local function line(source)
  local stop = source.text:find("\r\n", source.at, true)
  while not stop do
    more(source)
    stop = source.text:find("\r\n", source.at, true)
  end
  return take(source, stop + 2 - source.at):sub(1, -3)
end

---@generic T
---@param value T?
---@return T
local function valid(value)
  return value or error("the response is not valid HTTP/1.1", 0)
end

---@param source Source
---@return table headers
local function fields(source)
  local headers = {}
  for _ = 0, MAX_HEADERS do
    local text = line(source)
    if text == "" then
      return headers
    end
    local name, value = text:match(FIELD)
    valid(name and not value:find("[%z\r\n]"))
    headers[name:lower()] = headers[name:lower()] or { name = name }
    table.insert(headers[name:lower()], value:match("^.*[^ \t]") or "")
  end
  return valid(nil)
end

---@param source Source
---@return string
local function chunks(source)
  local parts = {}
  while true do
    local size = tonumber(valid(line(source):match("^%x%x?%x?%x?%x?%x?%x?%x?")), 16)
    if size == 0 then
      fields(source)
      return table.concat(parts)
    end
    parts[#parts + 1] = take(source, size)
    valid(line(source) == "")
  end
end

---Raises an error if there is no valid response.
---@param source Source
---@param method string the request's
---@return Reply
function replies.read(source, method)
  local status, headers, is_current
  repeat
    local first = line(source)
    status, is_current = tonumber(valid(first:match("^HTTP/1%.[01] ([1-9]%d%d)%f[ %z]"))), first:sub(8, 8) == "1"
    headers = fields(source)
  until status >= 200
  local reply, length = { status = status, headers = headers, body = "" }, headers["content-length"]
  reply.keeps = is_current and not table.concat(headers.connection or {}):lower():find("close", 1, true)
  if method ~= "HEAD" and status ~= 204 and status ~= 304 then
    if headers["transfer-encoding"] then
      reply.body = chunks(source)
    elseif length then
      reply.body = take(source, tonumber(valid(#length == 1 and length[1]:match("^%d+$"))))
    else
      repeat until not more(source, true)
      reply.body, reply.keeps = source.text:sub(source.at), false
    end
  end
  reply.keeps = reply.keeps and source.at > #source.text
  return reply
end

return replies
