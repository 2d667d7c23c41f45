-- Runs a batch of decisions' ops, one on each key. codec.go writes the ops and reads the results.
--   ARGV[1]   two bytes an op: which of the kinds it is
--   ARGV[2]   24 bytes for each op whose kind has ids: its value, spelling and place, as a stored place has them
--   ARGV[3..] the kinds: all else about an op, which many share
-- The keys are KEYS or, for a Cluster's primary, the last of ARGV.
-- It returns the results as one string, and then the message of each op that failed.

local IDS_SIZE = 24

local keys, args = KEYS, ARGV
local total, before_keys = #args[1] / 2, 0
if #keys == 0 then keys, before_keys = args, #args - total end
local kinds, results, reply = {}, {}, { '' }
local i, ids_at, stopped, edit = 0, 1, false, nil

local function parse(kind)
  local text = args[kind]
  local first, plain, window, capacity, cost, verb, form, rolling, shadow, advisory, holds, ids,
    forget, timeout, aftermath, limit, delay, rest = unpack_at(KIND_HEAD .. 'BBBBBBBddddd', text)
  kinds[kind] = {
    first = first, plain = plain, window = window, capacity = capacity, cost = cost,
    verb = verb, form = form, rolling = rolling, shadow = shadow, advisory = advisory, holds = holds, ids = ids,
    forget = forget, timeout = timeout, aftermath = aftermath, limit = limit, delay = delay, ladder = sub(text, rest),
    place = NONE, value = NONE, spelling = NONE, admits = verb >= TRY and verb <= TAKE or verb == CHECK_ABSENT,
    looks = verb == PEEK or verb == TRY or verb == CHECK_ABSENT, of_no_key = false,
    short = form == BUCKET and verb == HIT and draw or form == FIXED and ids == 1 and cost == 1 and (verb == TAKE and hold or verb == FAIL and fail),
  }
  return kinds[kind]
end

local function run_rest()
  local which, all_ids, now = args[1], args[2], nil
  for n = i + 1, total do
    i = n
    local high, low = byte(which, 2 * n - 1, 2 * n)
    local kind = 3 + 256 * high + low
    local op = kinds[kind] or parse(kind)
    if op.first == 1 then stopped = false end

    local key = keys[before_keys + n]
    local result = op.plain == 1 and total > 1 and not stopped and increment(key, op.window, op.capacity, op.cost)
    if not result then
      local ids
      if op.ids == 1 then ids, ids_at = sub(all_ids, ids_at, ids_at + IDS_SIZE - 1), ids_at + IDS_SIZE end
      now = now or clock()
      local raw, short = pcall_redis('GET', key), op.short
      result = not raw and op.of_no_key or short and not stopped and short(key, op, raw, now, ids)
      if not result then
        local status
        if ids then op.value, op.spelling, op.place = unpack_at('c8c8c8', ids) end
        edit = edit or define_edit()
        result, status = edit(key, op, stopped and op.admits and PEEK or op.verb, raw, now)
        if status ~= OK and op.admits and op.advisory == 0 then stopped = true end
        -- A look at a key that is not there has one answer for all ops of a kind.
        if not raw and status == OK and op.looks then op.of_no_key = result end
      end
    end
    results[n] = result
  end
end

-- One key's error must not cost the batch's other decisions their answers.
repeat
  local done, cause = pcall(run_rest)
  if not done then
    local unread = type(cause) == 'table' and cause.unread
    results[i] = pack(RESULT, unread and UNREAD or FAILED, #reply, 0, 0)
    reply[#reply + 1] = unread or tostring(type(cause) == 'table' and cause.err or cause)
  end
until done
reply[1] = table.concat(results)
return reply
