apiVersion: v2
name: konfig
description: Renders Kubernetes manifests from TypeScript and commits them to the branch that Argo CD syncs
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [gitops, argocd, typescript]
annotations:
  artifacthub.io/license: Apache-2.0
