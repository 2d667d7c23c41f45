-- Asks iplock about each request, and sends its refusal.

local TIMEOUT_MS = 2000
-- The call must fit HAProxy's defaults for tune.http.maxhdr and tune.bufsize. One with too many headers can crash it.
local MAX_LINES, MAX_BYTES = 85, 13000
local token = os.getenv('IPLOCK_API_TOKEN') or 'none'
-- These are about one connection or one body, and so are not passed on.
local own_headers = { connection = true, ['content-length'] = true, ['transfer-encoding'] = true, expect = true, upgrade = true }

-- HAProxy numbers a header's lines from 0, but takes them numbered from 1.
local function lines_of(numbered)
  local lines = {}
  for i = 0, #numbered do lines[#lines + 1] = numbered[i] end
  return lines
end

local function headers_for(txn)
  local sent, headers = txn.http:req_get_headers(), {}
  for name, numbered in pairs(sent) do
    if not own_headers[name] then headers[name] = lines_of(numbered) end
  end
  local hops = headers['x-forwarded-for'] or {}
  hops[#hops + 1] = txn.f:src()
  headers['x-forwarded-for'] = hops
  headers['x-forwarded-method'] = { txn.f:method() }
  headers['x-forwarded-uri'] = { txn.f:pathq() or '/' }
  headers['x-forwarded-host'] = headers.host
  headers.host = nil
  headers['x-original-body'] = { (sent['content-length'] or sent['transfer-encoding'] or { [0] = '0' })[0] }
  headers['x-iplock-token'] = { token }
  return headers
end

local function fits(headers)
  local count, bytes = 0, 0
  for name, lines in pairs(headers) do
    for _, line in ipairs(lines) do
      count = count + 1
      bytes = bytes + #name + #line + 8
    end
  end
  return count <= MAX_LINES and bytes <= MAX_BYTES
end

local function ask(daemon, headers)
  return core.httpclient():get { url = daemon .. '/v1/auth/haproxy', headers = headers, timeout = TIMEOUT_MS }
end

-- iplock's own answers say that they are not to be stored. HAProxy's, when it cannot reach the daemon, do not.
local function is_refusal(answer)
  if not answer or not answer.status or answer.status == 0 or answer.status == 200 then return false end
  local caching = answer.headers['cache-control']
  return answer.status < 500 or caching ~= nil and caching[0] == 'no-store'
end

core.register_action('iplock', { 'http-req' }, function(txn, daemon)
  local headers = headers_for(txn)
  if not fits(headers) then return txn:done(txn:reply { status = 431 }) end
  -- After an error HAProxy would let the request through.
  local was_sent, answer = pcall(ask, daemon, headers)
  if not was_sent then return txn:done(txn:reply { status = 400 }) end
  if not is_refusal(answer) then return end
  -- The style and scripts of iplock's pages come as refusals, with their true status in a header.
  local true_status = answer.headers['x-iplock-status']
  local status = true_status and tonumber(true_status[0]) or answer.status
  local reply = txn:reply { status = status, body = answer.body }
  for name, numbered in pairs(answer.headers) do
    if not own_headers[name] then reply:add_header(name, numbered[0]) end
  end
  txn:done(reply)
end, 1)
