# Envoy on port 8080, in front of an application on port 3000, asking iplock's rate limit service:
#   iplock serve --rls-listen 127.0.0.1:8472 --policy deploy/envoy/policy.yaml
static_resources:
  listeners:
    - address:
        socket_address: {address: 127.0.0.1, port_value: 8080}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: web
                # Without it the client names itself. Behind a balancer, set xff_num_trusted_hops too.
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: application
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: application}
                      rate_limits: # one for each value, since Envoy drops a descriptor that lacks any
                        - actions: [{remote_address: {}}]
                        - actions: [{request_headers: {header_name: x-api-key, descriptor_key: api_key}}]
                        # Whatever authenticates the client must overwrite this header.
                        - actions: [{request_headers: {header_name: x-plan, descriptor_key: plan}}]
                http_filters:
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: edge # the scene
                      timeout: 2s
                      failure_mode_deny: false
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service:
                          envoy_grpc: {cluster_name: iplock}
                          initial_metadata:
                            - {key: x-iplock-token, value: none} # an API token, if the daemon has any
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: iplock
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      # A node fails this while it drains, so give iplock a --drain of a few intervals.
      health_checks:
        - {grpc_health_check: {}, interval: 0.5s, no_traffic_interval: 0.5s, timeout: 2s, healthy_threshold: 1, unhealthy_threshold: 1}
      load_assignment:
        cluster_name: iplock
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8472}}}
    - name: application
      load_assignment:
        cluster_name: application
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 3000}}}
