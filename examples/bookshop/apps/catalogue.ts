import { Application } from "@konfig.ts/argocd"
import { Dep } from "@konfig.ts/core"
import { Container, Environment, PodSet, Port, Selector } from "@konfig.ts/k8s"
import { Effect } from "effect"
import { catalogueEnv } from "../contracts"
import { imageOf, type Site } from "../site"
import { login } from "./database"

export const catalogue = Application.module({
  namespace: "bookshop",
  build: ({ name, namespace }, { site }: { site: Site }) =>
    Effect.gen(function*() {
      // The render fails unless a module before this one provides the Secret.
      yield* Dep.Secret("database-login")
      const { envVars } = Environment.bind({ env: catalogueEnv, literals: { logging: { level: site.logLevel } } })
      const server = Container.define({
        name,
        image: imageOf(site, name),
        ports: [Port.make({ name: "http", containerPort: 8080 })],
        env: [...envVars, ...login.envVars],
        readinessProbe: { httpGet: { path: "/ready", port: Port.ref("http") } },
        resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "256Mi" } }
      })
      return [
        PodSet.define({
          podSet: Selector.make({ app: name }),
          deployment: { name, namespace, replicas: site.replicas, template: { spec: { containers: [server] } } },
          service: { name, namespace, ports: [{ port: 80, targetPort: Port.ref("http") }] },
          netPol: { name, namespace, ingress: [{ from: [{ podSet: Selector.make({ app: "storefront" }) }] }] }
        })
      ]
    })
})
