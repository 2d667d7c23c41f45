-- Bans and places: the twin of counter/counter.go.
-- c.places is one string of rows by deadline.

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
  local lapsed = 0
  while lapsed < #c.places and unpack_at('<d', c.places, lapsed + 1) <= now do lapsed = lapsed + PLACE_SIZE end
  if lapsed > 0 then c.places = sub(c.places, lapsed + 1) end
  if c.level > 0 and now >= c.ban_until + op.forget then pardon(c) end
  if c.count > 0 then age(c, op, now) end
end

local function status_of(c, op, now)
  if now < c.ban_until then return BANNED end
  return excess(c, op, op.value) > 0 and LIMITED or OK
end

local function record(c, op, at)
  if at < c.ban_until then return end
  if excess(c, op, op.value) <= 0 then add(c, op, at, op.value) end
  if c.count >= op.capacity and op.ladder ~= '' then ban(c, op, at) end
end

local function last_deadline(c) return (unpack_at('<d', c.places, #c.places - PLACE_SIZE + 1)) end

local function hold(c, op, now)
  if #c.places / PLACE_SIZE >= MAX_PLACES then return end
  local deadline = now + op.timeout
  if c.places ~= '' then deadline = max(deadline, last_deadline(c)) end
  c.places = c.places .. pack(PLACE, deadline, op.place)
end

local function reserve(c, op, now)
  if #c.places / PLACE_SIZE >= op.capacity then return BUSY end
  hold(c, op, now)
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
    add(c, op, now, op.value)
  elseif status == OK and verb == RESERVE then
    return reserve(c, op, now)
  end
  return status
end

local function cancel(c, op)
  local offset = find(c.places, PLACE_SIZE, op.place)
  if not offset then return 0 end
  c.places = without(c.places, offset, PLACE_SIZE)
  return FOUND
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
  if c.places ~= '' then c.expires = max(c.expires, last_deadline(c)) end
  flags = flags + c.started + c.shadow * SHADOW_BAN
  return pack(RESULT, status + flags * FLAGS + c.level * LEVEL + #c.places / PLACE_SIZE * IN_FLIGHT, c.count, wait, reset), status
end

local function apply(c, op, verb, now, flags)
  if c.form ~= op.form then
    c.form = op.form
    empty(c)
  end
  if c.shadow > op.shadow then pardon(c) end
  advance(c, op, now)

  if verb >= CHECK_ONLY and verb <= RESERVE then return report(c, op, now, admit(c, op, verb, now), flags) end
  if verb == RECORD then
    roll(c, op, now)
    record(c, op, now)
  elseif verb == CANCEL then
    flags = flags + cancel(c, op)
  elseif verb == REFUND then
    refund(c, op.cost)
  elseif verb == RENEW then
    flags = flags + cancel(c, op)
    hold(c, op, now)
  elseif verb == LIFT then
    c.ban_until = min(c.ban_until, now)
  elseif verb == CLEAR then
    empty(c)
    pardon(c)
  end
  return report(c, op, now, status_of(c, op, now), flags)
end
