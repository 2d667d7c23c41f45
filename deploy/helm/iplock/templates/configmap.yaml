{{- with .Values.policy }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "iplock.metadata" $ | nindent 2 }}
data:
  policy.yaml: {{ toJson . }}
{{- end }}
