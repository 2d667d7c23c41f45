-- Runs a batch of decisions' ops, one on each of KEYS. codec.go writes the ops and reads the results.
--   ARGV[1]   two bytes an op: which of the kinds it is
--   ARGV[2]   24 bytes for each op whose kind has ids: its place, value and spelling
--   ARGV[3..] the kinds: all else about an op, which many share
-- It returns the results as one string, and then the message of each op that failed.

local keys, args = KEYS, ARGV
local kinds, results, reply = {}, {}, { '' }
local i, ids_at, stopped, edit = 0, 1, false, nil

local function parse(text)
  local first, plain, window, capacity, cost, verb, form, rolling, shadow, advisory, holds, ids,
    forget, timeout, aftermath, limit, delay, rest = unpack_at(KIND_HEAD .. 'BBBBBBBddddd', text)
  return {
    first = first, plain = plain, window = window, capacity = capacity, cost = cost,
    verb = verb, form = form, rolling = rolling, shadow = shadow, advisory = advisory, holds = holds, ids = ids,
    forget = forget, timeout = timeout, aftermath = aftermath, limit = limit, delay = delay, ladder = sub(text, rest),
    place = NONE, value = NONE, spelling = NONE, admits = verb >= TRY and verb <= TAKE,
    short = form == BUCKET and verb == HIT and draw or form == FIXED and ids == 1 and cost == 1 and (verb == TAKE or verb == FAIL) and attempt,
  }
end

local function run_rest()
  while i < #keys do
    i = i + 1
    local high, low = byte(args[1], 2 * i - 1, 2 * i)
    local kind = 3 + 256 * high + low
    local op = kinds[kind] or parse(args[kind])
    kinds[kind] = op
    if op.first == 1 then stopped = false end

    local key = keys[i]
    local result = op.plain == 1 and #keys > 1 and not stopped and increment(key, op.window, op.capacity, op.cost)
    if not result then
      if op.ids == 1 then op.place, op.value, op.spelling, ids_at = unpack_at('c8c8c8', args[2], ids_at) end
      local raw, status = pcall_redis('GET', key), OK
      result = op.short and not stopped and op.short(key, op, raw, clock())
      if not result then
        edit = edit or define_edit()
        result, status = edit(key, op, stopped and op.admits and PEEK or op.verb, raw, clock())
      end
      if status ~= OK and op.admits and op.advisory == 0 then stopped = true end
    end
    results[i] = result
  end
end

-- One key's error must not cost the batch's other decisions their answers.
repeat
  local done, cause = pcall(run_rest)
  if not done then
    results[i] = pack(RESULT, FAILED, #reply, 0, 0)
    reply[#reply + 1] = tostring(type(cause) == 'table' and cause.err or cause)
  end
until done
reply[1] = table.concat(results)
return reply
