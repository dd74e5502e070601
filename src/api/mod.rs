//! The `KonfigEnv` resource. Doc comments on its fields become the descriptions in the CRD.

pub mod reason;
mod spec;
mod status;

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResourceExt, ResourceExt};
use serde_json::{Value, json};

pub use spec::{ChartRepository, EnvFrom, Guards, KonfigEnv, Level, Mode, SecretRef};
pub use status::{Approval, Columns, DiffCounts, KonfigEnvStatus, LastPublished};

use crate::base::digest::Digest;

pub const FETCHED: &str = "Fetched";
pub const RENDERED: &str = "Rendered";
pub const VALIDATED: &str = "Validated";
pub const PUBLISHED: &str = "Published";
pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
pub const DRIFTED: &str = "Drifted";

pub const RECONCILE_AT: &str = "konfig.dev/reconcile-at";
pub const APPROVE_DELETIONS: &str = "konfig.dev/approve-deletions";
pub const ADOPT: &str = "konfig.dev/adopt";

/// What `kubectl get` shows: name, type and JSON path.
const COLUMNS: [(&str, &str, &str); 7] = [
    ("Env", "string", ".status.columns.env"),
    ("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#),
    ("Source", "string", ".status.columns.source"),
    ("Rendered", "string", ".status.columns.rendered"),
    ("Diff", "string", ".status.columns.diff"),
    ("Message", "string", r#".status.conditions[?(@.type=="Ready")].message"#),
    ("Age", "date", ".metadata.creationTimestamp"),
];

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);

impl KonfigEnv {
    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// Changes whenever a user asks for something: with the spec, and with any of our annotations.
    pub fn request_digest(&self) -> Digest {
        let mut digest = Digest::new();
        digest.add(self.uid()).add(self.metadata.generation.unwrap_or_default().to_le_bytes());
        for name in [RECONCILE_AT, APPROVE_DELETIONS, ADOPT] {
            digest.add(self.annotation(name).unwrap_or_default());
        }
        digest
    }

    /// The env of konfig.json that this object renders.
    pub fn env_name(&self) -> &str {
        self.spec.env.as_deref().unwrap_or(self.name())
    }

    pub fn target_url(&self) -> &str {
        self.spec.target.url.as_ref().unwrap_or(&self.spec.source.url)
    }

    /// The target inherits the source's credential only if the URL is the same, so it never goes to another repository.
    pub fn target_secret(&self) -> Option<&SecretRef> {
        let inherited = self.spec.source.secret_ref.as_ref().filter(|_| self.target_url() == self.spec.source.url);
        self.spec.target.secret_ref.as_ref().or(inherited)
    }

    pub fn signing_secret(&self) -> Option<&SecretRef> {
        self.spec.target.commit.as_ref()?.signing_secret_ref.as_ref()
    }

    pub fn chart_repositories(&self) -> &[ChartRepository] {
        self.spec.helm.as_ref().map_or(&[], |helm| &helm.repositories)
    }

    /// `spec.interval`. The CRD's rules admit only valid text, so the fallbacks here matter only with an altered CRD.
    pub fn interval(&self) -> Duration {
        let parsed = self.spec.interval.parse::<kube::core::Duration>();
        parsed.map_or(DEFAULT_INTERVAL, Duration::from).max(SHORTEST_INTERVAL)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations().get(name).map(String::as_str)
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.as_ref()?.condition(type_)
    }

    pub fn is_ready(&self) -> bool {
        self.status.as_ref().is_some_and(KonfigEnvStatus::is_ready)
    }
}

/// The CustomResourceDefinition, as `crds/` holds it.
pub fn definition() -> Value {
    let mut definition = json!(KonfigEnv::crd());
    let version = &mut definition["spec"]["versions"][0];
    let columns = COLUMNS.map(|(name, type_, path)| json!({"jsonPath": path, "name": name, "type": type_}));
    version["additionalPrinterColumns"] = json!(columns);
    let root = &mut version["schema"]["openAPIV3Schema"];
    tidy(root);
    // kstatus takes an object with no status for a finished one, so a new object gets a status that says otherwise.
    root["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    definition
}

/// Joins the lines of each description. Also removes `nullable`, so that the API server treats a null as an absent field.
fn tidy(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("nullable");
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(tidy);
    }
    if let Some(items) = schema.get_mut("items") {
        tidy(items);
    }
}

#[cfg(test)]
impl KonfigEnv {
    /// The env `platform/prod` at generation 2, which publishes to the branch `rendered`.
    pub fn example() -> Self {
        let metadata = json!({"namespace": "platform", "name": "prod", "generation": 2});
        let spec = json!({"source": {"url": "https://git.example.com/infra.git"}, "target": {"branch": "rendered"}});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }
}
