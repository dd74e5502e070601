{{- $controller := .Values.controller }}
{{- if and (gt (int .Values.replicaCount) 1) (not $controller.leaderElect) }}
{{- fail "more than one replica needs controller.leaderElect" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "konfig.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    type: {{ ternary "RollingUpdate" "Recreate" $controller.leaderElect }}
  selector:
    matchLabels:
      {{- include "konfig.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "konfig.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "konfig.serviceAccount" . }}
      # A Service named konfig would otherwise set KONFIG_* variables, which are flags.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- toYaml (dict $key .) | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: controller
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - controller
            - --listen=0.0.0.0:8080
            - --cache-dir=/tmp/cache
            - --concurrency={{ $controller.concurrency }}
            - --max-previews={{ $controller.maxPreviews }}
            - --render-timeout={{ $controller.renderTimeout }}
            - --render-memory={{ $controller.renderMemory }}
            - --git-timeout={{ $controller.gitTimeout }}
            {{- if $controller.leaderElect }}
            - --leader-elect
            {{- end }}
            {{- with $controller.namespace }}
            - {{ print "--namespace=" . | quote }}
            {{- end }}
            {{- with $controller.selector }}
            - {{ print "--selector=" . | quote }}
            {{- end }}
            {{- with $controller.allowedHosts }}
            - {{ print "--allowed-hosts=" (join "," .) | quote }}
            {{- end }}
            {{- range $controller.schemaLocations }}
            - {{ print "--schema-location=" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: HOME, value: /tmp}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- with .Values.webhook.secretName }}
            - name: KONFIG_WEBHOOK_SECRET
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.webhook.secretKey }}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: cache, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: {{ quote .Values.cache.sizeLimit }}}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
