name: okta
about: Okta's system log
also: [csv, json, jsonl]
columns:
  time: [timestamp, published]
  kind: event_type
  ip: client.ip_address
  account: actor.alternate_id
  outcome: outcome.result
kinds: '^user\.session\.start$'
outcomes: {success: success, failure: failure}
samples:
  - line: |
      event_type,timestamp,outcome.result,actor.alternate_id,client.ip_address
      user.session.start,2030-01-31T12:00:00.000Z,FAILURE,ann,203.0.113.7
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann
  - line: '{"eventType":"user.session.end","published":"2030-01-31T12:00:00Z","outcome":{"result":"SUCCESS"},"client":{"ipAddress":"203.0.113.7"}}'
    reads: nothing
