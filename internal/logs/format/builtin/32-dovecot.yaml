name: dovecot
about: Dovecot's logins, which it logs when the connection ends
programs: ['dovecot*', '*-login']
scene: mail
# The name is the client's own text, so the last rip= counts.
# A closing line names only the last outcome, so a guesser who aborts his last try must not hide the others.
rules:
  - pattern: '^(?:\w+-login: )?(?:Info: )?(?:Disconnected|Aborted|Login aborted).*?\((?:auth failed|auth aborted by client|proxy dest auth(?:entication)? fail(?:ed|ure)), (?P<times>\d+) attempts[^)]*\)[^:]*: user=<(?P<account>.*)>, (?:method=\S+ )?rip=(?P<ip>[\da-fA-F.:]+)'
    outcome: failure
  # A phone that loses its signal leaves one try unfinished, so only several are failures.
  - pattern: '^(?:\w+-login: )?(?:Info: )?Login aborted.*?\(client didn.t finish SASL auth, (?P<times>[2-9]|\d\d+) attempts[^)]*\)[^:]*: user=<(?P<account>.*)>, (?:method=\S+ )?rip=(?P<ip>[\da-fA-F.:]+)'
    outcome: failure
  - pattern: '^(?:\w+-login: )?(?:Info: )?(?:Disconnected|Aborted|Login aborted).*?\(proxy dest auth failed\)[^:]*: user=<(?P<account>.*)>, (?:method=\S+ )?rip=(?P<ip>[\da-fA-F.:]+)'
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
  - line: 'imap-login: Login aborted: Logged out (auth aborted by client, 5 attempts in 20 secs) (auth_aborted_by_client): user=<ann>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5'
    reads: ip=203.0.113.7 outcome=failure account=ann times=5
  - line: "imap-login: Login aborted: Connection closed (client didn't finish SASL auth, 1 attempts in 2 secs) (auth_waiting_client): user=<>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5"
    reads: nothing
  - line: 'imap-login: Disconnected: Connection closed (proxy dest auth failed): user=<ann>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: 'imap-login: Login aborted: Logged out (proxy dest authentication failure, 2 attempts in 4 secs) (proxy_dest_auth_failed): user=<ann>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5'
    reads: ip=203.0.113.7 outcome=failure account=ann times=2
