{{- define "konfig.rules.envs" -}}
- apiGroups: [konfig.dev]
  resources: [konfigenvs]
  verbs: [get, list, watch]
- apiGroups: [konfig.dev]
  resources: [konfigenvs/status]
  verbs: [patch]
# Git credentials and envFrom. Watching lets a change take effect at once.
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "konfig.rules.cluster" -}}
# To ask who an HTTP caller is, and what they may do.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# Its uid tells this cluster from others that write to the same branch.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
# For `validation.level: Schema`.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list]
{{- end }}

{{- define "konfig.rules.lease" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, patch]
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "konfig.globalName" . }}
{{- include "konfig.grant" (dict "root" . "name" (print $name ":envs") "namespace" .Values.controller.namespace "rules" "konfig.rules.envs") }}
{{- include "konfig.grant" (dict "root" . "name" (print $name ":cluster") "namespace" "" "rules" "konfig.rules.cluster") }}
{{- if .Values.controller.leaderElect }}
{{- include "konfig.grant" (dict "root" . "name" (print $name ":lease") "namespace" .Release.Namespace "rules" "konfig.rules.lease") }}
{{- end }}
{{- end }}
