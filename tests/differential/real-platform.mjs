// For Node: the parts of `@effect/platform-node` that konfig offers, taken from the package that implements them. The
// package itself would bring a Redis client and an HTTP client with it.

import * as NodeFileSystem from "@effect/platform-node-shared/NodeFileSystem"
import * as NodePath from "@effect/platform-node-shared/NodePath"
import { Layer } from "effect"

export * as NodeRuntime from "@effect/platform-node-shared/NodeRuntime"
export const NodeServices = { layer: Layer.merge(NodeFileSystem.layer, NodePath.layer) }
