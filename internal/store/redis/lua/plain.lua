-- The fast path for an event on a plain integer. It returns nil, having changed nothing, where edit in stored.lua must decide.

local function increment(key, most, window, capacity, cost)
  local count = pcall_redis('INCRBY', key, cost == 1 and '1' or cost)
  if type(count) ~= 'number' then return nil end
  local ttl = window
  if count == cost then expire_in(key, format('%d', ttl)) else ttl = ttl_of(key) end
  if count < cost or count > most or ttl <= 0 or ttl > window then
    call('DECRBY', key, cost)
    return nil
  end
  return pack(RESULT, OK, count, count + cost > capacity and ttl or 0, ttl)
end

local keys, args = KEYS, ARGV
local which, total, before_keys = args[1], #args[1] / 2, 0
if #keys == 0 then keys, before_keys = args, #args - total end
local results = {}

-- Defining the rest of the script takes as long as a few ops. So plain ops are run first, for as long as they lead the batch.
local function run_plain()
  local last_kind, _, most, window, capacity, cost
  for n = 1, total do
    local high, low = byte(which, 2 * n - 1, 2 * n)
    local kind = 3 + 256 * high + low
    if kind ~= last_kind then
      last_kind = kind
      _, most, window, capacity, cost = unpack_at(KIND_HEAD, args[kind])
    end
    results[n] = most > 0 and increment(keys[before_keys + n], most, window, capacity, cost) or nil
    if not results[n] then return end
  end
end

local plain_ran, plain_cause = pcall(run_plain)
if results[total] then return { table.concat(results) } end

-- For the files that follow, by store.Form: whether its window slides, and the bytes of one event in it.
local SLIDES = { false, true, false, false, true }
local MARK_SIZE = { 0, 6, 0, 14, 14 }
