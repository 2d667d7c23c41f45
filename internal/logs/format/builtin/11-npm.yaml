name: npm
about: the logs of Nginx Proxy Manager
also: [nginx]
# A path has its quotes escaped. Proxy hosts write two more fields before the status than the default host does.
pattern: '^\[(?P<time>[^\]]+)\] (?:\S+ (?:[\d-]+(?:, [\d-]+)*) )?(?P<status>\d{3}) - (?P<method>\S+) \S+ (?P<host>\S+) "(?P<path>[^"]*)" \[Client (?P<ip>[^\]]+)\] [^"]*"[^"]*" "(?P<referer>[^"]*)"'
samples:
  - line: '[31/Jan/2030:12:00:00 +0000] - 404 404 - GET https a.example "/.env" [Client 203.0.113.7] [Length 12] [Gzip -] [Sent-to 10.0.0.5] "agent" "-"'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET host=a.example path=/.env status=404
