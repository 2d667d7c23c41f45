name: logins
about: login events as JSON or a table, under their usual names, as from --event-log, a database or Entra
also: [csv, json, jsonl, entra]
columns:
  time: [time, timestamp, date (UTC), datetime, created_at, created_date_time, attempt_time, event_time, ts]
  date: date
  ip: [ip, ip_address, client_ip, remote_addr, remote_ip, source_ip, src_ip, ip_addr, client.ip]
  account: [account, username, user_principal_name, user, email, login, user_id, user.email]
  outcome: [outcome, result, status, event.outcome]
  success: [success, succeeded, successful]
  scene: scene
  password_fingerprint: password_fingerprint
  call: call
  attrs: attrs
  device_id: device_id
  challenge_passed: challenge_passed
samples:
  - line: '{"time":"2030-01-31T12:00:00Z","ip":"203.0.113.7","call":"check","scene":"sms","attrs":{"phone":"+1 555 0100"}}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 call=check scene=sms attrs.phone="+1 555 0100"
  - line: '{"time":"2030-01-31T12:00:00Z","ip":"203.0.113.7","account":"ann","outcome":"failure","scene":"pin"}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann scene=pin
  - line: |
      id;User ID;IP address;success;created_at
      1;ann;203.0.113.7;f;31.01.2030 12:00
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann
