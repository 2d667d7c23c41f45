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

local NO_PLACE = MAGIC + FIXED * FORM_AT
local ONE_PLACE = NO_PLACE + PLACES_AT

-- calm reports whether a fixed window is sound, open or empty, and stays below its limit after one more.
local function calm(op, count, at, now)
  return count + 1 < op.capacity and (count >= 1 and count % 1 == 0 and at > now and at <= now + op.window or count == 0 and at == 0)
end

-- hold is for taking the only place of a calm window.
local function hold(key, op, raw, now, ids)
  local head, count, at, spelled = NO_PLACE, 0, 0, NONE
  if raw then
    if #raw ~= HEADER_SIZE then return nil end
    head, count, at = unpack_at('<ddd', raw)
    spelled = sub(raw, -8)
  end
  if head ~= NO_PLACE or not calm(op, count, at, now) then return nil end
  if not op.expires then -- alike for every op of this kind in the call
    local expires = now + op.timeout + op.aftermath
    op.expires, op.times, op.deadline = format('%d', expires), pack('<ddd', 0, 0, expires), pack('<d', now + op.timeout)
  end
  call('SET', key, pack('<ddd', ONE_PLACE, count, at) .. op.times .. spelled .. op.deadline .. ids, 'PXAT', op.expires)
  return pack(RESULT, OK + IN_FLIGHT, count, 0, count > 0 and at - now or 0)
end

-- fail is for failing the only place of a calm window.
local function fail(key, op, raw, now, ids)
  if not raw or #raw ~= HEADER_SIZE + PLACE_SIZE then return nil end
  local head, count, at, _, _, _, spelled, deadline, _, spelling, place = unpack_at(HEADER_AND_PLACE, raw)
  if head ~= ONE_PLACE or not calm(op, count, at, now) or place ~= sub(ids, -8) or deadline <= now then return nil end
  if count == 0 then at, spelled = now + op.window, spelling elseif spelled ~= spelling then spelled = NONE end
  call('SET', key, pack(HEADER, NO_PLACE, count + 1, at, 0, 0, at, spelled), 'PXAT', format('%d', at))
  return pack(RESULT, OK + FOUND * FLAGS, count + 1, 0, at - now)
end
