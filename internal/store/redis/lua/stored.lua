-- How a counter is stored. docs/storage.md describes the format.

local CENTURY, MAX_COUNT = 3155760000000, 2 ^ 47

-- One table serves every op of the call.
local c = {
  form = FIXED, count = 0, at = 0, credit = 0, marks = '',
  places = '', level = 0, ban_until = 0, shadow = 0, expires = 0, started = 0,
}

local function blank()
  c.form, c.places, c.expires, c.started = FIXED, '', 0, 0
  empty(c)
  pardon(c)
end

local function decode(raw, now)
  if #raw < HEADER_SIZE then return false end
  local head, count, at, credit, ban_until, expires = unpack_at(HEADER, raw)
  local magic, low, middle, high = head % FORM_AT, head % LEVEL_AT, head % SHADOW_AT, head % PLACES_AT
  local form, level, shadow = (low - magic) / FORM_AT, (middle - low) / LEVEL_AT, (high - middle) / SHADOW_AT
  local marks_at, latest = HEADER_SIZE + (head - high) / PLACES_AT * PLACE_SIZE, now + CENTURY
  -- Written so that NaN fails too.
  if not (magic == MAGIC and head > 0 and form >= FIXED and form <= SLIDING_DISTINCT and shadow <= 1 and (level == 0) == (ban_until == 0)
    and count >= 0 and count < MAX_COUNT and credit >= 0 and at >= 0 and at < latest and ban_until >= 0 and ban_until < latest and expires < latest
    and (count + at + credit + ban_until) % 1 == 0 and #raw == marks_at + count * MARK_SIZE[form]) then
    return false
  end
  c.form, c.count, c.at, c.credit = form, count, at, credit
  c.level, c.ban_until, c.shadow, c.expires, c.started = level, ban_until, shadow, expires, 0
  c.places = marks_at > HEADER_SIZE and sub(raw, HEADER_SIZE + 1, marks_at) or ''
  c.marks = #raw > marks_at and sub(raw, marks_at + 1) or ''
  return true
end

local function encode()
  local places = c.places
  if c.form == FIXED and c.level == 0 and places == '' then return format('%d', c.count) end
  local head = MAGIC + c.form * FORM_AT + c.level * LEVEL_AT + c.shadow * SHADOW_AT + #places / PLACE_SIZE * PLACES_AT
  local header = pack(HEADER, head, c.count, c.at, c.credit, c.ban_until, c.expires)
  return places == '' and c.marks == '' and header or header .. places .. c.marks
end

-- load fills c from the reply to a GET, and reports whether the key needs repair.
local function load(key, op, raw, now)
  if raw and not raw.err and decode(raw, now) then return false end
  blank()
  if not raw then return false end
  if raw.err then
    if not string.find(raw.err, 'WRONGTYPE', 1, true) then error({ unread = raw.err }) end
    return true
  end
  if #raw > 12 or not string.find(raw, '^%d+$') then return true end
  local ttl = ttl_of(key)
  c.count, c.at = raw + 0, now + (ttl < 0 and op.window or ttl)
  c.expires = c.at
  return ttl < 0
end

-- edit applies one op to the stored counter. It writes only what changed, so that bans still hold when Redis is full.
local function edit(key, op, verb, raw, now)
  local broken = load(key, op, raw, now)
  local expired_at = c.expires
  local result, status = apply(c, op, verb, now, broken and REPAIRED or 0)
  if verb == INSPECT then return result, status end
  if c.expires <= now then
    if raw then call('DEL', key) end
    return result, status
  end
  local value = encode()
  if broken or value ~= raw or c.expires ~= expired_at or ttl_of(key) < 0 then
    call('SET', key, value, 'PXAT', format('%d', c.expires))
  end
  return result, status
end
