-- The index of bans: a sorted set of rule keys, scored by when each ban ends.
-- ARGV holds pairs of a key and the time left. It returns the time and the number of running bans.

local index, now = KEYS[1], clock()
local MAX_BANS, SWEEP = 1000000, 200

local function text(n) return string.format('%d', n) end

local longest = 0
for i = 1, #ARGV, 2 do
  local left = tonumber(ARGV[i + 1])
  if left > 0 then call('ZADD', index, text(now + left), ARGV[i]) else call('ZREM', index, ARGV[i]) end
  longest = max(longest, left)
end

local running = call('ZCOUNT', index, '(' .. text(now), '+inf')
if longest > 0 then
  if ttl_of(index) < longest then expire_in(index, text(longest)) end
  local surplus = min(SWEEP, call('ZCOUNT', index, '-inf', text(now)) + max(0, running - MAX_BANS))
  if surplus > 0 then call('ZREMRANGEBYRANK', index, 0, surplus - 1) end
end
return { text(now), text(running) }
