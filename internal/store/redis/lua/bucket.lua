-- The fast path for a request on a bucket that has room for the next one too, at half the cost of edit in stored.lua.
-- It returns nil, having changed nothing, where edit must decide.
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
  call('SET', key, pack(HEADER, MAGIC + BUCKET * FORM_AT, count, now, credit, 0, now + reset), 'PXAT', format('%d', now + reset))
  return pack(RESULT, OK, count, 0, reset)
end
