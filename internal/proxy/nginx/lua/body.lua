-- Reads a request's body ahead, so that it can be sent more than once.
local native = require("tidegate.native")

local ngx = ngx

-- A gRPC call of one message looks like the beginning of a stream, but for its end following at once.
local PAUSES = { 0.001, 0.001, 0.002, 0.006 }

---@class State
---@field whole boolean? its body has been read; false for a stream

local body = {}

---@return boolean
local function ends_soon()
  local stream = native.request().stream
  if stream == nil then
    return false
  end
  for _, pause in ipairs(PAUSES) do
    if stream.in_closed == 0 then
      ngx.sleep(pause)
    end
  end
  return stream.in_closed == 1
end

---@param state State
---@param even_stream boolean?
---@return boolean whole false for a stream, whose client may be waiting for the backend, and for a body over the rule's readAhead
function body.read(state, even_stream)
  if state.whole == nil then
    local most = state.rule.readAhead
    state.whole = even_stream or not most or native.request().content_length <= most and (not state.streams or ends_soon())
    if state.whole then
      ngx.req.read_body()
    end
  end
  return state.whole
end

---Gives a message the body that has been read. An open file outlasts the request.
---@param message Message
---@return boolean ok
function body.attach(message)
  local path = ngx.req.get_body_file()
  if not path then
    message.data = ngx.req.get_body_data() or ""
    message.length = #message.data
    return true
  end
  message.file = io.open(path, "rb")
  message.length = message.file and message.file:seek("end")
  return message.file ~= nil
end

return body
