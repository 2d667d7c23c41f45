name: alb
about: the access logs of AWS's application and classic load balancers
also: [elb]
pattern: '^(?:[a-z2]+ )?(?P<time>\d{4}-\S+) \S+ (?P<ip>[\da-fA-F.:\[\]]+):\d+ \S+ \S+ \S+ \S+ (?P<status>\d{3}|-) \S+ \d+ \d+ "(?P<request>[^"]*)"'
samples:
  - line: 'h2 2030-01-31T12:00:00.100000Z app/demo/0a1b 203.0.113.7:41000 10.0.0.5:80 0.001 0.002 0.000 404 404 90 120 "GET https://a.example:443/.env HTTP/2.0" "agent" - -'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET host=a.example:443 path=/.env status=404
