-- Random hexadecimal text. OpenSSL takes about a microsecond for each call, whatever the length, so this asks for
-- many requests' worth at once: an id then takes a tenth of the time of $request_id (make bench RUN=FFI).
-- The pool is filled only in workers, each of which has its own generator.
local ffi = require("ffi")

ffi.cdef([[
  int RAND_bytes(void *buffer, int length);
  unsigned char *ngx_hex_dump(unsigned char *to, const unsigned char *from, size_t length);
]])

local POOL_BYTES = 2048

local bytes, digits = ffi.new("unsigned char[?]", POOL_BYTES), ffi.new("unsigned char[?]", 2 * POOL_BYTES)
local used = 2 * POOL_BYTES

local random = {}

---@param length integer
---@return ffi.cdata* digits valid until the next call
function random.digits(length)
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
  return ffi.string(random.digits(length), length)
end

return random
