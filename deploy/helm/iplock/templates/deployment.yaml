{{- if and (gt (int .Values.replicas) 1) (not .Values.redis.url) }}
{{- fail "several replicas need redis.url: without Redis each would count for itself, and multiply every limit" }}
{{- end }}
{{- $address := .Values.listenAddress }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "iplock.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.redis.url }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "iplock.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "iplock.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      # A Service called iplock would set IPLOCK_PORT and the like, which look like misspelled settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 30 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "iplock.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: iplock
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen={{ $address }}:{{ .Values.ports.api }}
            - --admin-listen={{ $address }}:{{ .Values.ports.admin }}
            - --metrics-listen={{ $address }}:{{ .Values.ports.metrics }}
            {{- if .Values.rls.enabled }}
            - --rls-listen={{ $address }}:{{ .Values.ports.rls }}
            {{- end }}
            - --api-tokens-file=/etc/iplock/secret/api-tokens
            - --drain={{ .Values.drainSeconds }}s
            - --log-format=json
            {{- with .Values.redis.url }}
            - {{ printf "--redis=%s" . | quote }}
            - {{ printf "--namespace=%s" $.Values.redis.namespace | quote }}
            {{- end }}
            {{- if .Values.policy }}
            - --policy=/etc/iplock/policy/policy.yaml
            {{- end }}
            {{- range $listener, $tls := .Values.tls }}
            {{- if $tls.secretName }}
            - --{{ $listener }}-tls-cert=/etc/iplock/{{ $listener }}-tls/tls.crt
            - --{{ $listener }}-tls-key=/etc/iplock/{{ $listener }}-tls/tls.key
            {{- end }}
            {{- if $tls.clientCA }}
            {{- $_ := required (printf "tls.%s.clientCA needs its secretName" $listener) $tls.secretName }}
            - --{{ $listener }}-tls-client-ca=/etc/iplock/{{ $listener }}-tls/ca.crt
            {{- end }}
            {{- end }}
            {{- with .Values.oidc }}
            {{- if .issuer }}
            - {{ printf "--oidc-issuer=%s" .issuer | quote }}
            - {{ printf "--oidc-client-id=%s" (required "oidc.issuer needs oidc.clientID" .clientID) | quote }}
            - {{ printf "--oidc-roles=%s" (required "oidc.issuer needs oidc.roles" .roles) | quote }}
            - {{ printf "--oidc-scopes=%s" .scopes | quote }}
            - {{ printf "--console-url=%s" (required "oidc.issuer needs oidc.consoleURL" .consoleURL) | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: IPLOCK_ADMIN_TOKENS
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.secretName }}, key: admin-tokens}
            {{- range list "redis-password" "oidc-client-secret" "webhook-secret" }}
            - name: IPLOCK_{{ upper . | replace "-" "_" }}
              valueFrom:
                secretKeyRef: {name: {{ quote $.Values.secretName }}, key: {{ . }}, optional: true}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            {{- range $name, $port := include "iplock.ports" . | fromYaml }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
          # The port of the metrics never has TLS, so the kubelet needs no certificate.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: secret, mountPath: /etc/iplock/secret, readOnly: true}
            {{- if .Values.policy }}
            - {name: policy, mountPath: /etc/iplock/policy, readOnly: true}
            {{- end }}
            {{- range $listener, $tls := .Values.tls }}
            {{- if $tls.secretName }}
            - {name: {{ $listener }}-tls, mountPath: /etc/iplock/{{ $listener }}-tls, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: data
          {{- if and .Values.existingClaim (not .Values.redis.url) }}
          persistentVolumeClaim: {claimName: {{ quote .Values.existingClaim }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        - name: secret
          secret:
            secretName: {{ quote .Values.secretName }}
            items: [{key: api-tokens, path: api-tokens}]
        {{- if .Values.policy }}
        - name: policy
          configMap: {name: {{ include "iplock.name" . }}}
        {{- end }}
        {{- range $listener, $tls := .Values.tls }}
        {{- if $tls.secretName }}
        - name: {{ $listener }}-tls
          secret: {secretName: {{ quote $tls.secretName }}}
        {{- end }}
        {{- end }}
