# Traefik on port 8080, in front of an application on port 3000.
#   cd deploy/traefik && traefik --configFile traefik.yaml
global:
  checkNewVersion: false
  sendAnonymousUsage: false
entryPoints:
  web:
    address: 127.0.0.1:8080
    # Behind a load balancer, give its address here and use the middleware iplock-behind-balancer.
    # forwardedHeaders: {trustedIPs: [10.0.0.1]}
providers:
  file:
    filename: dynamic.yaml
