//! What the controller reports.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the controller last found. Absent fields are written as null, so that a merge patch removes them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "What the controller last found.")]
pub struct KonfigEnvStatus {
    /// The generation of the spec that this status speaks of; -1 until the first reconcile ends.
    pub observed_generation: Option<i64>,
    /// The newest source commit that the target is known to reflect.
    pub source_commit: Option<String>,
    /// The source commit that the conditions speak of.
    pub attempted_commit: Option<String>,
    /// The commit on the target branch that holds this output.
    pub rendered_commit: Option<String>,
    /// The folder of `renderedCommit` that holds it.
    pub path: Option<String>,
    /// The number of manifests in the last valid render.
    pub files: Option<i64>,
    /// The pending change, else the last published one, in files.
    pub diff: Option<DiffCounts>,
    /// The last value of the annotation `konfig.dev/reconcile-at` that was acted on.
    pub last_handled_reconcile_at: Option<String>,
    /// Short forms for `kubectl get`.
    pub columns: Option<Columns>,
    /// Ready and its steps Fetched, Rendered, Validated and Published; Reconciling or Stalled while either holds.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Option<Vec<Condition>>,
}

impl KonfigEnvStatus {
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().flatten().find(|condition| condition.type_ == type_)
    }

    pub fn is_ready(&self) -> bool {
        self.condition(super::READY).is_some_and(|ready| ready.status == "True")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffCounts {
    /// Files that are new.
    pub added: i64,
    /// Files whose content differs.
    pub changed: i64,
    /// Files that are gone.
    pub removed: i64,
}

impl std::fmt::Display for DiffCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "+{} ~{} -{}", self.added, self.changed, self.removed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Columns {
    /// `spec.env`, or its default.
    pub env: Option<String>,
    /// The start of `sourceCommit`.
    pub source: Option<String>,
    /// The start of `renderedCommit`.
    pub rendered: Option<String>,
    /// `diff`, as `+1 ~2 -0`.
    pub diff: Option<String>,
}
