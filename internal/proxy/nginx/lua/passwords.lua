-- Basic auth for the users whose hashes are slow. NGINX would hash for each request, in its event loop.
--
-- In NGINX's file such a user has a hash that nothing matches; see users.go. So NGINX still rejects all that is not verified here.
local ffi = require("ffi")
local lrucache = require("resty.lrucache")
local allowance = require("tidegate.allowance")
local hashing = require("tidegate.hashing")
local native = require("tidegate.native")
local random = require("tidegate.random")

ffi.cdef("struct tg_module ngx_http_auth_basic_module;")

local ngx, var = ngx, ngx.var

-- One proof for each stored hash, so that no number of passwords can push another user's out.
local verified = ngx.shared.tg_passwords
local clients, orders = ngx.shared.tg_rates, ngx.shared.tg_orders

-- Each use renews a proof, since one that ran out during a flood would lock its user out.
local UNUSED_SECONDS = 900
local WRONG_PROOFS, WRONG_SECONDS = 1024, 300
local MAPPED = ("\0"):rep(10) .. "\255\255"
local Realm = ffi.typeof("struct tg_text **")

---Each file's slow hashes by user, for as long as some rule holds them. A file's name follows from its content.
---@type table<string, table<string, string>>
local files = setmetatable({}, { __mode = "v" })
local secret, wrong

local passwords = {}

---@param path string
---@return table<string, string>? hashes nil if NGINX will not find the file either
local function hashes_in(path)
  local hashes = files[path]
  local file = not hashes and io.open(path, "rb")
  if file then
    hashes = {}
    for user, hash in file:read("*a"):gmatch("([^:\n]+):[^:\n]*:?([^\n]*)") do
      hashes[user] = hash ~= "" and hash or nil
    end
    file:close()
    files[path] = hashes
  end
  return hashes
end

---A snippet can turn basic auth off, for some methods or for all. Under `satisfy any`, a password must then admit nobody.
---@return boolean
local function is_asked_for()
  local realm = ffi.cast(Realm, native.request().location[ffi.C.ngx_http_auth_basic_module.slot])[0]
  return realm ~= nil and ffi.string(realm.data, realm.length) == "$tg_realm"
end

---@return string? user
---@return string? password
local function credentials()
  local encoded = (var.http_authorization or ""):match("^[Bb][Aa][Ss][Ii][Cc] +(.+)")
  return (encoded and ngx.decode_base64(encoded) or ""):match("^([^:]+):(.*)")
end

---@param hash string
---@param password string
---@return string proof of no use without the secret, which is random and never leaves NGINX's memory
local function proof_of(hash, password)
  if not secret then
    orders:add("password secret", random.text(64))
    secret, wrong = assert(orders:get("password secret")), lrucache.new(WRONG_PROOFS)
  end
  return ngx.hmac_sha1(secret, hash .. ":" .. password)
end

---@return string client its address, or for IPv6 the /64, all of which one machine may have
local function client_of()
  local address = var.binary_remote_addr
  return #address == 16 and address:sub(1, 12) ~= MAPPED and address:sub(1, 8) or address
end

---@param attempt Attempt
---@param matches boolean
---@return boolean wasted
local function note(attempt, matches)
  if not matches then
    wrong:set(attempt.proof, true, WRONG_SECONDS)
    return true
  end
  local slot = ngx.md5_bin(attempt.hash)
  local before = verified:get(slot)
  verified:set(slot, attempt.proof, UNUSED_SECONDS)
  -- bcrypt reads only 72 bytes, so one user can have ever-new right passwords.
  return before ~= nil and before ~= attempt.proof
end

---@param rule Rule
---@return integer? verdict ngx.OK, 503 if there is no allowance left, or nil to leave it to NGINX
function passwords.verdict(rule)
  local policy = rule.basicAuth
  policy.hashes = policy.hashes or hashes_in(policy.file)
  if not policy.hashes or not next(policy.hashes) then
    return nil
  end
  local user, password = credentials()
  local hash = user and policy.hashes[user]
  if not hash or not is_asked_for() then
    return nil
  end

  local proof, slot, client = proof_of(hash, password), ngx.md5_bin(hash), client_of()
  local mark = "p" .. proof .. client
  local matches = verified:get(slot) == proof
  if not matches or not clients:expire(mark, UNUSED_SECONDS) then
    if wrong:get(proof) then
      return nil
    end
    local source = rule.source or {}
    local accounts = allowance.accounts({ source.namespace or "", source.name or "", client, user })
    -- A client that is guessing gets no use of a proof that it has never given. It could test guesses as fast as they are refused.
    if not matches or allowance.is_suspect(accounts[#accounts]) then
      matches = hashing.check({ proof = proof, password = password, hash = hash, accounts = accounts, note = note })
    end
    if not matches then
      return matches == nil and ngx.HTTP_SERVICE_UNAVAILABLE or nil
    end
    clients:set(mark, true, UNUSED_SECONDS)
  end
  verified:expire(slot, UNUSED_SECONDS)
  return ngx.OK
end

return passwords
