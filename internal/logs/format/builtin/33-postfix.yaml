name: postfix
about: Postfix's SASL logins
programs: ['postfix*']
scene: mail
# The client's address comes first, and Postfix has checked the host name before it.
rules:
  # An authentication server that is down is not the client's failure.
  - pattern: '^warning: [^\s\[]+\[(?P<ip>[\da-fA-F.:]+)\](?::\d+)?: SASL \S+ authentication failed: (?:Connection lost to authentication server|Invalid authentication mechanism|generic failure|no mechanism available)'
    outcome: cancel
  - pattern: '^warning: [^\s\[]+\[(?P<ip>[\da-fA-F.:]+)\](?::\d+)?: SASL \S+ authentication failed(?:.*?, sasl_username=(?:\(unavailable\)|(?P<account>.*)))?'
    outcome: failure
  - pattern: '^\w+: client=[^\s\[]+\[(?P<ip>[\da-fA-F.:]+)\](?::\d+)?, sasl_method=\S+ sasl_username=(?P<account>[^,]*)'
    outcome: success
samples:
  - line: 'warning: unknown[203.0.113.7]: SASL LOGIN authentication failed: UGFzc3dvcmQ6'
    reads: ip=203.0.113.7 outcome=failure
  - line: 'warning: a.example[203.0.113.7]: SASL PLAIN authentication failed: (reason unavailable), sasl_username=x[192.0.2.77]'
    reads: ip=203.0.113.7 outcome=failure account=x[192.0.2.77]
  - line: 'warning: unknown[203.0.113.7]: SASL PLAIN authentication failed: Connection lost to authentication server'
    reads: ip=203.0.113.7 outcome=cancel
  - line: '4F2A91C0: client=unknown[203.0.113.7], sasl_method=PLAIN, sasl_username=ann'
    reads: ip=203.0.113.7 outcome=success account=ann
