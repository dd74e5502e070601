image:
  # Build it from deploy/Dockerfile and push it to a registry that your cluster can reach.
  repository: konfig
  # Default: the chart's appVersion.
  tag: ""
  # "sha256:…"; takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica reconciles; all of them answer HTTP.
replicaCount: 1

# Each becomes the flag of `konfig controller` with the same name.
controller:
  # Serve one namespace only. The right to read Secrets then shrinks to that namespace.
  namespace: ""
  # Serve only the KonfigEnvs with these labels, such as "shard=a".
  selector: ""
  leaderElect: true
  concurrency: 2
  maxPreviews: 2
  renderTimeout: 60s
  renderMemory: 512Mi
  gitTimeout: 60s
  # Hosts that git and Helm URLs may name. Empty means any.
  allowedHosts: []
  # Where kubeconform finds schemas for `validation.level: Strict`. Empty means its own default, which it downloads.
  schemaLocations: []
extraArgs: []
# For example OTEL_EXPORTER_OTLP_ENDPOINT, RUST_LOG or https_proxy.
extraEnv: []

webhook:
  # A Secret in the release's namespace, holding what the forge signs with. Without one, /hooks/* answers 404.
  secretName: ""
  secretKey: secret

crd:
  # Turn off for every release in a cluster but one.
  install: true
rbac:
  create: true
serviceAccount:
  create: true
  # Default: the name of the release's other objects.
  name: ""
  annotations: {}

service:
  type: ClusterIP
  port: 80
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

networkPolicy:
  enabled: false
  # Who may reach the HTTP port, as NetworkPolicy peers. Empty means any pod in the cluster.
  from: []
  # DNS, then the usual ports of the API server, git servers and chart repositories.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - ports:
        - {port: 22, protocol: TCP}
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}

# The limit has to hold the controller and renderMemory for each render and preview that runs at once.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 2560Mi}

# The volume for git mirrors, Helm charts and scratch files. Losing it costs only a fetch.
cache:
  sizeLimit: 8Gi
extraVolumes: []
extraVolumeMounts: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
