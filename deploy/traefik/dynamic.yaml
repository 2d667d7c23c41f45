http:
  middlewares:
    iplock:
      chain:
        middlewares: [iplock-token, iplock-ask, iplock-hide-token]
    # Use this one instead behind a load balancer that is in the entry point's forwardedHeaders.trustedIPs.
    iplock-behind-balancer:
      chain:
        middlewares: [iplock-token, iplock-drop-claims, iplock-ask-with-hops, iplock-hide-token]
    iplock-token:
      headers:
        customRequestHeaders:
          X-Iplock-Token: '{{ env "IPLOCK_API_TOKEN" }}'
    iplock-ask:
      forwardAuth:
        address: http://127.0.0.1:8470/v1/auth/traefik
        trustForwardHeader: false
    # A balancer passes these on as the client wrote them, and trustForwardHeader would believe them.
    iplock-drop-claims:
      headers:
        customRequestHeaders:
          X-Forwarded-Uri: ""
          X-Forwarded-Method: ""
          X-Forwarded-Host: ""
    iplock-ask-with-hops:
      forwardAuth:
        address: http://127.0.0.1:8470/v1/auth/traefik
        trustForwardHeader: true
    iplock-hide-token:
      headers:
        customRequestHeaders:
          X-Iplock-Token: ""
  routers:
    application:
      rule: PathPrefix(`/`)
      middlewares: [iplock]
      service: application
    # The style and scripts of iplock's pages, which a strict Content-Security-Policy allows only as files.
    iplock-page:
      rule: Path(`/.iplock/page`)
      priority: 10000
      service: iplock
  services:
    iplock:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8470
    application:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
