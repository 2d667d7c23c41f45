# Every key that a policy of this release can have.
version: 1
shadow: false
outage: local
client_ip:
  trusted_proxies: [10.0.0.0/8, unix]
  trusted_proxy_files: [ranges.txt]
  header: X-Forwarded-For
  ipv6_prefix: 64
lists:
  allow: [192.0.2.1]
  allow_files: [ranges.txt]
  deny: [198.51.100.66]
  deny_files: [ranges.txt]
networks: {office: [192.0.2.128/25]}
network_files: {partners: [ranges.txt]}
attributes:
  api_key: {header: X-API-Key, secret: true}
  cart: {cookie: cart}
  phone: {query: phone, normalize: digits, required: true}
shared_exits:
  accounts: 2
  keep: 7d
  stuffing_accounts: 30
  stuffing_window: 15m
  stuffing_daily_accounts: 100
  stuffing_ratio: 2
  targeted_failures: 100
  targeted_accounts: 2
  suspend: 24h
scenes:
  login:
    count: failures
    match: {paths: [/login], except: [/login/help], methods: [POST], hosts: [example.org]}
    login:
      account_field: user
      success: {status: [302], location: [/home], cookie: session}
      cancel: {status: [503]}
    devices: {limit: 5, account_limit: 15, window: 24h, lifetime: 90d}
    outage: closed
    attempt_timeout: 1m
    busy_wait: 1s
    rules:
      - {name: ip, by: [ip], limit: 10, window: 1h, ban: [1h, 24h], forget: 48h, rolling: true, limit_for: {office: 30}, exempt: [shared]}
      - {name: account, by: [account], limit: 5, window: 1h, ban: [1h]}
  files:
    count: failures
    match: {paths: ["/files/**"], except_methods: [OPTIONS]}
    login: {basic_auth: true, success: {status: [200]}}
    challenge_when_degraded: false
    rules:
      - {name: surge, by: [scene], limit: 100, window: 10m, action: challenge}
  forms:
    count: requests
    rules:
      - {name: fixed, by: [ip], limit: 10, window: 1h}
      - {name: sliding, by: [ip], algorithm: sliding, limit: 10, window: 1h}
      - {name: bucket, by: [api_key], algorithm: bucket, limit: 10, window: 24h, burst: 20}
      - {name: fixed_distinct, by: [subnet], distinct: path, limit: 10, window: 1h}
      - {name: sliding_distinct, by: [ip, account], distinct: path, algorithm: sliding, limit: 10, window: 1h}
  trial:
    count: requests
    shadow: true
    allow_only: [partners]
    rules:
      - {name: ip, by: [ip], limit: 1, window: 1h, ban: [1h], shadow: true}
  scanner:
    count: responses
    match: {status: [404]}
    rules:
      - {name: probes, by: [ip], distinct: path, limit: 3, window: 10m, ban: [24h], ban_scope: all}
  traps:
    count: requests
    rules:
      - {name: secrets, by: [ip], match: {paths: [/.env]}, trap: true, ban: [24h], ban_scope: all}
