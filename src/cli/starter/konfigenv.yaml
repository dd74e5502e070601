# Apply this to a cluster that runs `konfig controller`, and each push is rendered to the branch below.
apiVersion: konfig.dev/v1alpha1
kind: KonfigEnv
metadata:
  name: prod
spec:
  source:
    url: "{{repo}}"
    path: "{{path}}"
    # A Secret in the same namespace, with credentials that may push:
    # secretRef:
    #   name: git
  target:
    branch: rendered/prod
    path: "{{target}}"
  guards:
    # A commit that deletes a Namespace, a claim, a volume, a CRD or a whole app, or moves an app, waits for approval.
    holdRisks: true
