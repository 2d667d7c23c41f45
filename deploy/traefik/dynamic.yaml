http:
  middlewares:
    iplock:
      chain:
        middlewares: [iplock-token, iplock-ask, iplock-hide-token]
    iplock-token:
      headers:
        customRequestHeaders:
          X-Iplock-Token: '{{ env "IPLOCK_API_TOKEN" }}'
    iplock-ask:
      forwardAuth:
        address: http://127.0.0.1:8470/v1/auth/traefik
        # With true, Traefik would pass on a peer's own X-Forwarded-Uri and -Method.
        trustForwardHeader: false
    iplock-hide-token:
      headers:
        customRequestHeaders:
          X-Iplock-Token: ""
  routers:
    application:
      rule: PathPrefix(`/`)
      middlewares: [iplock]
      service: application
  services:
    application:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
