{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "iplock.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "iplock.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # While Redis is down, a node passes a settle on to the one that began its attempt.
    - from:
        - podSelector:
            matchLabels:
              {{- include "iplock.selector" . | nindent 14 }}
      ports: [{port: api}]
    {{- /* A rule with an empty list of peers would let everyone in. */}}
    {{- with .Values.networkPolicy.apiFrom }}
    - from: {{ toJson . }}
      ports: [{port: api}, {port: rls}]
    {{- end }}
    {{- with .Values.networkPolicy.adminFrom }}
    - from: {{ toJson . }}
      ports: [{port: admin}]
    {{- end }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: metrics}]
    {{- end }}
{{- end }}
