-- Screens a request before anything acts on it: what it says of its host, and what only a proxy may say.
local ffi = require("ffi")
local fleet = require("tidegate.fleet")
local grpc = require("tidegate.grpc")
local hosts = require("tidegate.hosts")
local native = require("tidegate.native")
local store = require("tidegate.store")

local ngx, var = ngx, ngx.var
local byte, find, sub = string.byte, string.find, string.sub

local F, S, X = byte("fsx", 1, 3)

-- NGINX's own status, which it sends as 400.
local NO_CERTIFICATE = 496
-- Removing a header takes a look at all the others.
local MAX_FORGED = 100
-- Clients choose the names, so only this many are remembered.
local MAX_KNOWN = 1000

---@alias HeaderKind "plain"|"upgrade"|"signature"|"forged"|"original"

-- NGINX's configuration sets these again for every request that it passes on; see conf/headers.go.
local OVERWRITTEN = { ["for"] = true, host = true, port = true, proto = true, scheme = true }
-- A request to an auth service tells of the original one in these.
local ORIGINAL = {
  ["x-original-url"] = true, ["x-original-uri"] = true, ["x-original-method"] = true,
  ["x-forwarded-method"] = true, ["x-forwarded-uri"] = true,
}
-- What backends are told depends on these. NGINX's variables take an underscore for a hyphen.
local PASSED_ON = {}
for _, name in ipairs({ "x%srequest%sid", "x%sforwarded%sfor", "x%sforwarded%shost" }) do
  for first, second in ("-- -_ _- __"):gmatch("(%S)(%S)") do
    PASSED_ON[name:format(first, second)] = true
  end
end
local OWN = { upgrade = "upgrade", ["x-tidegate-signature"] = "signature" }

---@type table<string, HeaderKind>
local kinds, known = {}, 0

local arrival = {}

---@param written string in lower case
---@return HeaderKind
local function classify(written)
  local name = written:gsub("[_.]", "-") -- CGI and PHP take these for the same.
  local forwarded, kind = name:match("^x%-forwarded%-(.*)"), OWN[written]
  if ORIGINAL[name] then
    kind = name == written and "original" or "forged"
  elseif forwarded and not (OVERWRITTEN[forwarded] and name == written) or find(name, "^ssl%-client%-")
    or name == "forwarded" or name == "x-forwarded" or name == "x-rewrite-url" or name == "x-original-host"
    or name ~= written and (name == "x-real-ip" or name == "x-scheme") then
    kind = "forged"
  end
  if known == MAX_KNOWN then
    kinds, known = {}, 0
  end
  kinds[written], known = kind or "plain", known + 1
  return kinds[written]
end

