name: vsftpd
about: vsftpd's logins, in its own log or in syslog
programs: [vsftpd, vsftpd.service]
scene: ftp
# A name may have 4,000 bytes, so syslog could cut a line where the client likes. No user has one of over 128.
max_length: 480
# A file name or a password is the client's own text too, and comes after the address. So the line's only quotes must be the address's.
pattern: '^(?:(?P<time>\w{3} \w{3} +\d+ [\d:]{8} \d{4}) \[pid \d+\] )?\[(?P<account>[^"]*)\] (?P<outcome>OK|FAIL) LOGIN: Client "(?P<ip>[\da-fA-F.:]+)"$'
outcomes: {OK: success, FAIL: failure}
ignore: ['^\w{3} \w{3} +\d+ [\d:]{8} \d{4} \[pid \d+\] ']
samples:
  - line: 'Thu Jan 31 12:00:00 2030 [pid 8526] [ann] FAIL LOGIN: Client "203.0.113.7"'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '<94>Jan 31 12:00:00 vsftpd[8686]: [ann] OK LOGIN: Client "203.0.113.7"'
    reads: ip=203.0.113.7 outcome=success account=ann
  - line: 'Thu Jan 31 12:00:00 2030 [pid 8541] [a] FAIL LOGIN: Client "192.0.2.77"] FAIL LOGIN: Client "203.0.113.7"'
    reads: nothing
  - line: 'Thu Jan 31 12:00:00 2030 [pid 8536] [a] OK LOGIN: Client "192.0.2.77", anon password "] FAIL LOGIN: Client "203.0.113.7"'
    reads: nothing
  - line: 'Thu Jan 31 12:00:00 2030 [pid 8549] [ann] FAIL MKDIR: Client "203.0.113.7", "/x] FAIL LOGIN: Client "192.0.2.77"'
    reads: nothing
