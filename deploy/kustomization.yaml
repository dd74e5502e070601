apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  # The chart with its default values, written by scripts/generate.
  - konfig.yaml
