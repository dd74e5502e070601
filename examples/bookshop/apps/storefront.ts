import { Application } from "@konfig.ts/argocd"
import { Dep } from "@konfig.ts/core"
import { ConfigMap, Container, Environment, EnvVar, NetworkPolicy, Port, Selector, Workload } from "@konfig.ts/k8s"
import { Effect } from "effect"
import { storefrontEnv } from "../contracts"
import { imageOf, type Site } from "../site"

export const storefront = Application.module({
  namespace: "bookshop",
  build: ({ name, namespace }, { site }: { site: Site }) =>
    Effect.gen(function*() {
      yield* Dep.Application("catalogue")
      const texts = ConfigMap.make({ name, namespace, data: { banner: "Free delivery from three books" } })
      const { envVars } = Environment.bind({ env: storefrontEnv, literals: { logging: { level: site.logLevel } } })
      const server = Container.define({
        name,
        image: imageOf(site, name),
        ports: [Port.make({ name: "http", containerPort: 3000 })],
        env: [...envVars, EnvVar.fromConfigMap({ name: "BANNER", ref: texts.ref, key: "banner" })],
        readinessProbe: { httpGet: { path: "/", port: Port.ref("http") } },
        resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "256Mi" } }
      })
      const backend = { service: { name, port: { number: 80 } } }
      return [
        texts,
        Workload.web({
          name,
          namespace,
          deployment: { replicas: site.replicas, containers: [server] },
          service: { ports: [{ port: 80, targetPort: Port.ref("http") }] },
          ingress: { rules: [{ host: site.host, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }] }
        }),
        NetworkPolicy.fromPodSet({
          name,
          namespace,
          podSet: Selector.make({ app: name }),
          ingress: [{ ports: [{ port: "http" }] }]
        })
      ]
    })
})
