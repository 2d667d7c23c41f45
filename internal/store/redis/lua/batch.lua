-- Runs ARGV[i] on KEYS[i] for a batch of decisions. codec.go writes the ops and reads the results.

local OP = '>BBBBBBBI6I6I6I6I6I6I6I6c8c8c8'

local function parse(text)
  local first, verb, form, rolling, shadow, advisory, holds, window, forget, timeout, aftermath,
    limit, capacity, cost, delay, place, value, spelling, rest = unpack_at(OP, text)
  local op = {
    first = first, verb = verb, form = form, rolling = rolling, shadow = shadow, advisory = advisory, holds = holds,
    window = window, forget = forget, timeout = timeout, aftermath = aftermath, limit = limit, capacity = capacity,
    cost = cost, delay = delay, place = place, value = value, spelling = spelling, ladder = string.sub(text, rest),
  }
  if verb == HIT and form == FIXED and cost <= capacity then
    op.cost_text, op.window_text = string.format('%d', cost), string.format('%d', window)
  end
  return op
end

local function run(key, op, verb)
  return verb == HIT and op.cost_text and increment(key, op) or edit(key, op, verb)
end

local parsed, results, stopped = {}, {}, false
for i = 1, #KEYS do
  local op = parsed[ARGV[i]]
  if not op then
    op = parse(ARGV[i])
    parsed[ARGV[i]] = op
  end
  if op.first == 1 then stopped = false end
  local admitting = admits(op.verb)
  -- One key's error must not cost the batch's other decisions their answers.
  local ok, result = pcall(run, KEYS[i], op, stopped and admitting and PEEK or op.verb)
  if not ok then
    result = '!' .. tostring(type(result) == 'table' and result.err or result)
  elseif admitting and op.advisory == 0 and string.byte(result) ~= OK then
    stopped = true
  end
  results[i] = result
end
return results
