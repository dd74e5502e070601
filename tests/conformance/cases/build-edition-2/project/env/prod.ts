import { Bundle, Manifest } from "@konfig.ts/core"

const role = (name: string) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name } })
const hook = (phase: string) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { generateName: "migrate-", annotations: { "argocd.argoproj.io/hook": phase } }
})
const objects = [role("system:kiln"), role("Glaze"), role("glaze"), hook("PreSync"), hook("PostSync")]

export default Bundle.fromModules({
  modules: [
    Bundle.define({ name: "kiln", build: () => [Manifest.embedYaml({ path: "policy.yaml" }), Manifest.make(() => objects)] })
  ]
})
