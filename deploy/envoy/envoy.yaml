# Envoy on port 8080, in front of an application on port 3000, asking iplock by ext_authz.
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
                # Appends the real peer to X-Forwarded-For. Without it the client names itself.
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: application
                      domains: ["*"]
                      routes:
                        # The style and scripts of iplock's pages, which a strict Content-Security-Policy allows only as files.
                        - match: {path: /.iplock/page}
                          route: {cluster: iplock}
                          typed_per_filter_config:
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                              disabled: true
                        - match: {prefix: /}
                          route: {cluster: application}
                http_filters:
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      transport_api_version: V3
                      failure_mode_allow: true
                      allowed_headers: # all: a CDN's, those that attributes read, and those that tell a browser from a scanner
                        patterns: [{safe_regex: {regex: ".*"}}]
                      http_service:
                        server_uri: {uri: "http://127.0.0.1:8470", cluster: iplock, timeout: 2s}
                        path_prefix: /v1/auth/envoy
                        authorization_request:
                          headers_to_add:
                            - {key: x-iplock-token, value: none} # the value of IPLOCK_API_TOKEN, if it is set
                        authorization_response:
                          allowed_client_headers_on_success:
                            patterns: [{prefix: x-ratelimit-}]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: iplock
      load_assignment:
        cluster_name: iplock
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8470}}}
    - name: application
      load_assignment:
        cluster_name: application
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 3000}}}
