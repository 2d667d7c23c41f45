name: requests
about: requests as JSON or a table, under the names of nginx's variables, of W3C logs such as IIS's, or other usual ones
also: [nginx, w3c, iis, csv, json, jsonl]
columns:
  time: [time_iso8601, time_local, time, timestamp, msec, ts, datetime]
  date: date
  ip: [remote_addr, c-ip, remote_ip, client_ip, ip]
  forwarded: [http_x_forwarded_for, x-forwarded-for, cs(X-Forwarded-For)]
  request: request
  method: [request_method, cs-method, method]
  host: [host, http_host, cs-host, x-host-header, server_name]
  path: [request_uri, cs-uri-stem, cs-uri, uri, path, url]
  query: [cs-uri-query, args, query_string]
  status: [status, sc-status, status_code]
  referer: [http_referer, http_referrer, cs(Referer), referer, referrer]
  user: [remote_user, cs-username]
ignore: ['^#']
samples:
  - line: '{"time_iso8601":"2030-01-31T13:00:00+01:00","remote_addr":"203.0.113.7","request":"GET /a HTTP/1.1","status":"404","http_user_agent":"\x22"}'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET path=/a status=404
  - line: |
      #Fields: date time s-ip cs-method cs-uri-stem cs-uri-query cs-username c-ip cs(Referer) sc-status
      2030-01-31 12:00:00 10.0.0.5 GET /a b=1 - 203.0.113.7 - 404
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 method=GET path=/a?b=1 status=404
