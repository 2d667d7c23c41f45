name: postgresql
about: PostgreSQL's jsonlog, and its text log if log_line_prefix has the address
also: [postgres]
programs: [postgres, postgresql.service, 'postgresql@*']
scene: database
rules:
  # 28P01 is a wrong password. A quote within a value is escaped, so only the server can write these keys.
  - pattern: '^(?P<json>\{"timestamp":.*"remote_port":.*"error_severity":"FATAL","state_code":"28P01",.*)$'
    json: {time: timestamp, ip: remote_host, account: user}
    outcome: failure
  - pattern: '^(?P<json>\{"timestamp":.*"remote_port":.*"error_severity":"LOG","message":"connection authorized: .*)$'
    json: {time: timestamp, ip: remote_host, account: user}
    outcome: success
  # The prefix is: syslog's number of a message's first line, the time, any [numbers], the address, and perhaps user@database.
  # Under a prefix without %h, a name could stand where the address should. So one that could be or hold an address is not read.
  - pattern: '^(?:\[\d+(?:-1)?\] )?(?P<time>\d{4}-\S+ [\d:.]+ [\w+-]+)(?: \[[\d-]+\]:?)*[ :](?:user=[^,]*,db=[^,]*,(?:app=[^,]*,)?client=)?(?P<ip>[\da-fA-F]*[.:][\da-fA-F.:]+)(?:\(\d+\))?[ :](?:\S+@\S+ |\S+@\S+:\[\d+\]:)?FATAL:  password authentication failed for user "(?P<account>[\d.]*[^\s\d.:(",][^\s:(",]*)"$'
    outcome: failure
  - pattern: '^(?:\[\d+(?:-1)?\] )?(?P<time>\d{4}-\S+ [\d:.]+ [\w+-]+)(?: \[[\d-]+\]:?)*[ :](?:user=[^,]*,db=[^,]*,(?:app=[^,]*,)?client=)?(?P<ip>[\da-fA-F]*[.:][\da-fA-F.:]+)(?:\(\d+\))?[ :](?:\S+@\S+ |\S+@\S+:\[\d+\]:)?LOG:  connection authorized: user=(?P<account>[\d.]*[^\s\d.:(",][^\s:(",]*) database=[^:]*$'
    outcome: success
ignore: ['^\{"timestamp":.*"error_severity":', '^\d{4}-.*[ :](?:LOG|DETAIL|HINT|STATEMENT|WARNING|ERROR):  ']
samples:
  - line: '{"timestamp":"2030-01-31 12:00:00.574 UTC","user":"a\"\n192.0.2.77","dbname":"postgres","pid":9882,"remote_host":"203.0.113.7","remote_port":50447,"error_severity":"FATAL","state_code":"28P01","message":"password authentication failed for user \"a\"\n192.0.2.77\""}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account="a\"\n192.0.2.77"
  - line: '{"timestamp":"2030-01-31 12:00:00.599 UTC","user":"ann","dbname":"postgres","pid":9884,"remote_host":"203.0.113.7","remote_port":52331,"error_severity":"LOG","message":"connection authorized: user=ann database=postgres"}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=success account=ann
  - line: '2030-01-31 12:00:00.567 UTC [9877] 203.0.113.7 ann@postgres FATAL:  password authentication failed for user "ann"'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann
  - line: '2030-01-31 15:00:00 +03:2001:db8::7(56849):ann@postgres:[9998]:FATAL:  password authentication failed for user "ann"'
    reads: 2030-01-31T12:00:00Z ip=2001:db8::7 outcome=failure account=ann
  - line: '2030-01-31 12:00:00 UTC [9877]: user=ann,db=postgres,app=[unknown],client=203.0.113.7 FATAL:  password authentication failed for user "ann"'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '<134>Jan 31 12:00:00 postgres[9884]: [7-1] 2030-01-31 12:00:00.599 UTC [9884] 203.0.113.7 ann@postgres LOG:  connection authorized: user=ann database=postgres'
    reads: ip=203.0.113.7 outcome=success account=ann
  - line: '<131>Jan 31 12:00:00 postgres[9882]: [6-2] 2030-01-31 12:00:00 UTC [1] 192.0.2.77 a@b FATAL:  password authentication failed for user "ann"'
    reads: nothing
  - line: '<131>Jan 31 12:00:00 postgres[9882]: [6-1] 2030-01-31 12:00:00.567 UTC [9882] 192.0.2.77 a@postgres FATAL:  password authentication failed for user "192.0.2.77 a"'
    reads: nothing
  - line: '<131>Jan 31 12:00:00 postgres[9895]: [6-1] 2030-01-31 12:00:00.628 UTC [9895] 203.0.113.7 ann@postgres FATAL:  no pg_hba.conf entry for host "203.0.113.7", user "ann", database "postgres", no encryption'
    reads: nothing
