import { Application } from "@konfig.ts/argocd"
import { Dep } from "@konfig.ts/core"
import { Container, EnvVar, Port, Workload } from "@konfig.ts/k8s"
import { Effect } from "effect"

/** A Deployment and its Service. */
export const web = Application.module({
  namespace: "hello",
  build: ({ name, namespace }, { image, replicas }: { image: string; replicas: number }) =>
    Effect.gen(function*() {
      // Both the render and tsc fail unless a module before this one provides the ConfigMap.
      const settings = yield* Dep.ConfigMap("settings")
      const server = Container.define({
        name,
        image,
        ports: [Port.make({ name: "http", containerPort: 80 })],
        env: [EnvVar.fromConfigMap({ name: "GREETING", ref: settings, key: "greeting" })],
        readinessProbe: { httpGet: { path: "/", port: Port.ref("http") } }
      })
      return [
        Workload.web({
          name,
          namespace,
          deployment: { replicas, containers: [server] },
          service: { ports: [{ port: 80, targetPort: Port.ref("http") }] }
        })
      ]
    })
})
