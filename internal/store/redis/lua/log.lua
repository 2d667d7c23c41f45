-- Loads, appends to and rewrites logs, whose bytes mean nothing here. logs.go writes the ops and reads the results.
--   KEYS      one for each op
--   ARGV[1]   an OP for each
--   ARGV[2..] the bytes of each: its rows or, for a rewrite, the old log and the new
-- It returns the time, a status for each op, the first error, and each op's log.
-- To stay quick it stops after MAX_BYTES, and the caller sends the other ops again.
local LOAD, APPEND, REWRITE = 0, 1, 2
local UNWRITTEN, WRITTEN, REPAIRED, FAILED, UNREAD = 'u', 'w', 'r', 'f', 'n'
local MAX_BYTES = 32768
-- The verb, whether to skip the past, whether room is owed, the life, the delay, the most bytes of rows to append to,
-- and for a rewrite the sizes of the old past, the old log and the new past.
local OP, OP_SIZE = '>BBBI6I4I3I3I3I3', 25
-- A stored log starts with MAGIC, when it expires and the size of its past.
local HEADER, HEADER_SIZE, MAGIC = '>BI6I3', 10, 178
local STAMP = '>BI6'
-- Sending a past of this size costs less than cutting it off.
local SMALL_PAST = 2048
local SMALL_LOG = 256

local now, ops = clock(), ARGV[1]
local stamp = pack(STAMP, 0, now)
local reply, statuses = { format('%d', now), '', '' }, {}
-- Most ops of a call share a few lives, and formatting a number is slow.
local texts = {}
local handled, problem = 0, nil
-- Redis's refusal once it is known to be full. After room has been claimed, it would let the other ops write too.
local full

-- write returns why it could not.
local function write(key, value, expires, is_owed)
  texts[expires] = texts[expires] or format('%d', expires)
  local refusal = full or pcall_redis('SET', key, value, 'PXAT', texts[expires]).err
  if not refusal or not string.find(refusal, 'OOM', 1, true) then return refusal end
  full = refusal
  if not is_owed then return refusal end
  claim_room(key)
  return pcall_redis('SET', key, value, 'PXAT', texts[expires]).err
end

for i = 1, #KEYS do
  local key, bytes = KEYS[i], ARGV[i + 1]
  local verb, skip_past, owed, life, delay, max_rows, old_past_size, old_size, new_past_size = unpack_at(OP, ops, (i - 1) * OP_SIZE + 1)
  local status, value, expires, past_size = UNWRITTEN, '', 0, 0

  -- What is not a log is read as an empty one.
  local raw = pcall_redis('GET', key)
  if type(raw) == 'string' and #raw >= HEADER_SIZE then
    local magic, stored_expiry, stored_past_size = unpack_at(HEADER, raw)
    if magic == MAGIC and HEADER_SIZE + stored_past_size <= #raw then value, expires, past_size = raw, stored_expiry, stored_past_size end
  elseif type(raw) == 'table' and not string.find(raw.err, 'WRONGTYPE', 1, true) then
    verb, status, problem = LOAD, UNREAD, problem or raw.err
  end
  handled = handled + #value + #bytes

  local changed
  if verb == APPEND and (max_rows == 0 or #value - HEADER_SIZE - past_size < max_rows) then
    local dated = delay == 0 and stamp or pack(STAMP, 0, now - delay)
    if now + life > expires then
      -- A new header costs a copy of the log, so a long one gets a little more time than it needs.
      expires = now + life + (#value > SMALL_LOG and floor(life / 100) or 0)
      changed = pack(HEADER, MAGIC, expires, past_size) .. sub(value, HEADER_SIZE + 1) .. dated .. bytes
    else
      changed = value .. dated .. bytes
    end
  elseif verb == REWRITE then
    local since = sub(value, HEADER_SIZE + old_size + 1)
    local starts_alike = past_size == old_past_size and sub(value, HEADER_SIZE + 1, HEADER_SIZE + old_size) == sub(bytes, 1, old_size)
    if starts_alike and (old_size > 0 or since == '') then
      expires = since == '' and now + life or max(expires, now + life)
      changed = pack(HEADER, MAGIC, expires, new_past_size) .. sub(bytes, old_size + 1) .. since
    end
  end

  if changed then
    local refusal = write(key, changed, expires, verb == REWRITE or owed == 1 and value ~= '')
    if refusal then
      status, problem = FAILED, problem or refusal
    else
      status, value = raw and value == '' and REPAIRED or WRITTEN, changed
      if #changed == HEADER_SIZE then call('DEL', key) end
    end
  end

  if verb == REWRITE then
    value = ''
  elseif skip_past == 1 and past_size > SMALL_PAST then
    value = pack(HEADER, MAGIC, expires, 0) .. sub(value, HEADER_SIZE + past_size + 1)
  end
  statuses[i], reply[i + 3] = status, value
  if handled > MAX_BYTES then break end
end
reply[2], reply[3] = table.concat(statuses), problem or ''
return reply
