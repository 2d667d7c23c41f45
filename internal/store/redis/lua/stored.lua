-- How a counter is stored. docs/storage.md describes the format.

local MAGIC = 177
local HEADER, HEADER_SIZE = '>BBBBI6I6I6I6I6c8H', 44
local CENTURY = 3155760000000

local function blank()
  return {
    form = FIXED, count = 0, at = 0, credit = 0, spelling = NO_SPELLING, marks = '',
    places = '', level = 0, ban_until = 0, shadow = 0, expires = 0, started = 0,
  }
end

local function decode(raw, now)
  if #raw < HEADER_SIZE then return nil end
  local magic, form, level, shadow, count, at, credit, ban_until, expires, spelling, in_flight = unpack_at(HEADER, raw)
  local marks_at = HEADER_SIZE + in_flight * PLACE_SIZE
  if magic ~= MAGIC or form < FIXED or form > SLIDING_DISTINCT or shadow > 1 or (level == 0) ~= (ban_until == 0)
    or max(at, ban_until, expires) > now + CENTURY or #raw ~= marks_at + count * mark_size(form) then
    return nil
  end
  return {
    form = form, count = count, at = at, credit = credit, spelling = spelling, marks = string.sub(raw, marks_at + 1),
    places = string.sub(raw, HEADER_SIZE + 1, marks_at), level = level, ban_until = ban_until, shadow = shadow,
    expires = expires, started = 0,
  }
end

local function encode(c)
  if c.form == FIXED and c.level == 0 and c.places == '' and c.spelling == NO_SPELLING then
    return string.format('%d', c.count)
  end
  return pack(HEADER, MAGIC, c.form, c.level, c.shadow, c.count, c.at, c.credit, c.ban_until, c.expires, c.spelling,
    #c.places / PLACE_SIZE) .. c.places .. c.marks
end

-- load returns the key's counter, what was stored, and whether that needs repair.
local function load(key, op, now)
  local raw = pcall_redis('GET', key)
  if not raw then return blank(), nil, false end
  if type(raw) == 'table' then
    if not string.find(raw.err, 'WRONGTYPE', 1, true) then error(raw) end
    return blank(), '', true
  end
  local c = decode(raw, now)
  if c then return c, raw, false end
  c = blank()
  if #raw > 12 or not string.find(raw, '^%d+$') then return c, raw, true end
  local ttl = ttl_of(key)
  c.count, c.at = tonumber(raw), now + (ttl < 0 and op.window or ttl)
  c.expires = c.at
  return c, raw, ttl < 0
end

-- edit applies one op to the stored counter. It writes only what changed, so that bans still hold when Redis is full.
local function edit(key, op, verb)
  local now = clock()
  local c, raw, broken = load(key, op, now)
  local expired_at = c.expires
  local result = apply(c, op, verb, now, broken and REPAIRED or 0)
  if verb == LOOK then return result end
  if c.expires <= now then
    if raw then call('DEL', key) end
    return result
  end
  local value = encode(c)
  if broken or value ~= raw or c.expires ~= expired_at or ttl_of(key) < 0 then
    call('SET', key, value, 'PXAT', string.format('%d', c.expires))
  end
  return result
end

-- increment is the short way for a request on a plain integer. It returns nil where edit must decide.
local function increment(key, op)
  local count = pcall_redis('INCRBY', key, op.cost_text)
  if type(count) ~= 'number' then return nil end
  local ttl = op.window
  if count == op.cost then
    expire_in(key, op.window_text)
  else
    ttl = ttl_of(key)
  end
  if count < op.cost or count > op.capacity or ttl <= 0 or ttl > op.window then
    call('DECRBY', key, op.cost_text)
    return nil
  end
  return pack(RESULT, OK, 0, 0, 0, count, count + op.cost > op.capacity and ttl or 0, ttl)
end
