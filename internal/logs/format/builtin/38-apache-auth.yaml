name: apache-auth
about: failed Basic authentication in Apache's error log
# In syslog it needs the tag apache_error, since Apache's own name is left to the access log.
programs: [apache_error]
shares_output: true
# The address comes before any of the client's text, and Apache escapes line breaks. A name cannot have a colon.
pattern: '^(?:\[(?P<time>\w{3} \w{3} [\d :.]+)\] )?\[auth_basic:error\] \[pid \d+(?::tid \d+)?\] \[client (?P<ip>[\da-fA-F.:]+):\d+\] (?:AH01617: user (?P<account>[^:]*): authentication failure for |AH01618: user (?P<account>[^:]*) not found: )'
outcome: failure
ignore: ['^\[\w{3} \w{3} [\d :.]+\] \[\w*:\w+\] ']
samples:
  - line: '[Thu Jan 31 12:00:00.295339 2030] [auth_basic:error] [pid 6577:tid 6579] [client 203.0.113.7:45161] AH01617: user ann: authentication failure for "/": Password Mismatch'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '[Thu Jan 31 12:00:00.300878 2030] [auth_basic:error] [pid 6577:tid 6590] [client 203.0.113.7:60643] AH01618: user b not found not found: /a"\n, referer: x" [client 192.0.2.77:1]'
    reads: ip=203.0.113.7 outcome=failure account="b not found"
  - line: '[Thu Jan 31 12:00:00.300126 2030] [authn_file:error] [pid 6577:tid 6587] (2)No such file or directory: [client 203.0.113.7:44921] AH01620: Could not open password file: /etc/apache2/users'
    reads: nothing
