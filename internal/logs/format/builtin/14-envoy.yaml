name: envoy
about: Envoy's default access log, with use_remote_address on
# The default has no peer: the client is the last address of X-Forwarded-For, which Envoy appends only with use_remote_address.
# Envoy escapes no quotes, so the pattern is tied to both ends of the line, and a line with a stray quote is not read.
pattern: '^\[(?P<time>\d{4}-[^\]]+)\] "(?P<request>\S+ \S+ \S+)" (?P<status>\d+) \S+ \d+ \d+ \d+ \S+ "(?P<forwarded>[^"]*)" "[^"]*" "[^"]*" "(?P<host>[^"]*)" "[^"]*"$'
ignore: ['^\[[^\]]+\]\[\d+\]\[']
samples:
  - line: '[2030-01-31T12:00:00.100Z] "GET /.env HTTP/1.1" 404 - 0 12 3 2 "192.0.2.77, 203.0.113.7" "agent" "0a1b" "a.example" "10.0.0.5:80"'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 forwarded=192.0.2.77 method=GET host=a.example path=/.env status=404
