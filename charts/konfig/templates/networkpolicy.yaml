{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "konfig.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "konfig.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: http, protocol: TCP}
      from:
        {{- .Values.networkPolicy.from | default (list (dict "namespaceSelector" dict)) | toYaml | nindent 8 }}
        # A follower passes webhooks on to the leader.
        - podSelector:
            matchLabels:
              {{- include "konfig.selector" . | nindent 14 }}
  egress:
    - ports:
        - {port: http, protocol: TCP}
      to:
        - podSelector:
            matchLabels:
              {{- include "konfig.selector" . | nindent 14 }}
    {{- with .Values.networkPolicy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
