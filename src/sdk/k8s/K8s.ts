// Kubernetes objects and their parts, as types. There is nothing here at run time.

export type * from "./api/container.ts"
export type * from "./api/meta.ts"
export type * from "./api/network.ts"
export type * from "./api/pod.ts"
export type * from "./api/rbac.ts"
export type * from "./api/storage.ts"
export type * from "./api/workload.ts"
