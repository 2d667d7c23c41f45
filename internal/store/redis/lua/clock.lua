-- Redis's clock is the only clock. It is read once a call, and only if needed.

local call, pcall_redis = redis.call, redis.pcall
local pack, unpack_at = struct.pack, struct.unpack
local sub, byte, format = string.sub, string.byte, string.format
local floor, min, max = math.floor, math.min, math.max

local time
local function clock()
  if not time then
    local t = call('TIME')
    time = t[1] * 1000 + floor(t[2] / 1000)
  end
  return time
end

local function ttl_of(key) return call('PTTL', key) end

local function expire_in(key, milliseconds) call('PEXPIRE', key, milliseconds) end

-- A full Redis lets a script write once it has tried to delete, even in vain or in a key of another type.
local function claim_room(key) pcall_redis('HDEL', key, '') end
