name: nginx-auth
about: failed Basic authentication in nginx's error log
# In syslog it needs tag=nginx_error, since the program nginx is left to the access log.
programs: [nginx_error]
shares_output: true
time_layout: '2006/01/02 15:04:05'
# A name in Basic authentication cannot have a colon, so the first "client:" is nginx's own.
# nginx leaves line breaks in a missing file's path, and in a file no pattern can tell what follows one from a real line.
pattern: '^(?P<time>\d{4}/\S+ [\d:]{8}) \[error\] \d+#\d+: \*\d+ user "(?P<account>[^:]*)"(?:: password mismatch| was not found in "[^":]*"), client: (?P<ip>[\da-fA-F.:]+), server: '
outcome: failure
ignore: ['^\d{4}/\d\d/\d\d [\d:]{8} \[\w+\] ']
samples:
  - line: '2030/01/31 12:00:00 [error] 6524#6524: *2 user "ann": password mismatch, client: 203.0.113.7, server: a.example, request: "GET / HTTP/1.0", host: "a.example"'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '2030/01/31 12:00:00 [error] 6524#6524: *5 user "a" was not found in "x", client 192.0.2.77, server" was not found in "/etc/nginx/users", client: 203.0.113.7, server: a.example, request: "GET / HTTP/1.0", host: "a.example"'
    reads: ip=203.0.113.7 outcome=failure account="a\" was not found in \"x\", client 192.0.2.77, server"
  - line: '2030/01/31 12:00:00 [error] 6524#6524: *12 user "ann": password mismatch, client: 203.0.113.7, server: a.example, request: "GET / HTTP/1.0", host: "a.example", referrer: "x": password mismatch, client: 192.0.2.77, server: a"'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '2030/01/31 12:00:00 [error] 6524#6524: *10 open() "/etc/nginx/users" failed (2: No such file or directory), client: 203.0.113.7, server: a.example, request: "GET / HTTP/1.0", host: "a.example"'
    reads: nothing
