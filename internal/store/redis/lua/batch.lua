-- Runs a batch of decisions' ops, one on each key. codec.go writes the ops and reads the results.
--   ARGV[1]   two bytes an op: which of the kinds it is
--   ARGV[2]   16 bytes for each op whose kind has ids: its distinct value, and its place
--   ARGV[3..] the kinds: all else about an op, which many share
-- The keys are KEYS or, for a Cluster's primary, the last of ARGV.
-- It returns the results as one string, and then the message of each op that failed.

local IDS_SIZE = 16
local NOTHING_THERE = pack(RESULT, OK, 0, 0, 0)

local kinds, reply = {}, { '' }
local i, ids_at, stopped, edit = #results, 1, false, nil
local declined = i + 1 -- the op that plain.lua has left

local function parse(kind)
  local text = args[kind]
  local first, plain_up_to, window, capacity, cost, verb, form, rolling, shadow, advisory, ids,
    forget, timeout, limit, rest = unpack_at(KIND_HEAD .. 'BBBBBBddd', text)
  kinds[kind] = {
    first = first, plain_up_to = plain_up_to, window = window, capacity = capacity, cost = cost,
    verb = verb, form = form, rolling = rolling, shadow = shadow, advisory = advisory, ids = ids,
    forget = forget, timeout = timeout, limit = limit, ladder = sub(text, rest),
    place = NONE, value = NONE, admits = verb >= CHECK_ONLY and verb <= RESERVE, reads = verb == READ or verb == CHECK_ONLY,
  }
  return kinds[kind]
end

local function run_rest()
  local all_ids, now = args[2], nil
  for n = i + 1, total do
    i = n
    local high, low = byte(which, 2 * n - 1, 2 * n)
    local kind = 3 + 256 * high + low
    local op = kinds[kind] or parse(kind)
    if op.first == 1 then stopped = false end

    local key = keys[before_keys + n]
    local result = op.plain_up_to > 0 and n > declined and not stopped and increment(key, op.plain_up_to, op.window, op.capacity, op.cost)
    if not result then
      local ids
      if op.ids == 1 then ids, ids_at = sub(all_ids, ids_at, ids_at + IDS_SIZE - 1), ids_at + IDS_SIZE end
      now = now or clock()
      local raw = pcall_redis('GET', key)
      local held_back = stopped and op.admits
      if held_back or op.reads then
        result = not raw and op.cost <= op.capacity and NOTHING_THERE
      elseif op.form == BUCKET and op.verb == HIT then
        result = draw(key, op, raw, now)
      end
      if not result then
        local status
        if ids then op.value, op.place = unpack_at('c8c8', ids) end
        edit = edit or define_edit()
        result, status = edit(key, op, held_back and READ or op.verb, raw, now)
        if status ~= OK and op.admits and op.advisory == 0 then stopped = true end
      end
    end
    results[n] = result
  end
end

-- One key's error must not cost the batch's other decisions their answers.
local function note_failure(cause)
  local unread = type(cause) == 'table' and cause.unread
  results[i] = pack(RESULT, unread and UNREAD or FAILED, #reply, 0, 0)
  reply[#reply + 1] = unread or tostring(type(cause) == 'table' and cause.err or cause)
end

if not plain_ran then
  i = declined
  note_failure(plain_cause)
end
repeat
  local done, cause = pcall(run_rest)
  if not done then note_failure(cause) end
until done
reply[1] = table.concat(results)
return reply
