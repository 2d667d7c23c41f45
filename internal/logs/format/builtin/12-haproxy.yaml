name: haproxy
about: HAProxy's option httplog
pattern: '^(?P<ip>[\da-fA-F.:]+):\d+ \[(?P<time>[^\]]+)\] \S+ \S+ [\d/+-]+ (?P<status>-?\d+) [^"]*"(?P<request>[^"]*)'
ignore: ['^(?:Proxy|Server|backend|\[(?:NOTICE|WARNING|ALERT)\]) ', '^\S+:\d+ \[[^\]]+\] \S+: ']
samples:
  - line: '203.0.113.7:41000 [31/Jan/2030:12:00:00.120] front~ back/s1 0/0/1/2/3 404 120 - - ---- 1/1/0/0/0 0/0 {a.example} "GET https://a.example/.env HTTP/2.0"'
    reads: ip=203.0.113.7 method=GET host=a.example path=/.env status=404
