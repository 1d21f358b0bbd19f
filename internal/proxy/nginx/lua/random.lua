-- Random hexadecimal text. OpenSSL takes about a microsecond for each call, whatever the length, so this asks for
-- many requests' worth at once: an id then takes a tenth of the time of $request_id (make bench RUN=FFI).
-- The pool is filled only in workers, each of which has its own generator.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request

ffi.cdef([[
  int RAND_bytes(void *buffer, int length);
  unsigned char *ngx_hex_dump(unsigned char *to, const unsigned char *from, size_t length);
]])

local POOL_BYTES = 2048
-- Room for a variable's name in lower case, or for an error.
local SCRATCH_BYTES = 256

local bytes, digits = ffi.new("unsigned char[?]", POOL_BYTES), ffi.new("unsigned char[?]", 2 * POOL_BYTES)
local used = 2 * POOL_BYTES

local random = {}

---@param length integer
---@return ffi.cdata* digits
local function take(length)
  if used + length > 2 * POOL_BYTES then
    assert(ffi.C.RAND_bytes(bytes, POOL_BYTES) == 1)
    ffi.C.ngx_hex_dump(digits, bytes, POOL_BYTES)
    used = 0
  end
  used = used + length
  return digits + used - length
end

---@param length integer
---@return string
function random.text(length)
  return ffi.string(take(length), length)
end

local scratch, scratch_length = ffi.new("unsigned char[?]", SCRATCH_BYTES), ffi.new("size_t[1]")

---Does what `ngx.var[name] = random.text(length)` does, without leaving a string for the collector.
---@param name string
---@param length integer
function random.set_variable(name, length)
  scratch_length[0] = SCRATCH_BYTES
  assert(ffi.C.ngx_http_lua_ffi_var_set(get_request(), name, #name, scratch, take(length), length, scratch, scratch_length) == 0)
end

return random
