{{- define "konfig.name" -}}
{{- ternary .Release.Name (printf "%s-konfig" .Release.Name) (contains "konfig" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where a release of the same name elsewhere must not collide. */}}
{{- define "konfig.globalName" -}}
{{- include "konfig.name" . }}:{{ .Release.Namespace -}}
{{- end }}

{{- define "konfig.serviceAccount" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "konfig.name" .) -}}
{{- else -}}
{{- required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end }}

{{- define "konfig.selector" -}}
app.kubernetes.io/name: konfig
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "konfig.labels" -}}
{{ include "konfig.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "konfig.metadata" -}}
name: {{ include "konfig.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "konfig.labels" . | nindent 2 }}
{{- end }}

{{/* A role and its binding to the controller. Takes root, name, rules, and namespace (empty for the whole cluster). */}}
{{- define "konfig.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- range list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "konfig.labels" $.root | nindent 4 }}
{{- if eq . $kind }}
rules:
  {{- include $.rules $.root | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $.name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "konfig.serviceAccount" $.root }}
    namespace: {{ quote $.root.Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}
