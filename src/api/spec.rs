//! The spec, which users write. Whatever the CRD's schema admits must decode into these types: an object that did not
//! would fail the whole list, and so stop the controller for every env.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::KonfigEnvStatus;

const COMMIT_ID: &str = "^[0-9a-f]{40}$";
const OBJECT_NAME: &str = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
const REF_NAME: &str = r"^[^\x00-\x20\x7f~^:?*\[\\]+$";
const ONE_LINE: &str = r"^[^\x00-\x1f\x7f<>]+$";

fn inside_repository() -> serde_json::Value {
    serde_json::json!([{
        "rule": "!self.startsWith('/') && !('/' + self + '/').contains('/../')",
        "message": "must be relative to the repository root, with no `..`",
    }])
}

/// What to render, and where to commit it.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "konfig.dev",
    version = "v1alpha1",
    kind = "KonfigEnv",
    namespaced,
    status = "KonfigEnvStatus",
    doc = "One env of a konfig project, kept rendered on a git branch."
)]
#[serde(rename_all = "camelCase")]
pub struct KonfigEnvSpec {
    /// The repository that holds the project.
    pub source: Source,
    /// The env to render. Default: the name of this object.
    #[schemars(length(min = 1, max = 253))]
    pub env: Option<String>,
    /// The cluster to render for, as `konfig build --cluster`.
    #[schemars(length(min = 1, max = 253))]
    pub cluster: Option<String>,
    /// The Kubernetes version to render and validate for, as `konfig build --k8s-version`.
    #[schemars(length(min = 1, max = 64))]
    pub k8s_version: Option<String>,
    /// Flags of the render context, as `konfig build --flag`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub flags: BTreeMap<String, String>,
    /// All the environment variables that evaluated code can see. A later source wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub env_from: Vec<EnvFrom>,
    /// How Helm charts are downloaded.
    pub helm: Option<Helm>,
    /// Where the output is committed.
    pub target: Target,
    /// How often to look for new commits, such as `30s` or `1h30m`. The pause after an error never exceeds it.
    #[serde(default = "one_minute")]
    #[schemars(length(max = 32), regex(pattern = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "duration(self) >= duration('1s')",
        "message": "must be at least 1s",
    }]))]
    pub interval: String,
    /// Stops polling and publishing. The branch stays as it is.
    #[serde(default)]
    pub suspend: bool,
    /// `Publish` commits and pushes. `DiffOnly` reports what would change and never pushes.
    #[serde(default)]
    pub mode: Mode,
    /// How the output is checked before it is committed.
    #[serde(default)]
    pub validation: Validation,
    /// What is refused or held even though it is valid.
    #[serde(default)]
    pub guards: Guards,
    /// How other refs are rendered for the HTTP API's `?ref=`.
    #[serde(default)]
    pub previews: Previews,
}

fn one_minute() -> String {
    "1m".to_owned()
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// An `http(s)://`, `ssh://` or `git@host:path` URL.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// One of branch, tag and commit. Default: the remote's HEAD.
    #[serde(rename = "ref")]
    pub reference: Option<Reference>,
    /// The folder where the search for konfig.json starts; it goes upward from there.
    #[serde(default = "repository_root")]
    #[schemars(length(max = 1024), extend("x-kubernetes-validations" = inside_repository()))]
    pub path: String,
    /// A Secret in this namespace with the credential. Flux's and Argo CD's key names both work.
    pub secret_ref: Option<SecretRef>,
}

fn repository_root() -> String {
    ".".to_owned()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.branch), has(self.tag), has(self.commit)].filter(given, given).size() <= 1",
    "message": "give only one of branch, tag and commit",
}]))]
pub struct Reference {
    /// The branch to follow.
    #[schemars(length(max = 255), regex(pattern = REF_NAME))]
    pub branch: Option<String>,
    /// The tag to follow.
    #[schemars(length(max = 255), regex(pattern = REF_NAME))]
    pub tag: Option<String>,
    /// A full commit id.
    #[schemars(regex(pattern = COMMIT_ID))]
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The name of the Secret.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}

