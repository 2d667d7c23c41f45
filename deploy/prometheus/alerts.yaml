groups:
  - name: iplock
    rules:
      - alert: IplockDown
        expr: up{job="iplock"} == 0 or absent(up{job="iplock"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A daemon does not answer. A proxy that asks it may be letting everything through.
      - alert: IplockDegraded
        expr: iplock_degraded == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A node is deciding without Redis. Run iplock doctor.
      - alert: IplockScriptErrors
        expr: sum(increase(iplock_store_errors_total{kind="script"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A Redis script is failing, and the requests it concerns are refused. The log has the cause.
      - alert: IplockBanSurge
        expr: |
          sum by (scene) (increase(iplock_bans_total[10m])) > 50
          and sum by (scene) (rate(iplock_bans_total[10m])) > 5 * sum by (scene) (rate(iplock_bans_total[6h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: Bans are at five times their usual rate. It is an attack, or a limit that is too low.
      - alert: IplockRefusalShare
        expr: |
          sum by (scene) (rate(iplock_decisions_total{verdict="deny"}[5m])) / sum by (scene) (rate(iplock_decisions_total[5m])) > 0.2
          and sum by (scene) (rate(iplock_decisions_total[5m])) > 1
          and sum by (scene) (increase(iplock_decisions_total{verdict="allow"}[6h])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of a scene's traffic is refused. See the top offenders in the console.
      - alert: IplockStoreFull
        expr: sum(increase(iplock_evictions_total[10m])) > 0 or sum(increase(iplock_store_errors_total{kind="full"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The store is full, and counts are rough. Raise --max-subjects, or Redis's maxmemory.
      - alert: IplockSlowScripts
        expr: histogram_quantile(0.99, sum by (le) (rate(iplock_store_latency_seconds_bucket[5m]))) > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One decision in a hundred waits over 25 ms for Redis. See its SLOWLOG and CPU.
      - alert: IplockSceneSilent
        expr: |
          sum by (scene) (increase(iplock_decisions_total{verdict="allow"}[30m])) == 0
          and sum by (scene) (increase(iplock_decisions_total{verdict="allow"}[1h] offset 30m)) > 100
        labels: {severity: warning}
        annotations:
          summary: A busy scene has stopped getting calls. The application may no longer be asking.
      - alert: IplockProxySetUp
        expr: iplock_proxy_warning == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A proxy is being counted as the client. Run iplock doctor.
      - alert: IplockSiteUnderAttack
        expr: max by (scene) (iplock_attack) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Strangers fail on far more accounts than usual. Consider action challenge on the rule, and see iplock attacks logins.
      - alert: IplockSuspectedTakeover
        expr: sum by (scene) (increase(iplock_suspects_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: An address that fails on many accounts has got into one. See iplock suspects.
