import { Application, Sync } from "@konfig.ts/argocd"
import { Dep } from "@konfig.ts/core"
import { ConfigMap, Namespace } from "@konfig.ts/k8s"

/** The namespace, and the settings that its apps share. */
export const platform = Application.module({
  namespace: "hello",
  annotations: Sync.wave(-1),
  provides: Dep.provideConfigMap("settings"),
  build: ({ namespace }) => [
    Namespace.make({ name: namespace }),
    ConfigMap.make({ name: "settings", namespace, data: { greeting: "Hello from konfig" } })
  ]
})
