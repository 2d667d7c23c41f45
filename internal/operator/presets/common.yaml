    devices: {}
    familiar: {}
    rules:
      - {name: ip, by: [ip], limit: 10, window: 15m, ban: [15m, 1h, 24h], exempt: [shared]}
      - {name: account, by: [account], limit: 5, window: 15m, ban: [30m]}
      - {name: daily, by: [account], algorithm: sliding, limit: 20, window: 24h, keep_on_success: true}
      - {name: daily_ip, by: [ip], algorithm: sliding, limit: 50, window: 24h, keep_on_success: true, limit_for: {shared: 500}}
      - {name: spray, by: [guess], distinct: account, limit: 10, window: 24h}
      - {name: surge, by: [scene], limit: 30, window: 1h, share: 0.5, action: challenge}
  scanner:
    count: responses
    match: {status: [401, 403, 404, 444]}
    credit_served: true
    rules:
      - name: probes
        match: {status: [403, 404, 444], methods: [GET, HEAD, POST], unprompted: true}
        by: [ip]
        distinct: path
        limit: 30
        window: 10m
        ban: [10m, 1h, 24h]
        ban_scope: web
        exempt: [shared]
      - {name: misses, match: {embedded: false}, by: [ip], distinct: path, limit: 400, window: 10m, ban: [10m, 1h, 24h], ban_scope: web, exempt: [shared]}
      - {name: embedded, match: {embedded: true}, by: [ip], distinct: path, limit: 400, window: 10m, ban: [10m, 1h, 24h], ban_scope: web, exempt: [shared]}
  traps:
    count: requests
    match: {paths: [/.env, /.git/config, /wp-config.php.bak]}
    rules:
      - {name: secrets, by: [ip], trap: true, ban: [10m, 1h, 24h], ban_scope: web, exempt: [shared]}
