import { Application, AppOfApps } from "@konfig.ts/argocd"

const repoURL = "{{repo}}"

export default AppOfApps.fromModules({
  // Where the rendered files go, and so where Argo CD reads them. konfigenv.yaml says the same to the controller.
  target: { repoURL, branch: "rendered/prod", rootPath: "{{target}}", controllerNamespace: "{{namespace}}" },
  // To move an app to TypeScript, delete its Application manifest and add a module of the same name to this list.
  modules: [...Application.load({ path: "{{applications}}", repoURL, root: "{{root}}", rootApplication: "{{parent}}" })]
})
