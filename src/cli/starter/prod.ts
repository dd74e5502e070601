import { AppOfApps } from "@konfig.ts/argocd"
import { platform } from "../apps/platform"
import { web } from "../apps/web"

// Where the rendered files go, and so where Argo CD reads them. konfigenv.yaml says the same to the controller.
const target = { repoURL: "{{repo}}", branch: "rendered/prod", rootPath: "manifests/prod" }
const sourceOf = (app: string) => ({
  repoURL: target.repoURL,
  targetRevision: target.branch,
  path: `${target.rootPath}/${app}`
})

export default AppOfApps.fromModules({
  target,
  defaults: { syncPolicy: { automated: { prune: true } } },
  // A module comes after those that it needs.
  modules: [
    platform({ name: "platform", source: sourceOf("platform") }),
    web({ name: "web", source: sourceOf("web"), image: "nginx:1.27", replicas: 2 })
  ]
})
