name: auth0
about: Auth0's tenant log
also: [csv, json, jsonl]
columns:
  time: [date, data.date]
  ip: [ip, data.ip]
  account: [user_name, data.user_name]
  outcome: [type, data.type]
# fp is a wrong password, and fu an unknown name.
outcomes: {s: success, sepft: success, fp: failure, fu: failure, fepft: failure}
samples:
  - line: '{"date":"2030-01-31T12:00:00.000Z","type":"fp","ip":"203.0.113.7","user_name":"ann"}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann
