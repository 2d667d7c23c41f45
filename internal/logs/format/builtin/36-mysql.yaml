name: mysql
about: MySQL's error log, with log_error_verbosity = 3
also: [mariadb]
programs: [mysqld, mysql.service, mysqld.service]
scene: database
# MY-010926 is a refused login. MySQL turns a line break in a name into a space, so the last address counts.
pattern: '^(?P<time>\d{4}-\S+) \d+ \[Note\] \[MY-010926\] \[Server\] Access denied for user ''(?P<account>.*)''@''(?P<ip>[^''.:]*[.:][^'']*)'' \(using password: \w+\)$'
outcome: failure
ignore: ['^\d{4}-\S+ \d+ \[\w+\] \[MY-\d+\] ']
samples:
  - line: "2030-01-31T12:00:00.967245Z 9 [Note] [MY-010926] [Server] Access denied for user 'ann'@'203.0.113.7' (using password: YES)"
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure account=ann
  - line: "2030-01-31T12:00:00.150988Z 12 [Note] [MY-010926] [Server] Access denied for user 'a'@'192.0.2.77' b'@'203.0.113.7' (using password: YES)"
    reads: ip=203.0.113.7 outcome=failure account="a'@'192.0.2.77' b"
  - line: "2030-01-31T12:00:00.213901Z 13 [Note] [MY-010914] [Server] Access denied for user 'ann'@'%' to database 'x'@'192.0.2.77'"
    reads: nothing
