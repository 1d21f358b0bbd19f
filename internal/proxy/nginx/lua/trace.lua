--- Passes W3C trace context on, and notes the requests that are sampled. NGINX logs that note when the request ends,
--- and the agent exports it as a span.
local cjson = require("cjson")
local random = require("tidegate.random")
local template = require("tidegate.template")

local ngx = ngx

local M = {}

local TRACEPARENT = [[^(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$]]

-- Clients choose most values, and the agent's queue holds thousands of spans.
local MAX_VALUE = 256
-- What W3C asks every system to carry.
local MAX_STATE = 512

---@return string? trace, string? parent, boolean? sampled
local function incoming()
  local header = ngx.var.http_traceparent
  local parts = header and ngx.re.match(header, TRACEPARENT, "jo")
  -- Only later versions may have further fields.
  if not parts or (parts[1] == "00" and parts[5]) then
    return nil
  end
  return parts[2], parts[3], tonumber(parts[4], 16) % 2 == 1
end

---@param value string?
---@return string?
local function clipped(value)
  if value and value ~= "" then
    return value:sub(1, MAX_VALUE)
  end
end

--- A route's regex or gRPC method is more than its `path`.
---@param rule Rule
---@return string
local function route_of(rule)
  return rule.source and rule.source.kind and rule.label or rule.path
end

--- The names are OpenTelemetry's for an HTTP server. The query is left out, since it often holds secrets.
---@return table<string, string>
local function tags(state, rule, tracing)
  local var = ngx.var
  local source, target = rule.source or {}, rule.target or {}
  local all = {
    ["http.request.method"] = clipped(var.request_method),
    ["http.route"] = clipped(route_of(rule)),
    ["url.scheme"] = var.scheme,
    ["url.path"] = clipped(var.request_uri:match("^[^?]*")),
    ["server.address"] = clipped(var.host),
    ["client.address"] = var.remote_addr,
    ["network.protocol.version"] = (var.server_protocol or ""):match("%d.*"),
    ["user_agent.original"] = clipped(var.http_user_agent),
    ["k8s.namespace.name"] = source.namespace,
    ["k8s.ingress.name"] = not source.kind and source.name or nil,
    ["tidegate.route.kind"] = source.kind,
    ["tidegate.route.name"] = source.kind and source.name,
    ["k8s.service.name"] = target.service,
  }
  for name, value in pairs(tracing.tags or {}) do
    all[name] = clipped(template.expand(value, state))
  end
  return all
end

--- Begins the span of a request whose rule is traced.
---@param state table what templates are expanded with
---@param rule table a route.Rule that has a trace
---@param tracing table? the fleet's route.Tracing
function M.start(state, rule, tracing)
  tracing = tracing or {}
  local trace, parent, sampled
  if not rule.trace.ignoreIncoming then
    trace, parent, sampled = incoming()
  end
  if trace and not tracing.endpoint then
    return -- The backend's parent must not be a span that nobody will receive.
  end

  if not (trace and tracing.parentBased) then
    sampled = tonumber(random.text(8), 16) < (tracing.ratio or 0) * 2 ^ 32
  end
  if not trace then
    trace = random.text(32)
    ngx.req.clear_header("tracestate")
  end
  local id = random.text(16)
  ngx.req.set_header("traceparent", "00-" .. trace .. "-" .. id .. (sampled and "-01" or "-00"))
  if not (sampled and tracing.endpoint) then
    return
  end

  local operation, vendors = rule.trace.operation, ngx.var.http_tracestate
  ngx.var.tg_span = cjson.encode({
    trace = trace,
    id = id,
    parent = parent,
    state = vendors and #vendors <= MAX_STATE and vendors or nil,
    name = clipped(operation and template.expand(operation, state)) or clipped(ngx.req.get_method() .. " " .. route_of(rule)),
    tags = tags(state, rule, tracing),
  })
end

return M
