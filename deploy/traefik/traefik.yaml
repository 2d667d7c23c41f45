# Traefik on port 8080, in front of an application on port 3000.
#   cd deploy/traefik && traefik --configFile traefik.yaml
global:
  checkNewVersion: false
  sendAnonymousUsage: false
entryPoints:
  web:
    address: 127.0.0.1:8080
providers:
  file:
    filename: dynamic.yaml
