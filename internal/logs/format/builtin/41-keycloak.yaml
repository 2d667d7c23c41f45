name: keycloak
about: Keycloak's user events
also: [json, jsonl]
json:
  time: time
  ip: ipAddress
  account: [details.username, userId]
  outcome: type
outcomes: {LOGIN: success, LOGIN_ERROR: failure}
samples:
  - line: '{"time":1896091200000,"type":"LOGIN_ERROR","ipAddress":"203.0.113.7","details":{"username":"ann"}}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann
