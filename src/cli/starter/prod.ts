import { AppOfApps } from "@konfig.ts/argocd"
import { platform } from "../apps/platform"
import { web } from "../apps/web"
import images from "../images.json" with { type: "json" }

export default AppOfApps.fromModules({
  // Where the rendered files go, and so where Argo CD reads them. konfigenv.yaml says the same to the controller.
  target: { repoURL: "{{repo}}", branch: "rendered/prod", rootPath: "{{target}}" },
  defaults: { syncPolicy: { automated: { prune: true } } },
  // A module comes after those that it needs. `konfig set prod web <image>` changes the image.
  modules: [
    platform({ name: "platform" }),
    web({ name: "web", image: images.envs.prod.web, replicas: 2 })
  ]
})
