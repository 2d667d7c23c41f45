{{- define "iplock.name" -}}
{{ ternary .Release.Name (printf "%s-iplock" .Release.Name) (contains "iplock" .Release.Name) | trunc 56 | trimSuffix "-" }}
{{- end }}

{{- define "iplock.selector" -}}
app.kubernetes.io/name: iplock
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "iplock.metadata" -}}
name: {{ include "iplock.name" . }}
labels:
  {{- include "iplock.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /* The ports that are in use, by name. */}}
{{- define "iplock.ports" -}}
{{ ternary .Values.ports (omit .Values.ports "rls") .Values.rls.enabled | toYaml }}
{{- end }}
