# Apply once for each env. It syncs the folder of Application objects that konfig renders, and they sync the rest.
# The values are those of examples/bookshop.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: bookshop-prod
  namespace: argocd
spec:
  project: default
  source:
    # The KonfigEnv's target: its url, its branch, and its path followed by the app-of-apps' name.
    repoURL: https://git.example.com/bookshop/infra.git
    targetRevision: rendered/prod
    path: manifests/prod/apps
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
