-- Applies the Edits of a rule and of its backend.
local add_header = require("ngx.resp").add_header
local copies = require("tidegate.copies")
local headers = require("tidegate.headers")
local native = require("tidegate.native")
local paths = require("tidegate.paths")

local ngx, var = ngx, ngx.var

---@alias HeaderEdit {action: "set"|"add"|"remove", name: string, value: string?}

---@class Edits the Go type route.Edits
---@field request HeaderEdit[]?
---@field response HeaderEdit[]?
---@field host string?
---@field path PathEdit?
---@field copies Mirror[]?

local NONE = {}

local edits = {}

---@param edit HeaderEdit
local function edit_header(edit)
  if edit.name:lower() == "host" then -- A request has exactly one.
    return edit.value and headers.set("Host", edit.value)
  elseif edit.action == "add" then
    return headers.add(edit.name, edit.value or "")
  end
  return headers.set(edit.name, edit.action == "set" and edit.value or nil)
end

---@param state State
---@param own Edits
---@param target string? the request's, before any edit
local function edit_request(state, own, target)
  for _, edit in ipairs(own.request or NONE) do
    edit_header(edit)
  end
  if own.host and state.rule.staged then
    headers.set("Host", own.host)
  elseif own.host then
    var.tg_host = own.host
  end
  if own.path then
    local edited = paths.edit(state.rule, own.path, target)
    if not edited then
      return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    native.set_target(edited)
  end
  if own.copies then
    copies.send(state, own.copies)
  end
end

---@param state State
function edits.request(state)
  local first, second = state.rule.edits or NONE, state.target and state.target.edits or NONE
  local target = (first.path or second.path) and paths.target()
  edit_request(state, first, target)
  edit_request(state, second, target)
end

---@param own Edits?
local function edit_response(own)
  for _, edit in ipairs(own and own.response or NONE) do
    if edit.action == "add" then
      add_header(edit.name, edit.value or "")
    else
      ngx.header[edit.name] = edit.action == "set" and edit.value or nil
    end
  end
end

---@param state State
function edits.response(state)
  edit_response(state.rule.edits)
  edit_response(state.target and state.target.edits)
end

return edits
