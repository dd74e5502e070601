// Names that must match within one call of a builder: ports, mounts and variables.

import { RenderError } from "../../core/errors.ts"
import type { Container, ContainerPort, Probe } from "../api/container.ts"
import type { ServicePort } from "../api/network.ts"
import type { Volume } from "../api/storage.ts"

interface Named {
  readonly name?: string | undefined
}

function find<Item extends Named>(items: readonly Item[] | undefined, name: string): Item | undefined {
  if (!items) return undefined
  for (let i = 0; i < items.length; i++) if (items[i]?.name === name) return items[i]
  return undefined
}

function known(what: string, items: readonly Named[] | undefined): string {
  const names = (items ?? []).filter((item) => item?.name !== undefined).map((item) => `"${item.name}"`)
  return names.length === 0 ? `There are no ${what}.` : `The ${what} are ${names.join(", ")}.`
}

function probedPort(container: Container, field: string, name: string): ContainerPort {
  const port = find(container.ports, name)
  if (port !== undefined) return port
  throw new RenderError({
    message: `Container "${container.name}": ${field} uses the port "${name}", which the container does not declare. `
      + known("named ports", container.ports)
  })
}

/** The probe, with a named gRPC port replaced by its number: Kubernetes takes no name there. */
export function checkedProbe(container: Container, field: string, probe: Probe): Probe {
  const { httpGet, tcpSocket, grpc } = probe
  if (typeof httpGet?.port === "string") probedPort(container, field, httpGet.port)
  if (typeof tcpSocket?.port === "string") probedPort(container, field, tcpSocket.port)
  if (typeof grpc?.port !== "string") return probe
  return { ...probe, grpc: { ...grpc, port: probedPort(container, field, grpc.port).containerPort } }
}

export function checkVariablesDiffer(container: Container): void {
  const { env } = container
  if (!env || env.length < 2) return
  const seen = new Set<string>()
  for (let i = 0; i < env.length; i++) {
    const name = env[i]?.name
    if (name === undefined) continue
    if (seen.has(name)) {
      throw new RenderError({ message: `Container "${container.name}" sets the variable "${name}" twice.` })
    }
    seen.add(name)
  }
}

export function checkTargetPorts(
  service: string,
  ports: readonly ServicePort[] | undefined,
  containers: readonly Container[]
): void {
  for (const { targetPort } of ports ?? []) {
    if (typeof targetPort !== "string" || containers.some((container) => find(container.ports, targetPort))) continue
    throw new RenderError({
      message: `Service "${service}" targets the port "${targetPort}", which no container declares. `
        + known("named ports", containers.flatMap((container) => container.ports ?? []))
    })
  }
}

export function checkMounts(
  containers: readonly Container[] | undefined,
  volumes: readonly Volume[] | undefined
): void {
  for (const container of containers ?? []) {
    for (const mount of container.volumeMounts ?? []) {
      if (find(volumes, mount.name)) continue
      throw new RenderError({
        message: `Container "${container.name}" mounts "${mount.name}", which is not a volume of its pod. ${
          known("volumes", volumes)
        }`
      })
    }
  }
}
