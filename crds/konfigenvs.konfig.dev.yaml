apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: konfigenvs.konfig.dev
spec:
  group: konfig.dev
  names:
    kind: KonfigEnv
    plural: konfigenvs
    singular: konfigenv
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One env of a konfig project, kept rendered on a git branch.
        properties:
          spec:
            description: What to render, and where to commit it.
            properties:
              cluster:
                description: The cluster to render for, as `konfig build --cluster`.
                maxLength: 253
                minLength: 1
                type: string
              env:
                description: 'The env to render. Default: the name of this object.'
                maxLength: 253
                minLength: 1
                type: string
              envFrom:
                description: All the environment variables that evaluated code can see. A later source wins.
                items:
                  description: A Secret or a ConfigMap, each of whose keys becomes a variable.
                  properties:
                    configMapRef:
                      description: A ConfigMap in this namespace.
                      properties:
                        name:
                          description: The name of the object.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        optional:
                          default: false
                          description: Render without it if it does not exist.
                          type: boolean
                      required:
                      - name
                      type: object
                    prefix:
                      description: Put before each key.
                      maxLength: 253
                      type: string
                    secretRef:
                      description: A Secret in this namespace. Its values are masked in everything that the controller reports.
                      properties:
                        name:
                          description: The name of the object.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        optional:
                          default: false
                          description: Render without it if it does not exist.
                          type: boolean
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of secretRef and configMapRef
                    rule: has(self.secretRef) != has(self.configMapRef)
                maxItems: 64
                type: array
              flags:
                additionalProperties:
                  type: string
                description: Flags of the render context, as `konfig build --flag`.
                type: object
              guards:
                default:
                  maxDeletionPercent: 50
                  holdRisks: false
                description: What is refused or held even though it is valid.
                properties:
                  allowPlaintextSecrets:
                    description: Secrets that may be committed unencrypted, as `namespace/name` globs.
                    items:
                      type: string
                    type: array
                  holdRisks:
                    default: false
                    description: Also hold a change that deletes a Namespace, claim, volume, CRD, or a whole app or env, or that gives an Application another destination. Without this, such a change is published with a Warning Event.
                    type: boolean
                  maxDeletionPercent:
                    default: 50
                    description: A change that deletes more than this share of the objects at the target, and at least 10, waits for the annotation `konfig.dev/approve-deletions`.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                type: object
              helm:
                description: How Helm charts are downloaded.
                properties:
                  repositories:
                    description: The logins and CAs of private chart repositories. A chart gets the entry with the longest URL that leads to it.
                    items:
                      properties:
                        secretRef:
                          description: A Secret in this namespace with `username` and `password`, or `ca.crt`, or all three.
                          properties:
                            name:
                              description: The name of the Secret.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        url:
                          description: An `http(s)://` or `oci://` URL with no login. It covers the repositories and charts at and below its path.
                          maxLength: 2048
                          pattern: ^(https?|oci)://[^/@?#\s]+(/[^?#\s]*)?$
                          type: string
                      required:
                      - secretRef
                      - url
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - url
                    x-kubernetes-list-type: map
                type: object
              interval:
                default: 1m
                description: How often to look for new commits, such as `30s` or `1h30m`. The pause after an error never exceeds it.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
              k8sVersion:
                description: The Kubernetes version to render and validate for, as `konfig build --k8s-version`.
                maxLength: 64
                minLength: 1
                type: string
              mode:
                default: Publish
                description: '`Publish` commits and pushes. `DiffOnly` reports what would change and never pushes.'
                enum:
                - Publish
                - DiffOnly
                type: string
              previews:
                default:
                  envFrom: false
                description: How other refs are rendered for the HTTP API's `?ref=`.
                properties:
                  envFrom:
                    default: false
                    description: Give previews the values of `envFrom`. Whoever can push a ref or open a pull request can then read them.
                    type: boolean
                type: object
              source:
                description: The repository that holds the project.
                properties:
                  path:
                    default: .
                    description: The folder where the search for konfig.json starts; it goes upward from there.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be relative to the repository root, with no `..`
                      rule: '!self.startsWith(''/'') && !(''/'' + self + ''/'').contains(''/../'')'
                  ref:
                    description: 'One of branch, tag and commit. Default: the remote''s HEAD.'
                    properties:
                      branch:
                        description: The branch to follow.
                        maxLength: 255
                        pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                        type: string
                      commit:
                        description: A full commit id.
                        pattern: ^[0-9a-f]{40}$
                        type: string
                      tag:
                        description: The tag to follow.
                        maxLength: 255
                        pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: give only one of branch, tag and commit
                      rule: '[has(self.branch), has(self.tag), has(self.commit)].filter(given, given).size() <= 1'
                  secretRef:
                    description: A Secret in this namespace with the credential. Flux's and Argo CD's key names both work.
                    properties:
                      name:
                        description: The name of the Secret.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: An `http(s)://`, `ssh://` or `git@host:path` URL.
                    maxLength: 2048
                    minLength: 1
                    type: string
                required:
                - url
                type: object
              suspend:
                default: false
                description: Stops polling and publishing. The branch stays as it is.
                type: boolean
              target:
                description: Where the output is committed.
                properties:
                  branch:
                    description: The branch that Argo CD syncs. It is created without history if absent, and may be the source branch.
                    maxLength: 255
                    pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                    type: string
                  commit:
                    description: The author and signature of rendered commits.
                    properties:
                      authorEmail:
                        description: Their email address.
                        maxLength: 255
                        pattern: ^[^\x00-\x1f\x7f<>]+$
                        type: string
                      authorName:
                        description: The name of the author and committer.
                        maxLength: 255
                        pattern: ^[^\x00-\x1f\x7f<>]+$
                        type: string
                      signingSecretRef:
                        description: A Secret whose `identity` is the SSH key to sign with; a passphrase goes in `password`.
                        properties:
                          name:
                            description: The name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  path:
                    description: 'The folder that this env owns, from the repository root. Default: where `konfig build` would write.'
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be relative to the repository root, with no `..`
                      rule: '!self.startsWith(''/'') && !(''/'' + self + ''/'').contains(''/../'')'
                  promoter:
                    description: If present, even as `{}`, write the `hydrator.metadata` file and note that GitOps Promoter reads.
                    properties:
                      activePath:
                        description: Promoter's `activePath`, where several apps share a branch. The file goes there instead of the root.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must be relative to the repository root, with no `..`
                          rule: '!self.startsWith(''/'') && !(''/'' + self + ''/'').contains(''/../'')'
                    type: object
                  secretRef:
                    description: 'A Secret with the credential. Default: `source.secretRef`, but only when the URL is the same.'
                    properties:
                      name:
                        description: The name of the Secret.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: 'The repository. Default: `source.url`.'
                    maxLength: 2048
                    minLength: 1
                    type: string
                required:
                - branch
                type: object
              validation:
                default:
                  level: Structural
                  ignoreMissingSchemas: false
                  denyWarnings: false
                description: How the output is checked before it is committed.
                properties:
                  denyWarnings:
                    default: false
                    description: Treat warnings as errors.
                    type: boolean
                  ignoreMissingSchemas:
                    default: false
                    description: At level `Strict`, skip kinds that kubeconform has no schema for.
                    type: boolean
                  level:
                    default: Structural
                    description: '`Structural` checks each object''s envelope. `Schema` adds fields and types, from the built-in Kubernetes schemas and from CRDs in the render and the cluster. `Strict` runs kubeconform instead.'
                    enum:
                    - Structural
                    - Schema
                    - Strict
                    type: string
                  silence:
                    description: Warnings to leave out, each as `check` or `check:glob`.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - source
            - target
            type: object
          status:
            description: What the controller last found.
            properties:
              approval:
                description: What keeps the annotation `konfig.dev/approve-deletions` to one change.
                properties:
                  heldScope:
                    description: The same digest for the change that was last held. Absent once the env has published again.
                    type: string
                  scope:
                    description: A digest of the spec and the `envFrom` versions that it was given for. Absent once it has served.
                    type: string
                  value:
                    description: The value of the annotation when it was last seen.
                    type: string
                type: object
              attemptedCommit:
                description: The source commit that the conditions speak of.
                type: string
              columns:
                description: Short forms for `kubectl get`.
                properties:
                  diff:
                    description: '`diff`, as `+1 ~2 -0`.'
                    type: string
                  env:
                    description: '`spec.env`, or its default.'
                    type: string
                  rendered:
                    description: The start of `renderedCommit`.
                    type: string
                  source:
                    description: The start of `sourceCommit`.
                    type: string
                type: object
              conditions:
                description: Ready and its steps Fetched, Rendered, Validated and Published; Reconciling, Stalled and Drifted while they hold.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed. If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              diff:
                description: The pending change, else the last published one, in files.
                properties:
                  added:
                    description: Files that are new.
                    format: int64
                    type: integer
                  changed:
                    description: Files whose content differs.
                    format: int64
                    type: integer
                  removed:
                    description: Files that are gone.
                    format: int64
                    type: integer
                required:
                - added
                - changed
                - removed
                type: object
              files:
                description: The number of manifests in that folder. A `DiffOnly` env that has none counts its last valid render.
                format: int64
                type: integer
              lastHandledReconcileAt:
                description: The last value of the annotation `konfig.dev/reconcile-at` that was acted on.
                type: string
              lastPublished:
                description: What the env published last, even if the branch has lost it since. The guards judge a change against this too.
                properties:
                  files:
                    description: The number of manifests.
                    format: int64
                    type: integer
                  inventory:
                    description: Its objects, in a short form that is for konfig alone.
                    type: string
                  outputHash:
                    description: The `outputHash` of its marker.
                    type: string
                  path:
                    description: The folder on that branch.
                    type: string
                  renderedCommit:
                    description: The commit that wrote it.
                    type: string
                  sourceCommit:
                    description: The newest source commit that is known to give this output.
                    type: string
                  target:
                    description: The repository and the branch, as `host/owner/name#branch`.
                    type: string
                required:
                - files
                - path
                - renderedCommit
                - sourceCommit
                - target
                type: object
              observedGeneration:
                description: The generation of the spec that this status speaks of; -1 until the first reconcile ends.
                format: int64
                type: integer
              path:
                description: The folder of `renderedCommit` that holds it.
                type: string
              renderedCommit:
                description: The commit on the target branch that holds this output.
                type: string
              sourceCommit:
                description: The newest source commit that the target is known to reflect.
                type: string
            type: object
            default:
              observedGeneration: -1
        required:
        - spec
        title: KonfigEnv
        type: object
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - jsonPath: .status.columns.env
      name: Env
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.columns.source
      name: Source
      type: string
    - jsonPath: .status.columns.rendered
      name: Rendered
      type: string
    - jsonPath: .status.columns.diff
      name: Diff
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
