-- The arithmetic of the algorithms: the twin of counter/window.go.
-- c.marks is one string of events, oldest first: a 6-byte time and, if distinct, an 8-byte value.

local function mark_time(c, n) return (unpack_at('>I6', c.marks, (n - 1) * MARK_SIZE[c.form] + 1)) end

local function without(rows, offset, size)
  return #rows == size and '' or sub(rows, 1, offset) .. sub(rows, offset + size + 1)
end

-- find returns the offset of the fixed-size row that has field at its end.
local function find(rows, size, field)
  local from = 1
  while true do
    local first, last = string.find(rows, field, from, true)
    if not first then return nil end
    if last % size == 0 then return last - size end
    from = first + 1
  end
end

local function empty(c)
  c.count, c.at, c.credit, c.marks = 0, 0, 0, ''
end

local function age(c, op, now)
  local length = op.window
  if SLIDES[c.form] then
    local gone, kept = 0, c.count + 1
    while kept - gone > 1 do
      local middle = floor((gone + kept) / 2)
      if mark_time(c, middle) + length <= now then gone = middle else kept = middle end
    end
    if gone > 0 then c.marks, c.count = sub(c.marks, gone * MARK_SIZE[c.form] + 1), c.count - gone end
  elseif c.form == BUCKET then
    if c.count > op.capacity then c.count = op.capacity end
    if c.credit >= length then c.credit = length - 1 end
    local units = c.credit
    if now > c.at then units, c.at = units + min(now - c.at, floor(c.count * length / op.limit) + 1) * op.limit, now end
    c.credit = units % length
    c.count = c.count - (units - c.credit) / length
  elseif now >= c.at then
    c.count = 0
  elseif c.at > now + length then
    c.at = now + length
  end
  if c.count <= 0 then empty(c) end
end

local function offset_of(c, value) return c.form >= FIXED_DISTINCT and find(c.marks, 14, value) end

local function excess(c, op, value)
  if c.marks ~= '' and offset_of(c, value) then return 0 end
  return c.count + op.cost - op.capacity
end

local function add(c, op, at, value)
  if c.count == 0 then
    if c.form == BUCKET then
      c.at = at
    elseif not SLIDES[c.form] then
      c.at = at + op.window
    end
  end
  local size = MARK_SIZE[c.form]
  if size == 0 then
    c.count = c.count + op.cost
    return
  end
  if c.count > 0 then at = max(at, mark_time(c, c.count)) end
  local offset = offset_of(c, value)
  if offset then c.marks = without(c.marks, offset, size) end
  c.marks = c.marks .. string.rep(c.form == SLIDING and pack('>I6', at) or pack('>I6c8', at, value), op.cost)
  c.count = #c.marks / size
end

local function refund(c, cost)
  c.count = c.count - cost
  if c.count <= 0 then empty(c) else c.marks = sub(c.marks, 1, c.count * MARK_SIZE[c.form]) end
end

local function room_at(c, op, n, now)
  if n <= 0 then return now end
  if n > c.count then return now + op.window end
  if SLIDES[c.form] then return mark_time(c, n) + op.window end
  if c.form == BUCKET then return c.at + floor((n * op.window - c.credit + op.limit - 1) / op.limit) end
  return c.at
end
