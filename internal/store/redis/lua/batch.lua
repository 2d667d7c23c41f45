-- Runs a batch of decisions' ops, one on each key. codec.go writes the ops and reads the results.
--   ARGV[1]   two bytes an op: which of the kinds it is
--   ARGV[2]   24 bytes for each op whose kind has ids: its value, spelling and place, as a stored place has them
--   ARGV[3..] the kinds: all else about an op, which many share
-- The keys are KEYS or, for a Cluster's primary, the last of ARGV.
-- It returns the results as one string, and then the message of each op that failed.

local IDS_SIZE = 24
local NOTHING_THERE = pack(RESULT, OK, 0, 0, 0)

local kinds, reply = {}, { '' }
local i, ids_at, stopped, edit = #results, 1, false, nil
local declined = i + 1 -- the op that plain.lua has left

local function parse(kind)
  local text = args[kind]
  local first, plain_up_to, window, capacity, cost, verb, form, rolling, shadow, advisory, holds, ids,
    forget, timeout, aftermath, limit, delay, rest = unpack_at(KIND_HEAD .. 'BBBBBBBddddd', text)
  kinds[kind] = {
    first = first, plain_up_to = plain_up_to, window = window, capacity = capacity, cost = cost,
    verb = verb, form = form, rolling = rolling, shadow = shadow, advisory = advisory, holds = holds, ids = ids,
    forget = forget, timeout = timeout, aftermath = aftermath, limit = limit, delay = delay, ladder = sub(text, rest),
    place = NONE, value = NONE, spelling = NONE, admits = verb >= TRY and verb <= TAKE or verb == CHECK_ABSENT,
    looks = verb == PEEK or verb == TRY or verb == CHECK_ABSENT, head = MAGIC + form * FORM_AT,
    short = short_way(verb, form, ids == 1, cost, capacity),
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
      local raw, short = pcall_redis('GET', key), op.short
      local held_back = stopped and op.admits
      if held_back or op.looks then
        result = not raw and op.cost <= op.capacity and NOTHING_THERE
      else
        result = short and short(key, op, raw, now, ids)
      end
      if not result then
        local status
        if ids then op.value, op.spelling, op.place = unpack_at('c8c8c8', ids) end
        edit = edit or define_edit()
        result, status = edit(key, op, held_back and PEEK or op.verb, raw, now)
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
