-- An index: a sorted set of texts, such as the keys of bans, scored by when each ends.
-- ARGV holds its size, and pairs of a text and the time left. It returns the time and how many have not ended.

local index, now = KEYS[1], clock()
local size, SWEEP = tonumber(ARGV[1]), 200

local function text(n) return string.format('%d', n) end

local longest = 0
for i = 2, #ARGV, 2 do
  local left = tonumber(ARGV[i + 1])
  if left > 0 then call('ZADD', index, text(now + left), ARGV[i]) else call('ZREM', index, ARGV[i]) end
  longest = max(longest, left)
end

local running = call('ZCOUNT', index, '(' .. text(now), '+inf')
if longest > 0 then
  if ttl_of(index) < longest then expire_in(index, text(longest)) end
  local surplus = min(SWEEP, call('ZCOUNT', index, '-inf', text(now)) + max(0, running - size))
  if surplus > 0 then call('ZREMRANGEBYRANK', index, 0, surplus - 1) end
end
return { text(now), text(running) }
