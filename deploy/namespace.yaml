apiVersion: v1
kind: Namespace
metadata:
  name: konfig
  labels:
    pod-security.kubernetes.io/enforce: restricted
