{{- /*
A template, because Helm never upgrades what is in crds/. Deleting the CRD would delete every KonfigEnv, so the
annotations tell Helm and Argo CD to leave it when the release goes.
*/ -}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/konfigenvs.konfig.dev.yaml" | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- toYaml (merge $crd (dict "metadata" (dict "annotations" $keep))) }}
{{- end }}
