import { Application, Sync } from "@konfig.ts/argocd"
import { ExternalSecrets } from "@konfig.ts/external-secrets"
import { Container, NetworkPolicy, Port, Secret, Selector, Service, StatefulSet } from "@konfig.ts/k8s"
import { databaseLogin } from "../contracts"

/** The External Secrets operator fills the Secret in the cluster, so no password passes through git. */
export const login = Secret.bind({
  secret: databaseLogin,
  backend: ExternalSecrets.backend({
    secretStoreRef: { name: "vault", kind: "ClusterSecretStore" },
    remoteRef: (property) => ({ key: "bookshop/database", property })
  })
})

export const database = Application.module({
  namespace: "bookshop",
  annotations: Sync.wave(-1),
  provides: login.refLayer,
  build: ({ name, namespace }) => {
    const podSet = Selector.make({ app: name })
    const postgres = Container.define({
      name: "postgres",
      image: "postgres:17.2",
      ports: [Port.make({ name: "sql", containerPort: 5432 })],
      env: login.envVars,
      readinessProbe: { tcpSocket: { port: Port.ref("sql") } },
      volumeMounts: [{ name: "data", mountPath: "/var/lib/postgresql/data", subPath: "postgres" }]
    })
    return [
      login.manifest,
      StatefulSet.make({
        name,
        namespace,
        serviceName: name,
        selector: { matchLabels: podSet.labels },
        template: { metadata: { labels: podSet.labels }, spec: { containers: [postgres] } },
        volumeClaimTemplates: [
          {
            metadata: { name: "data" },
            spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "10Gi" } } }
          }
        ]
      }),
      Service.fromPodSet({
        name,
        namespace,
        podSet,
        clusterIP: "None",
        ports: [{ port: 5432, targetPort: Port.ref("sql") }]
      }),
      NetworkPolicy.fromPodSet({
        name,
        namespace,
        podSet,
        ingress: [{ from: [{ podSet: Selector.make({ app: "catalogue" }) }] }]
      })
    ]
  }
})