---NGINX rules by the request line's host, or by Host up to a colon, and backends get Host as it is.
---@param header string
---@param name string
---@return boolean
local function names_host(header, name)
  local rest = sub(header, #name + 1)
  if byte(rest) == byte(".") then
    rest = sub(rest, 2)
  end
  return sub(header, 1, #name):lower() == name and (rest == "" or ngx.re.find(rest, [[^:\d*\z]], "jo") ~= nil)
end

---@param name string
---@return string
local function sign(name)
  return ngx.encode_base64(ngx.hmac_sha1(fleet.authKey, name))
end

---An auth service may stand behind the fleet itself, where our request arrives as any client's does.
---@param name string the host of its URL
---@param state State that of the request that it is asked about
---@return string signature empty for a service elsewhere
function arrival.signature_for(name, state)
  local host = hosts.find(name, state.table)
  return host and (host.name ~= "_" or host == state.host) and sign(name) or ""
end

---@param suspects string[] the headers that are not plain
---@param name string
---@return integer? status
local function clear(suspects, name)
  if #suspects > MAX_FORGED then
    return ngx.HTTP_BAD_REQUEST
  end
  local trusted = fleet.hasTrustedPeers and var.tg_trusted == "1"
  local signature = var.http_x_tidegate_signature
  local ours = signature and signature == sign(name)
  for _, header in ipairs(suspects) do
    local kind = kinds[header] or classify(header)
    if kind == "upgrade" then
      -- After an upgrade to HTTP/2 the client could ask the backend for any path.
      ngx.req.clear_header("HTTP2-Settings")
      ngx.req.clear_header(header)
    elseif kind == "signature" or not trusted and not (ours and kind == "original") then
      ngx.req.clear_header(header)
    end
  end
end

---Has the client repeat its request, which then reaches a newer worker.
---@return integer status
function arrival.ask_again()
  ngx.header.location = var.pass_access_scheme .. "://" .. var.best_http_host .. var.request_uri
  return ngx.HTTP_TEMPORARY_REDIRECT
end

---@param generation integer the workers up to this one lack a guard of any host
function arrival.outdate(generation)
  ngx.shared.tg_orders:set("outdated", generation)
end

---Looks at NGINX's own list. ngx.req.get_headers would make a table and two strings for each header (make bench RUN=FFI).
---@param part ffi.cdata*
---@param suspects string[]?
---@param told boolean
---@return string[]? suspects
---@return boolean told whether one of them is in PASSED_ON
local function find_suspects(part, suspects, told)
  for i = 0, part.count - 1 do
    local lower = part.items[i].lower
    if lower[0] == X or lower[0] == F or lower[0] == S and lower[1] == S then -- `classify` knows of no other, but for Upgrade.
      local header = ffi.string(lower, part.items[i].name.length)
      told = told or PASSED_ON[header] == true
      if (kinds[header] or classify(header)) ~= "plain" then
        suspects = suspects or {}
        suspects[#suspects + 1] = header
      end
    end
  end
  if part.next == nil then
    return suspects, told
  end
  return find_suspects(part.next, suspects, told)
end

---@param header ffi.cdata* the first Upgrade header
---@return boolean
local function asks_for_http2(header)
  while header ~= nil do
    local protocols = "," .. native.text(header.value):lower()
    if find(protocols, "[,%s]h2") or find(protocols, "http/2", 1, true) then
      return true
    end
    header = header.next
  end
  return false
end

---@param r ffi.cdata*
---@param name string the request's $host
---@param host Host?
---@return integer? status if the request goes no further
---@return boolean? bare it is one for the locations of conf/bare.go
function arrival.screen(r, name, host)
  if r.internal == 1 then
    return nil
  end
  if fleet.draining then
    native.end_connection()
  end
  local sent = r.host_header
  local is_same = sent == nil or sent.value.data == r.host.data and sent.value.length == r.host.length
  if not is_same and not names_host(native.text(sent.value), name) then
    return ngx.HTTP_BAD_REQUEST
  end
  local suspects, told = find_suspects(r.headers, nil, false)
  if r.upgrade_header ~= nil and asks_for_http2(r.upgrade_header) then
    suspects = suspects or {}
    suspects[#suspects + 1] = "upgrade"
  end
  if fleet.draining and (host and host.outdated or (ngx.shared.tg_orders:get("outdated") or 0) >= fleet.generation) then
    return arrival.ask_again()
  end
  return suspects and clear(suspects, name), not told and sent ~= nil and r.upgrade_header == nil
end

---The header filter of the responses that NGINX gives before any Lua has run, such as that to a blocked client.
function arrival.leave()
  if fleet.draining and not ngx.is_subrequest then
    native.end_connection()
  end
  return grpc.translate()
end

---Ends the whole connection with no response. On HTTP/2 `return 444` only resets the stream, with an error after which Go's
---client sends its request again and again.
function arrival.hang_up()
  native.shut_down(native.request().connection)
  return ngx.exit(ngx.HTTP_CLOSE)
end

---The first phase of a server whose snippets act before the router.
---@param hosts_table string?
function arrival.screen_first(hosts_table)
  store.refresh()
  local status = arrival.screen(native.request(), var.host, hosts.find(var.host, hosts_table))
  if status then
    return ngx.exit(status)
  end
end

---The first phase of a wildcard's server, to which NGINX also gives the requests of narrower hosts.
---@param hosts_table string?
---@param needs_certificate boolean
---@param shared integer where the shared server stands
---@param shared_screens boolean its router leaves the screening to this phase
function arrival.enter_wide(hosts_table, needs_certificate, shared, shared_screens)
  store.refresh()
  local host = hosts.find(var.host, hosts_table)
  local is_own = not host or host.server
  if not is_own then
    native.move_to_server(shared)
  end
  local status = (is_own or shared_screens) and arrival.screen(native.request(), var.host, host)
  if not status and is_own and needs_certificate and var.https == "on" and var.ssl_client_verify ~= "SUCCESS" then
    status = not ngx.req.is_internal() and NO_CERTIFICATE
  end
  if status then
    return ngx.exit(status)
  end
end

return arrival
