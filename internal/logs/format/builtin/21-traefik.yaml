name: traefik
about: Traefik's access log as JSON
also: [json, jsonl]
json:
  time: [StartUTC, time]
  ip: ClientAddr
  forwarded: ClientHost # Traefik puts X-Forwarded-For here
  method: RequestMethod
  host: RequestHost
  path: RequestPath
  status: DownstreamStatus
  referer: request_Referer
  user: ClientUsername
ignore: ['^\{.*"level":']
samples:
  - line: '{"ClientAddr":"10.0.0.1:5","ClientHost":"203.0.113.7","DownstreamStatus":404,"RequestMethod":"GET","RequestPath":"/a","StartUTC":"2030-01-31T12:00:00Z"}'
    reads: 2030-01-31T12:00:00Z ip=10.0.0.1 forwarded=203.0.113.7 method=GET path=/a status=404
