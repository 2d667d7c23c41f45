# An Ingress that asks the chart's release "iplock" in the namespace "iplock".
# The controller needs allow-snippet-annotations: "true" and annotations-risk-level: Critical,
# and its namespace must be in the chart's networkPolicy.apiFrom.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: application
  annotations:
    nginx.ingress.kubernetes.io/auth-url: http://iplock.iplock.svc.cluster.local:8470/v1/auth/nginx
    # Whoever can read this Ingress has the token, so hold that to the scenes that it needs.
    nginx.ingress.kubernetes.io/auth-snippet: |
      proxy_set_header X-Iplock-Token "API-TOKEN";
      proxy_set_header X-Original-Body $content_length$http_transfer_encoding;
      proxy_set_header X-Iplock-Room "";
    # nginx knows only 403 for a refusal, so the real one arrives in headers.
    nginx.ingress.kubernetes.io/configuration-snippet: |
      auth_request_set $iplock_status $upstream_http_x_iplock_status;
      auth_request_set $iplock_type $upstream_http_x_iplock_type;
      auth_request_set $iplock_language $upstream_http_content_language;
      auth_request_set $iplock_vary $upstream_http_vary;
      auth_request_set $iplock_body $upstream_http_x_iplock_body;
      auth_request_set $iplock_retry_after $upstream_http_retry_after;
      error_page 403 = @iplock_refused;
    nginx.ingress.kubernetes.io/server-snippet: |
      # The style and scripts of iplock's pages. With a variable, nginx starts even while the name does not resolve.
      location = /.iplock/page {
        set $iplock_daemon iplock.iplock.svc.cluster.local:8470;
        proxy_pass http://$iplock_daemon/.iplock/page?$args;
      }
      location @iplock_refused {
        types {}
        default_type "";
        add_header Content-Type $iplock_type always;
        add_header Content-Language $iplock_language always;
        add_header Vary $iplock_vary always;
        add_header Cache-Control no-store always;
        add_header Retry-After $iplock_retry_after always;
        if ($iplock_status = 429) { return 429 $iplock_body; }
        if ($iplock_status = 403) { return 403 $iplock_body; }
        if ($iplock_status = 400) { return 400 $iplock_body; }
        if ($iplock_status = 503) { return 503 $iplock_body; }
        return 403;
      }
spec:
  ingressClassName: nginx
  rules:
    - host: example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: application, port: {number: 3000}}
