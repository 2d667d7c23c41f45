# The scene for ratelimit.yaml.
scenes:
  edge:
    count: requests
    rules:
      - {name: address, by: [ip], limit: 300, window: 1m}
      - {name: key, by: [api_key], limit: 20, window: 1m, limit_by: {plan: {pro: 100}}}
