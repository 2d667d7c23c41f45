# Untested: it has not been run with a container engine.
#   IPLOCK_API_TOKEN=... IPLOCK_ADMIN_TOKENS=name:token docker compose -f deploy/compose.yaml up
services:
  iplock:
    build: ..
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    environment:
      IPLOCK_REDIS: redis://redis:6379
      IPLOCK_API_TOKEN: ${IPLOCK_API_TOKEN:?}
      IPLOCK_ADMIN_TOKENS: ${IPLOCK_ADMIN_TOKENS:?}
    ports: ["127.0.0.1:8470:8470", "127.0.0.1:8471:8471"]
    volumes: [iplock:/data]
    depends_on: [redis]
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory, 512mb, --maxmemory-policy, noeviction]
    volumes: [redis:/data]

volumes:
  iplock:
  redis:
