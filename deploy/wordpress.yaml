# A policy for an unmodified WordPress site:
#   iplock serve --policy THIS_FILE --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080
version: 1
attributes:
  account: {normalize: ascii} # WordPress reads bób as bob
scenes:
  login:
    count: failures
    attempt_timeout: 15m # an upload with a password is an attempt until it is answered
    logins:
      # If the site is in a folder, add its two paths: those with ** are guarded, but earn no success.
      - match: {paths: [/wp-login.php, /**/wp-login.php/**], methods: [POST]}
        format: form
        account_field: log
        password_field: pwd
        success:
          - {status: [302], cookie: wordpress_logged_in_*}
          - {status: [200], cookie: wordpress_logged_in_*} # the dialog for an expired login
        cancel:
          - {status: [503]}
          - {status: [200], contains: <form, lacks: name="pwd"} # a plugin asks for a second factor
      - match: {paths: [/xmlrpc.php, /**/xmlrpc.php/**], methods: [POST]}
        format: xmlrpc
        success: {status: [200], contains: <params>, lacks: faultCode}
        failure: {fault: 403}
        cancel: # 403 for a call that had the right password
          - {contains: "<string>Invalid ", lacks: Incorrect username}
          - {contains: "<string>Sorry, comments", lacks: Incorrect username}
      # Application passwords. Most pages ignore them, so no answer counts as a success.
      - match: {query: {_envelope: ["*"]}} # this moves the status into the body
        basic_auth: true
        failure: [{status: [401]}, {status: [200], json: {status: 401}}]
      - match: {}
        basic_auth: true
        failure: {status: [401]}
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
