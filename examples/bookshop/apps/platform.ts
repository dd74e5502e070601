import { Application, Sync } from "@konfig.ts/argocd"
import { Namespace, NetworkPolicy } from "@konfig.ts/k8s"

/** The namespace, closed to all traffic that another app does not let in. */
export const platform = Application.module({
  namespace: "bookshop",
  annotations: Sync.wave(-2),
  build: ({ namespace }) => [
    Namespace.make({ name: namespace }),
    NetworkPolicy.make({ name: "deny-by-default", namespace, spec: { podSelector: {}, policyTypes: ["Ingress"] } })
  ]
})
