name: dovecot
about: Dovecot's logins, which it logs when the connection ends
programs: ['dovecot*', '*-login']
scene: mail
# The name is the client's own text, so the last rip= counts.
rules:
  - pattern: '^(?:\w+-login: )?(?:Info: )?(?:Disconnected|Aborted|Login aborted).*?\(auth failed, (?P<times>\d+) attempts[^)]*\)[^:]*: user=<(?P<account>.*)>, (?:method=\S+ )?rip=(?P<ip>[\da-fA-F.:]+)'
    outcome: failure
  - pattern: '^(?:\w+-login: )?(?:Info: )?(?:Login|Logged in): user=<(?P<account>.*)>, method=\S+ rip=(?P<ip>[\da-fA-F.:]+)'
    outcome: success
samples:
  - line: 'imap-login: Disconnected: Connection closed (auth failed, 2 attempts in 6 secs): user=<a>, rip=192.0.2.77, b>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5, TLS, session=<abc>'
    reads: ip=203.0.113.7 outcome=failure account="a>, rip=192.0.2.77, b" times=2
  - line: 'pop3-login: Login aborted: Connection closed (auth failed, 1 attempts in 2 secs) (auth_failed): user=<ann>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: 'imap-login: Login: user=<ann>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5, mpid=77, TLS, session=<abc>'
    reads: ip=203.0.113.7 outcome=success account=ann
