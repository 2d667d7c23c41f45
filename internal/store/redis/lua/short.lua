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

-- open writes a window's first event. All but its spelling and value is alike for every op of this kind in the call.
local function open(key, op, now, spelling, value)
  if not op.answer then
    local ends = now + op.window
    op.record = pack('<dddddd', op.head, 1, SLIDES[op.form] and 0 or ends, 0, 0, ends)
    op.time, op.expires = op.form == FIXED and '' or pack('>I6', now), format('%d', ends)
    op.answer = pack(RESULT, OK + (op.verb == FAIL and FOUND * FLAGS or 0), 1, 0, op.window)
  end
  call('SET', key, op.record .. spelling .. op.time .. value, 'PXAT', op.expires)
  return op.answer
end

-- begin_set is for the first of a key's distinct values.
local function begin_set(key, op, raw, now, ids)
  if raw then return nil end
  local value, spelling = unpack_at('c8c8', ids)
  return open(key, op, now, op.verb == RECORD and spelling or NONE, value)
end

-- calm_until returns when a window will be empty, if it is sound, has nothing to drop, and stays below its limit after one more.
local function calm_until(op, count, at, marks, now)
  if not (count >= 1 and count % 1 == 0 and count + 1 < op.capacity and #marks == count * MARK_SIZE[op.form]) then return nil end
  if op.form == FIXED then return at > now and at <= now + op.window and at end
  local oldest, newest = unpack_at('>I6', marks), unpack_at('>I6', marks, #marks - 5)
  return at == 0 and oldest + op.window > now and newest <= now and newest + op.window
end

-- hold is for taking the only place of an absent or calm window.
local function hold(key, op, raw, now, ids)
  if not op.answer then -- alike for every op of this kind in the call
    local expires = now + op.timeout + op.aftermath
    op.record = pack(HEADER_AND_DEADLINE, op.head + PLACES_AT, 0, 0, 0, 0, expires, NONE, now + op.timeout)
    op.expires, op.answer = format('%d', expires), pack(RESULT, OK + IN_FLIGHT, 0, 0, 0)
  end
  if not raw then
    call('SET', key, op.record .. ids, 'PXAT', op.expires)
    return op.answer
  end
  if #raw < HEADER_SIZE then return nil end
  local head, count, at, _, _, _, spelled = unpack_at(HEADER, raw)
  local marks = #raw > HEADER_SIZE and sub(raw, HEADER_SIZE + 1) or ''
  local ends = head == op.head and calm_until(op, count, at, marks, now)
  if not ends then return nil end
  local deadline = now + op.timeout
  call('SET', key, pack(HEADER_AND_DEADLINE, head + PLACES_AT, count, at, 0, 0, deadline + op.aftermath, spelled, deadline) .. ids .. marks, 'PXAT', op.expires)
  return pack(RESULT, OK + IN_FLIGHT, count, 0, ends - now)
end

-- fail is for failing the only place of an empty or calm window.
local function fail(key, op, raw, now, ids)
  if not raw or #raw < HEADER_SIZE + PLACE_SIZE then return nil end
  local head, count, at, _, _, _, spelled, deadline, _, spelling, place, marks_at = unpack_at(HEADER_AND_PLACE, raw)
  if head ~= op.head + PLACES_AT or place ~= sub(ids, -8) or deadline <= now then return nil end
  local marks = #raw >= marks_at and sub(raw, marks_at) or ''
  if count == 0 and at == 0 and marks == '' then return open(key, op, now, spelling, '') end
  local ends = calm_until(op, count, at, marks, now)
  if not ends then return nil end
  if op.form == SLIDING then marks, ends = marks .. pack('>I6', now), now + op.window end
  local header = pack(HEADER, op.head, count + 1, at, 0, 0, ends, spelled == spelling and spelled or NONE)
  call('SET', key, header .. marks, 'PXAT', format('%d', ends))
  return pack(RESULT, OK + FOUND * FLAGS, count + 1, 0, ends - now)
end

-- short_way returns the way that may serve a kind of op, if there is one.
local function short_way(verb, form, has_ids, cost, capacity)
  if form == BUCKET then return verb == HIT and draw end
  if not has_ids or cost ~= 1 or capacity < 2 then return false end
  if form >= FIXED_DISTINCT then return (verb == RECORD or verb == REMEMBER) and begin_set end
  return verb == TAKE and hold or verb == FAIL and fail
end
