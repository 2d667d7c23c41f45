apiVersion: v1
kind: Service
metadata:
  {{- include "iplock.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "iplock.selector" . | nindent 4 }}
  ports:
    {{- range $name, $port := include "iplock.ports" . | fromYaml }}
    - name: {{ $name }}
      port: {{ $port }}
      targetPort: {{ $name }}
      {{- if and (eq $name "rls") (not $.Values.tls.api.secretName) }}
      appProtocol: grpc
      {{- end }}
    {{- end }}
