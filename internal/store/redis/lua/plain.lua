-- The short way for a request on a plain integer. It returns nil, having changed nothing, where edit must decide.

local function increment(key, window, capacity, cost)
  local count = pcall_redis('INCRBY', key, cost == 1 and '1' or cost)
  if type(count) ~= 'number' then return nil end
  local ttl = window
  if count == cost then expire_in(key, format('%d', ttl)) else ttl = ttl_of(key) end
  if count < cost or count > capacity or ttl <= 0 or ttl > window then
    call('DECRBY', key, cost)
    return nil
  end
  return pack(RESULT, OK, count, count + cost > capacity and ttl or 0, ttl)
end

-- A lone request, as on an idle node, is answered before anything else is defined.
if #KEYS == 1 then
  local _, plain, window, capacity, cost = unpack_at(KIND_HEAD, ARGV[3])
  local result = plain == 1 and increment(KEYS[1], window, capacity, cost)
  if result then return { result } end
end
