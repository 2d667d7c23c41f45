-- More short ways, for common ops on a subject that is in no trouble, at half of edit's cost.
-- Each returns nil, having changed nothing, where edit must decide. A property test holds them to the memory store.

-- draw is for a request on a bucket that has room for the next one too.
local function draw(key, op, raw, now)
  local length, limit, count, credit = op.window, op.limit, 0, 0
  if raw then
    if #raw ~= HEADER_SIZE then return nil end
    local head, at
    head, count, at, credit = unpack_at('<dddd', raw)
    local units = credit + (now - at) * limit
    if not (head == MAGIC + BUCKET * FORM_AT and at <= now and credit >= 0 and credit < length and count <= op.capacity and (count + units) % 1 == 0) then return nil end
    credit = units % length
    count = count - (units - credit) / length
    if count <= 0 then count, credit = 0, 0 end
  end
  count = count + op.cost
  if count + op.cost > op.capacity then return nil end
  local reset = floor((count * length - credit + limit - 1) / limit)
  call('SET', key, pack(HEADER, MAGIC + BUCKET * FORM_AT, count, now, credit, 0, now + reset, NONE), 'PXAT', format('%d', now + reset))
  return pack(RESULT, OK, count, 0, reset)
end

-- attempt is for taking or failing the only place of a fixed window that stays below its limit.
local function attempt(key, op, raw, now)
  local places, count, at, spelled = op.verb == FAIL and 1 or 0, 0, 0, NONE
  if raw or places == 1 then
    if not raw or #raw ~= HEADER_SIZE + places * PLACE_SIZE then return nil end
    local head, _
    head, count, at, _, _, _, spelled = unpack_at(HEADER, raw)
    local open = count >= 1 and count % 1 == 0 and at > now and at <= now + op.window
    if head ~= MAGIC + FIXED * FORM_AT + places * PLACES_AT or not (open or count == 0 and at == 0) then return nil end
  end
  if count + 1 >= op.capacity then return nil end

  if places == 0 then
    local expires = now + op.timeout + op.aftermath
    op.expires_text = op.expires_text or format('%d', expires)
    call('SET', key, pack(HEADER_AND_PLACE, MAGIC + FIXED * FORM_AT + PLACES_AT, count, at, 0, 0, expires, spelled,
      now + op.timeout, op.value, op.spelling, op.place), 'PXAT', op.expires_text)
    return pack(RESULT, OK + IN_FLIGHT, count, 0, count > 0 and at - now or 0)
  end
  local deadline, _, spelling, place = unpack_at(PLACE, raw, HEADER_SIZE + 1)
  if place ~= op.place or deadline <= now then return nil end
  if count == 0 then at, spelled = now + op.window, spelling elseif spelled ~= spelling then spelled = NONE end
  call('SET', key, pack(HEADER, MAGIC + FIXED * FORM_AT, count + 1, at, 0, 0, at, spelled), 'PXAT', format('%d', at))
  return pack(RESULT, OK + FOUND * FLAGS, count + 1, 0, at - now)
end
