name: access
about: the common and combined logs of nginx, Apache and Traefik
also: [nginx, apache, common, combined, traefik]
# The line starts with the address, or with a virtual host and the address, or with X-Forwarded-For, or with an address and more.
# What starts with @ is svlogd's time, and no host.
# A user name is the client's own text, but a quote in it is escaped, so the time ends at the first: ] "
pattern: '^(?:(?P<ip>[^ ,]+) - (?P<user>.*?)|(?P<host>(?:[^ ,:\[@][^ ,:\[]*|\[[\da-fA-F:]+\])(?::\d+)?) (?P<ip>[\da-fA-F.:]+) - (?P<user>.+?)|(?P<forwarded>[^ ",]*,(?:[^"]*?,)? ?[\da-fA-F.:]+) - (?P<user>.*?)|(?P<ip>[\d.]{7,15}|[\da-fA-F]*:[\da-fA-F.:]+) (?P<rest>[^"]+?)) \[(?P<time>[^\[\]]+)\] "(?P<request>[^"\\]*(?:\\.[^"\\]*)*)" (?P<status>\S+)(?: \S+(?: "(?P<referer>[^"\\]*(?:\\.[^"\\]*)*)" "[^"\\]*(?:\\.[^"\\]*)*")?(?: "(?P<appended>[^"\\]*(?:\\.[^"\\]*)*)"| (?P<appended>[\da-fA-F.:, ]+)$)?(?P<rest>.*))?'
ignore:
  - '^\d{4}/\d\d/\d\d [\d:]{8} \[\w+\] ' # nginx's errors, in a container
  - '^\S+ (?:DBG|INF|WRN|ERR) |^time="' # Traefik's own messages
samples:
  - line: '203.0.113.7 - - [31/Jan/2030:13:00:00 +0100] "GET /a?b HTTP/1.1" 404 5'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET path=/a?b status=404
  - line: 'a.example:443 10.0.0.1 - ann [31/Jan/2030:12:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "agent" "203.0.113.7"'
    reads: 2030-01-31T12:00:00Z ip=10.0.0.1 forwarded=203.0.113.7 method=GET host=a.example:443 path=/ status=200 signed_in
  - line: '192.0.2.77:80 203.0.113.7 - - [31/Jan/2030:12:00:00 +0000] "GET / HTTP/1.1" 404 5 "https://a.example/" "192.0.2.77"'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET host=192.0.2.77:80 path=/ status=404 prompted
  - line: '203.0.113.7 a.example x, 192.0.2.9 - y [31/Jan/2030:12:00:00 +0000] "GET / HTTP/1.1" 404 5'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET path=/ status=404
