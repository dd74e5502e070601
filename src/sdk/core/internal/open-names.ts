// Names that project code has referred to without their keys or namespace, through `Dep` or a ref's `of`.
// The k8s package makes no claims about those.

export const openSecrets: Set<string> = new Set()
export const openConfigMaps: Set<string> = new Set()
