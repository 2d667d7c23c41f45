name: caddy
about: Caddy's access log, as JSON or for a console
also: [json, jsonl]
rules:
  - json:
      time: ts
      kind: logger
      ip: [request.remote_ip, request.remote_addr]
      forwarded: request.headers.X-Forwarded-For
      method: request.method
      host: request.host
      path: request.uri
      status: status
      referer: request.headers.Referer
      user: request.headers.Authorization
    kinds: '^(?:http\.log\.access.*)?$'
  - pattern: '^(?P<time>[^\t]+)\t[^\t]+\thttp\.log\.access[^\t]*\t[^\t]*\t(?P<json>\{.*\})$'
    json:
      ip: [request.remote_ip, request.remote_addr]
      forwarded: request.headers.X-Forwarded-For
      method: request.method
      host: request.host
      path: request.uri
      status: status
      referer: request.headers.Referer
      user: request.headers.Authorization
ignore: ['^\{"level":', '^[^\t]+\t\S*(?i:debug|info|warn|error)\S*\t']
samples:
  - line: '{"level":"error","ts":1896091200.5,"logger":"http.log.access","request":{"remote_ip":"10.0.0.1","method":"GET","uri":"/a","headers":{"X_Forwarded_For":["192.0.2.77"],"X-Forwarded-For":["203.0.113.7"]}},"status":404}'
    reads: 2030-01-31T12:00:00Z ip=10.0.0.1 forwarded=203.0.113.7 method=GET path=/a status=404
  - line: '{"level":"error","ts":1896091200.5,"logger":"http.log.error","request":{"remote_ip":"203.0.113.7","method":"GET","uri":"/a"},"status":502}'
    reads: nothing
  - line: "2030/01/31 12:00:00.100\tINFO\thttp.log.access\thandled request\t{\"request\": {\"remote_ip\": \"203.0.113.7\", \"method\": \"GET\", \"uri\": \"/a\"}, \"status\": 404}"
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET path=/a status=404
