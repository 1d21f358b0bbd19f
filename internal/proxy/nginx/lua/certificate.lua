-- Chooses the certificate for a handshake.
local ffi = require("ffi")
local lrucache = require("resty.lrucache")
local ssl = require("ngx.ssl")
local fleet = require("tidegate.fleet")
local hosts = require("tidegate.hosts")
local native = require("tidegate.native")
local store = require("tidegate.store")

ffi.cdef([[
  void *OPENSSL_sk_value(const void *stack, int index);
  int X509_check_host(void *certificate, const char *name, size_t length, unsigned int flags, char **matched);
  int EVP_PKEY_get_base_id(const void *key);
]])

local C = ffi.C

-- The flags of X509_check_host for a certificate that spells the name out, and then for one with a wildcard.
local COVERINGS = { 0x2, 0x4 }

---@alias Pair {chain: ffi.cdata*, key: ffi.cdata*}

-- A parsed pair takes about 8 KiB, and parsing it about as long as a handshake.
local parsed = assert(lrucache.new(1000))

---@param name string?
---@return Pair?
local function load(name)
  local id = name and store.pointer("certificate/" .. name)
  if not id then
    return nil
  end
  local pair = parsed:get(id)
  if pair then
    return pair
  end
  local record = store.decode(id)
  if not record then
    return store.pointer("certificate/" .. name) ~= id and load(name) or nil
  end
  pair = { chain = ssl.parse_pem_cert(record.chain), key = ssl.parse_pem_priv_key(record.key) }
  if not (pair.chain and pair.key) then
    ngx.log(ngx.ERR, "OpenSSL cannot read certificate ", name)
    return nil
  end
  parsed:set(id, pair)
  return pair
end

-- Making an RSA key takes a small pod a second or so.
local KEY_TIMEOUT_MS = 10000

---@type Pair?
local built_in_rsa

---The configuration's own certificate is ECDSA, which some clients and some lists of ciphers lack.
local function add_built_in_rsa()
  if not built_in_rsa then
    local socket = ngx.socket.tcp()
    socket:settimeout(KEY_TIMEOUT_MS)
    local pem = socket:connect(fleet.key) and socket:receive("*a") or ""
    socket:close()
    local chain, key = ssl.parse_pem_cert(pem), ssl.parse_pem_priv_key(pem)
    built_in_rsa = chain and key and { chain = chain, key = key } or nil
  end
  if not (built_in_rsa and ssl.set_cert(built_in_rsa.chain) and ssl.set_priv_key(built_in_rsa.key)) then
    ngx.log(ngx.WARN, "the built-in RSA certificate is not available")
  end
end

---OpenSSL holds one certificate for each type of key, and chooses among them by what the client can verify.
---@param tls HostTLS
---@param name string
---@return Pair[] pairs for each type, the first that covers the name most closely
local function covering(tls, name)
  local chosen, has_type = {}, {}
  for _, flags in ipairs(COVERINGS) do
    for i = 0, #tls.others do
      local pair = load(tls.others[i] or tls.certificate)
      local key_type = pair and C.EVP_PKEY_get_base_id(pair.key)
      if pair and not has_type[key_type] and C.X509_check_host(C.OPENSSL_sk_value(pair.chain, 0), name, #name, flags, nil) == 1 then
        chosen[#chosen + 1], has_type[key_type] = pair, true
      end
    end
  end
  return chosen
end

local certificate = {}

function certificate.forget()
  parsed = assert(lrucache.new(1))
end

---@param hosts_table string? that of the listener
---@param asks_all boolean? the listener asks every client for a certificate
---@param depth integer? NGINX does not ask for it, and its chain may be this long
function certificate.choose(hosts_table, asks_all, depth)
  if depth and not ssl.verify_client(nil, depth) then
    return ngx.exit(ngx.ERROR)
  end
  store.refresh()
  local name = (ssl.server_name() or "_"):lower():gsub("%.$", "")
  local host = hosts.find(name, hosts_table)
  local tls = host and hosts.tls(host, name, hosts_table)
  if fleet.rejectUnknownSNI and not tls and (not host or host.name == "_") then
    return ngx.exit(ngx.ERROR)
  end
  if fleet.hasWideClientAuth and not asks_all and host and not host.server then
    native.ask_no_certificate(ssl.get_req_ssl_pointer()) -- NGINX has taken the name for a wildcard's.
  end
  local chosen = tls and tls.others and covering(tls, name) or {}
  chosen[1] = chosen[1] or load(tls and tls.certificate) or load(fleet.defaultCertificate)
  if not chosen[1] then
    return add_built_in_rsa()
  end
  local ok = ssl.clear_certs()
  for _, pair in ipairs(chosen) do
    ok = ok and ssl.set_cert(pair.chain) and ssl.set_priv_key(pair.key)
  end
  if not ok then
    ngx.log(ngx.ERR, "OpenSSL rejects the certificate of ", host and host.name)
    return ngx.exit(ngx.ERROR)
  end
end

return certificate
