-- Bans and places: the twin of memory/counter.go.
-- c.places is one string of rows by deadline: 8 bytes each of deadline, value, spelling and id.

local MAX_PLACES, JUST_FREED_FOR = 1000, 300000

local function pardon(c) c.level, c.ban_until, c.shadow = 0, 0, 0 end

local function ban_length(c, op) return (unpack_at('<d', op.ladder, min(c.level * 8, #op.ladder) - 7)) end

local function ban(c, op, at)
  c.level = min(c.level, 254) + 1
  c.ban_until, c.shadow, c.started = at + ban_length(c, op), op.shadow, BAN_STARTED
  empty(c)
end

local function roll(c, op, now)
  if op.rolling == 1 and now < c.ban_until then c.ban_until = max(c.ban_until, now + ban_length(c, op)) end
end

local function advance(c, op, now)
  if c.level > 0 and now >= c.ban_until + op.forget then pardon(c) end
  if c.count > 0 then age(c, op, now) end
end

local function status_of(c, op, now)
  if now < c.ban_until then return BANNED end
  return excess(c, op, op.value) > 0 and LIMITED or OK
end

local function record(c, op, at, value, spelling)
  if at < c.ban_until then return end
  if excess(c, op, value) <= 0 then add(c, op, at, value, spelling) end
  if c.count >= op.capacity and op.ladder ~= '' then ban(c, op, at) end
end

local function last_deadline(c) return (unpack_at('<d', c.places, #c.places - PLACE_SIZE + 1)) end

local function add_place(c, op, now)
  if #c.places / PLACE_SIZE >= MAX_PLACES then return end
  local deadline = now + op.timeout
  if c.places ~= '' then deadline = max(deadline, last_deadline(c)) end
  c.places = c.places .. pack(PLACE, deadline, op.value, op.spelling, op.place)
end

local function take(c, op, now)
  local in_flight = #c.places / PLACE_SIZE
  if op.holds == 1 and (c.count + in_flight >= op.capacity or in_flight >= MAX_PLACES) then return BUSY end
  add_place(c, op, now)
  return OK
end

local function admit(c, op, verb, now)
  local status = status_of(c, op, now)
  if status == BANNED then
    roll(c, op, now)
  elseif status == LIMITED and verb == HIT and op.ladder ~= '' then
    ban(c, op, now)
    return BANNED
  elseif status == OK and verb == HIT then
    add(c, op, now, op.value, NONE)
  elseif status == OK and verb == TAKE then
    return take(c, op, now)
  end
  return status
end

local function settle(c, op, verb, now)
  local offset = find(c.places, PLACE_SIZE, op.place)
  if not offset then return 0 end
  local _, value, spelling = unpack_at(PLACE, c.places, offset + 1)
  c.places = without(c.places, offset, PLACE_SIZE)
  if verb == FAIL then
    record(c, op, now, value, spelling)
  elseif verb == SUCCEED and spelling ~= NONE and spelling == c.spelling then
    empty(c)
  end
  return FOUND
end

local function lapse(c, op, now)
  local offset = 0
  while offset < #c.places do
    local deadline, value, spelling = unpack_at(PLACE, c.places, offset + 1)
    if deadline > now then break end
    advance(c, op, deadline)
    record(c, op, deadline, value, spelling)
    offset = offset + PLACE_SIZE
  end
  if offset > 0 then c.places = sub(c.places, offset + 1) end
end

local function report(c, op, now, status, flags)
  local over = excess(c, op, op.value)
  c.expires = room_at(c, op, c.count, now)
  local reset, wait = c.expires - now, over > 0 and room_at(c, op, over, now) - now or 0
  if now < c.ban_until then reset, wait = c.ban_until - now, c.ban_until - now end
  if c.level > 0 then
    c.expires = max(c.expires, c.ban_until + op.forget)
    if now >= c.ban_until and now < c.ban_until + JUST_FREED_FOR then flags = flags + JUST_FREED end
  end
  if c.places ~= '' then c.expires = max(c.expires, last_deadline(c) + op.aftermath) end
  flags = flags + c.started + c.shadow * SHADOW_BAN
  return pack(RESULT, status + flags * FLAGS + c.level * LEVEL + #c.places / PLACE_SIZE * IN_FLIGHT, c.count, wait, reset), status
end

local function apply(c, op, verb, now, flags)
  if c.form ~= op.form then
    c.form = op.form
    empty(c)
  end
  if c.shadow > op.shadow then pardon(c) end
  if c.places ~= '' then lapse(c, op, now - op.delay) end
  advance(c, op, now)

  if verb >= TRY and verb <= TAKE then return report(c, op, now, admit(c, op, verb, now), flags) end
  local found = (verb == PEEK or verb == CHECK_ABSENT or verb == REMEMBER) and offset_of(c, op.value)
  if found then flags = flags + FOUND end
  if verb == CHECK_ABSENT then return report(c, op, now, found and LIMITED or OK, flags) end
  if verb == REMEMBER then
    if not found and c.count >= op.capacity then drop(c, 0) end
    add(c, op, now, op.value, NONE)
  elseif verb == FORGET then
    drop(c, offset_of(c, op.value))
  elseif verb == RECORD then
    roll(c, op, now)
    record(c, op, now, op.value, op.spelling)
  elseif verb == FAIL or verb == CANCEL or verb == SUCCEED then
    flags = flags + settle(c, op, verb, now)
  elseif verb == REFUND then
    refund(c, op.cost)
  elseif verb == RENEW then
    flags = flags + settle(c, op, CANCEL, now)
    add_place(c, op, now)
  elseif verb == LIFT then
    c.ban_until = min(c.ban_until, now)
  elseif verb == CLEAR then
    empty(c)
    pardon(c)
  end
  return report(c, op, now, status_of(c, op, now), flags)
end
