# No image is published: build one with deploy/image, and push it to your own registry.
image:
  repository: iplock
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs Redis.
replicas: 1

# A Secret that you make. The chart holds no secret itself. Its keys:
#   api-tokens          name:token[:scene+scene] on each line; a change needs no restart
#   admin-tokens        name:token[:role[:scene+scene]],...
#   redis-password      optional
#   oidc-client-secret  with oidc
#   webhook-secret      optional
secretName: iplock

redis:
  # redis://host:6379, or rediss:// for TLS. The password belongs in the Secret.
  url: ""
  namespace: iplock

# Without Redis: a PersistentVolumeClaim for the state, which otherwise ends with the pod.
existingClaim: ""

# The policy, as YAML text. It pins the nodes; without one they follow what the console stores.
policy: ""

# Empty for every address of the pod.
listenAddress: ""
ports:
  api: 8470
  admin: 8471
  rls: 8472
  metrics: 8473

# Envoy's rate limit service.
rls:
  enabled: false

# Secrets of type kubernetes.io/tls. With clientCA, their ca.crt must have signed each client's certificate.
tls:
  api: {secretName: "", clientCA: false}
  admin: {secretName: "", clientCA: false}

oidc:
  issuer: ""
  clientID: ""
  roles: "" # group=role[:scene+scene],...
  scopes: profile email
  consoleURL: ""

# How long a pod goes on serving after SIGTERM, while the endpoints move on.
drainSeconds: 10

extraArgs: []
extraEnv: []

resources:
  requests: {cpu: 100m, memory: 64Mi}
  limits: {memory: 512Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []

# Who may connect, as NetworkPolicy peers. By default that is the release's own namespace.
networkPolicy:
  enabled: true
  apiFrom: [{podSelector: {}}]
  adminFrom: [{podSelector: {}}]
  metricsFrom: [{namespaceSelector: {}}]

serviceMonitor:
  enabled: false
  labels: {}