/// A Secret or a ConfigMap, each of whose keys becomes a variable.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.secretRef) != has(self.configMapRef)",
    "message": "give exactly one of secretRef and configMapRef",
}]))]
pub struct EnvFrom {
    /// A Secret in this namespace. Its values are masked in everything that the controller reports.
    pub secret_ref: Option<VariablesRef>,
    /// A ConfigMap in this namespace.
    pub config_map_ref: Option<VariablesRef>,
    /// Put before each key.
    #[schemars(length(max = 253))]
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VariablesRef {
    /// The name of the object.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// Render without it if it does not exist.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Helm {
    /// The logins and CAs of private chart repositories. A chart gets the entry with the longest URL that leads to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["url"]))]
    pub repositories: Vec<ChartRepository>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChartRepository {
    /// An `http(s)://` or `oci://` URL with no login. It covers the repositories and charts at and below its path.
    #[schemars(length(max = 2048), regex(pattern = r"^(https?|oci)://[^/@?#\s]+(/[^?#\s]*)?$"))]
    pub url: String,
    /// A Secret in this namespace with `username` and `password`, or `ca.crt`, or all three.
    pub secret_ref: SecretRef,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// The branch that Argo CD syncs. It is created without history if absent, and may be the source branch.
    #[schemars(length(max = 255), regex(pattern = REF_NAME))]
    pub branch: String,
    /// The repository. Default: `source.url`.
    #[schemars(length(min = 1, max = 2048))]
    pub url: Option<String>,
    /// The folder that this env owns, from the repository root. Default: where `konfig build` would write.
    #[schemars(length(min = 1, max = 1024), extend("x-kubernetes-validations" = inside_repository()))]
    pub path: Option<String>,
    /// A Secret with the credential. Default: `source.secretRef`, but only when the URL is the same.
    pub secret_ref: Option<SecretRef>,
    /// The author and signature of rendered commits.
    pub commit: Option<Commit>,
    /// If present, even as `{}`, write the `hydrator.metadata` file and note that GitOps Promoter reads.
    pub promoter: Option<Promoter>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    /// The name of the author and committer.
    #[schemars(length(max = 255), regex(pattern = ONE_LINE))]
    pub author_name: Option<String>,
    /// Their email address.
    #[schemars(length(max = 255), regex(pattern = ONE_LINE))]
    pub author_email: Option<String>,
    /// A Secret whose `identity` is the SSH key to sign with; a passphrase goes in `password`.
    pub signing_secret_ref: Option<SecretRef>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Promoter {
    /// Promoter's `activePath`, where several apps share a branch. The file goes there instead of the root.
    #[schemars(length(min = 1, max = 1024), extend("x-kubernetes-validations" = inside_repository()))]
    pub active_path: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Publish,
    DiffOnly,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Validation {
    /// `Structural` checks each object's envelope. `Schema` adds fields and types, from the built-in Kubernetes
    /// schemas and from CRDs in the render and the cluster. `Strict` runs kubeconform instead.
    pub level: Level,
    /// At level `Strict`, skip kinds that kubeconform has no schema for.
    pub ignore_missing_schemas: bool,
    /// Treat warnings as errors.
    pub deny_warnings: bool,
    /// Warnings to leave out, each as `check` or `check:glob`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub silence: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Level {
    #[default]
    Structural,
    Schema,
    Strict,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Guards {
    /// Secrets that may be committed unencrypted, as `namespace/name` globs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_plaintext_secrets: Vec<String>,
    /// A change that deletes more than this share of the objects at the target, and at least 10, waits for the
    /// annotation `konfig.dev/approve-deletions`.
    #[schemars(range(min = 0, max = 100))]
    pub max_deletion_percent: i32,
    /// Also hold a change that deletes a Namespace, claim, volume, CRD, or a whole app or env, or that gives an
    /// Application another destination. Without this, such a change is published with a Warning Event.
    pub hold_risks: bool,
}

impl Default for Guards {
    fn default() -> Self {
        Guards { allow_plaintext_secrets: Vec::new(), max_deletion_percent: 50, hold_risks: false }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Previews {
    /// Give previews the values of `envFrom`. Whoever can push a ref or open a pull request can then read them.
    pub env_from: bool,
}
