-- Hashes a password as NGINX's auth_basic does, and so for every kind of hash. It runs in a thread, in a Lua state of its own.
local ffi = require("ffi")

-- native.lua, in the worker's own state, has checked NGINX's version.
ffi.cdef([[
  struct tg_cycle_start { void *confs, *pool, *log; };
  struct tg_cycle_start *tg_cycle asm("ngx_cycle");
  void *ngx_create_pool(size_t bytes, void *log);
  void ngx_destroy_pool(void *pool);
  intptr_t ngx_crypt(void *pool, const char *password, const char *salt, char **hash);
  int tg_clock(int clock, int64_t time[2]) asm("clock_gettime");
]])

local C = ffi.C

local CLOCK_THREAD_CPUTIME_ID = 3
local POOL_BYTES = 1024

local time, result = ffi.new("int64_t[2]"), ffi.new("char *[1]")

local crypt = {}

---@return number
local function cpu_seconds()
  C.tg_clock(CLOCK_THREAD_CPUTIME_ID, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

---@param password string
---@param hash string
---@return boolean matches
---@return number seconds of CPU time
function crypt.matches(password, hash)
  local began, pool = cpu_seconds(), C.ngx_create_pool(POOL_BYTES, C.tg_cycle.log)
  assert(pool ~= nil, "no memory")
  local matches = C.ngx_crypt(pool, password, hash, result) == 0 and ffi.string(result[0]) == hash
  C.ngx_destroy_pool(pool)
  return matches, cpu_seconds() - began
end

return crypt
