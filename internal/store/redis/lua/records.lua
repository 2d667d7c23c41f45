-- One hash holds a table: its records ("r:" .. key), its latest changes ("c:" .. revision), and
-- "epoch" and "revision". Being one key, it moves between slots and is lost as a whole.

local table_key, action = KEYS[1], ARGV[1]
local LOG_LENGTH, PAGE, EXPIRY_SAMPLE, STAMP_SIZE = 10000, 250, 8, 8
local GRACE = 3600000 -- an emptied table stays this long, so that every node sees the last deletion

local function text(n) return string.format('%d', n) end

-- live returns the revision, the time left and the value of a stored record, unless it has expired.
local function live(row)
  local revision, expires, value = string.match(row or '', '^(%d+) (%d+) (.*)$')
  if not revision then return nil end
  if expires == '0' then return revision, '0', value end
  if tonumber(expires) > clock() then return revision, text(expires - clock()), value end
end

local function append_item(reply, key)
  local revision, left, value = live(call('HGET', table_key, 'r:' .. key))
  local n = #reply
  reply[n + 1], reply[n + 2], reply[n + 3], reply[n + 4] = key, revision or '0', left or '0', value or ''
  return reply
end

local function drop_expired(sample)
  local rows = call('HRANDFIELD', table_key, sample, 'WITHVALUES')
  for i = 1, #rows, 2 do
    if string.sub(rows[i], 1, 2) == 'r:' and not live(rows[i + 1]) then call('HDEL', table_key, rows[i]) end
  end
end

-- swap takes records from ARGV, four fields each. It returns the revision of the last that it wrote, or 0 if all conflict.
local function swap(stamp)
  local before = tonumber(call('HGET', table_key, 'revision')) or 0
  local revision, longest, permanent, outdated = before, 0, false, {}
  for i = 3, #ARGV, 4 do
    local key, expected, ttl, value = ARGV[i], ARGV[i + 1], tonumber(ARGV[i + 2]), ARGV[i + 3]
    if expected == '-1' or expected == (live(call('HGET', table_key, 'r:' .. key)) or '0') then
      revision = revision + 1
      if value == '' then
        call('HSET', table_key, 'c:' .. text(revision), stamp .. key)
        call('HDEL', table_key, 'r:' .. key)
      else
        local row = text(revision) .. ' ' .. text(ttl > 0 and clock() + ttl or 0) .. ' ' .. value
        call('HSET', table_key, 'c:' .. text(revision), stamp .. key, 'r:' .. key, row)
      end
      outdated[#outdated + 1] = 'c:' .. text(revision - LOG_LENGTH)
      longest = math.max(longest, ttl)
      permanent = permanent or ttl == 0 and value ~= ''
    end
  end
  if revision == before then return { '0' } end
  local created = call('HSETNX', table_key, 'epoch', stamp) == 1
  call('HSET', table_key, 'revision', text(revision))
  call('HDEL', table_key, unpack(outdated))
  -- The table outlives its last record, and is permanent only once it has held a permanent one.
  local left = ttl_of(table_key)
  if permanent then
    call('PERSIST', table_key)
  elseif created or (left >= 0 and left < longest + GRACE) then
    expire_in(table_key, text(longest + GRACE))
  end
  drop_expired(EXPIRY_SAMPLE + 2 * (#outdated - 1))
  return { text(revision) }
end

local function change_at(revision) return call('HGET', table_key, 'c:' .. text(revision)) end

local function stamp_at(revision) return string.sub(change_at(revision) or '', 1, STAMP_SIZE) end

-- changes returns a state, the next cursor, the time, and a page of items.
local function changes(epoch, since, stamp)
  local head = call('HMGET', table_key, 'epoch', 'revision')
  local current_epoch, revision = head[1] or '', tonumber(head[2]) or 0
  local state, last = 'more', min(revision, since + PAGE)
  if epoch ~= current_epoch or since > revision then
    state, last = epoch == '' and 'snapshot' or 'lost', revision
  elseif revision - since >= LOG_LENGTH then
    state, last = 'snapshot', revision
  elseif stamp ~= stamp_at(since) then
    state, last = 'lost', revision
  end
  local reply = { state, current_epoch, text(last), stamp_at(last), text(clock()) }
  if state == 'more' then
    for n = since + 1, last do append_item(reply, string.sub(change_at(n) or '', STAMP_SIZE + 1)) end
    if last == revision then reply[1] = 'done' end
  end
  return reply
end

if action == 'force' then claim_room(table_key) end
if action ~= 'changes' then return swap(ARGV[2]) end
return changes(ARGV[2], tonumber(ARGV[3]), ARGV[4])
