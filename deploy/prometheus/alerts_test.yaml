# promtool test rules alerts_test.yaml
# Everything is healthy for two hours, and then everything goes wrong.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="iplock"}', values: 1x119 0x40}
      - {series: iplock_degraded, values: 0x119 1x40}
      - {series: 'iplock_attack{scene="login"}', values: 0x119 1x40}
      - {series: 'iplock_suspects_total{scene="login"}', values: 0x119 1x40}
      - {series: iplock_evictions_total, values: 0x119 1+1x40}
      - {series: iplock_proxy_warning, values: 0x119 1x40}
      - {series: 'iplock_store_errors_total{kind="script"}', values: 0x119 1+1x40}
      - {series: 'iplock_bans_total{scene="login"}', values: 0+1x119 120+1x29 150+100x10}
      - {series: 'iplock_decisions_total{scene="api",verdict="allow"}', values: 0+600x160}
      - {series: 'iplock_decisions_total{scene="api",verdict="deny"}', values: 0+6x119 720+600x40}
      - {series: 'iplock_decisions_total{scene="traps",verdict="deny"}', values: 0+600x160}
      - {series: 'iplock_decisions_total{scene="login",verdict="allow"}', values: 0+10x119 1200x40}
      - {series: 'iplock_store_latency_seconds_bucket{le="0.025"}', values: 0+100x119 12000x40}
      - {series: 'iplock_store_latency_seconds_bucket{le="0.1"}', values: 0+100x160}
      - {series: 'iplock_store_latency_seconds_bucket{le="+Inf"}', values: 0+100x160}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 115m
        exp_samples: []
      - expr: count by (alertname, scene) (ALERTS{alertstate="firing"})
        eval_time: 158m
        exp_samples:
          - {labels: '{alertname="IplockDegraded"}', value: 1}
          - {labels: '{alertname="IplockDown"}', value: 1}
          - {labels: '{alertname="IplockScriptErrors"}', value: 1}
          - {labels: '{alertname="IplockBanSurge",scene="login"}', value: 1}
          - {labels: '{alertname="IplockRefusalShare",scene="api"}', value: 1}
          - {labels: '{alertname="IplockStoreFull"}', value: 1}
          - {labels: '{alertname="IplockSlowScripts"}', value: 1}
          - {labels: '{alertname="IplockSceneSilent",scene="login"}', value: 1}
          - {labels: '{alertname="IplockProxySetUp"}', value: 1}
          - {labels: '{alertname="IplockSiteUnderAttack",scene="login"}', value: 1}
          - {labels: '{alertname="IplockSuspectedTakeover",scene="login"}', value: 1}
