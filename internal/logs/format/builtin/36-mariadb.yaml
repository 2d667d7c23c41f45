name: mariadb
about: MariaDB's error log, and its audit plugin's messages to syslog
also: [mysql]
programs: [mariadbd, mysqld, mariadb.service, mysql-server_auditing]
scene: database
time_layout: '2006-01-02 15:04:05'
rules:
  # A refused database is logged in like words, and its name is the client's own text. So the user name may have no quote.
  # MariaDB leaves line breaks in a name, and no pattern can tell what follows one from a real line.
  - pattern: '^(?P<time>\d{4}-\S+ +[\d:]+) \d+ \[Warning\] Access denied for user ''(?P<account>[^'']*)''@''(?P<ip>[^''.:]*[.:][^'']*)''(?: \(using password: \w+\))?$'
    outcome: failure
  # The audit plugin escapes no comma, so a line with one too many is not read. 1045 and 1698 are "access denied".
  - pattern: '^[^\s,]*,(?P<account>[^,]*),(?P<ip>[\da-fA-F.:]+),\d+,0,FAILED_CONNECT,[^,]*,,(?:1045|1698)$'
    outcome: failure
  - pattern: '^[^\s,]*,(?P<account>[^,]*),(?P<ip>[\da-fA-F.:]+),\d+,0,CONNECT,[^,]*,,0$'
    outcome: success
ignore: ['^\d{4}-\S+ +[\d:]+ \d+ \[(?:Note|Warning|ERROR)\] ', '^Version: ''']
samples:
  - line: "2030-01-31  9:00:00 5 [Warning] Access denied for user 'ann'@'203.0.113.7' (using password: YES)"
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: "2030-01-31 12:00:00 6 [Warning] Access denied for user 'bob'@'203.0.113.7'"
    reads: ip=203.0.113.7 outcome=failure account=bob
  - line: "2030-01-31 12:00:00 8 [Warning] Access denied for user 'a'@'192.0.2.77' (using password: YES)'@'203.0.113.7' (using password: YES)"
    reads: nothing
  - line: "2030-01-31 12:00:00 15 [Warning] Access denied for user 'ann'@'%' to database 'x'@'192.0.2.77'"
    reads: nothing
  - line: "2030-01-31 12:00:00 17 [Warning] Access denied for user 'ann'@'localhost' (using password: YES)"
    reads: nothing
  - line: '<14>Jan 31 12:00:00 mysql-server_auditing:  db,ann,203.0.113.7,5,0,FAILED_CONNECT,,,1045'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '<14>Jan 31 12:00:00 mysql-server_auditing:  db,ann,203.0.113.7,13,0,CONNECT,,,0'
    reads: ip=203.0.113.7 outcome=success account=ann
  - line: '<14>Jan 31 12:00:00 mysql-server_auditing:  db,a,192.0.2.77,5,0,FAILED_CONNECT,x,203.0.113.7,5,0,FAILED_CONNECT,,,1045'
    reads: nothing
  - line: '<14>Jan 31 12:00:00 mysql-server_auditing:  db,,203.0.113.7,4,0,FAILED_CONNECT,,,1158'
    reads: nothing
