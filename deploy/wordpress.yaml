# A policy for an unmodified WordPress site:
#   iplock serve --policy deploy/wordpress.yaml --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080
version: 1
scenes:
  login:
    count: failures
    match: {paths: [/wp-login.php, /wp-login.php/**], methods: [POST]}
    login:
      account_field: log
      success: {status: [302], cookie: wordpress_logged_in_*}
      cancel: {status: [503]}
    devices: {}
    rules:
      - {name: ip, by: [ip], limit: 10, window: 15m, ban: [15m, 1h, 24h], exempt: [shared]}
      - {name: account, by: [account], limit: 5, window: 15m, ban: [30m]}
  # XML-RPC takes a password with every call and answers 200 either way, so the calls are counted.
  xmlrpc:
    count: requests
    match: {paths: [/xmlrpc.php, /xmlrpc.php/**], methods: [POST]}
    rules:
      - {name: ip, by: [ip], limit: 20, window: 24h}
  scanner:
    count: responses
    match: {status: [401, 403, 404]}
    rules:
      - {name: probes, by: [ip], distinct: path, limit: 30, window: 10m, ban: [24h], ban_scope: all, exempt: [shared]}
  traps:
    count: requests
    match: {paths: [/.env, /.git/config, /wp-config.php.bak]}
    rules:
      - {name: secrets, by: [ip], trap: true, ban: [24h], ban_scope: all, exempt: [shared]}
