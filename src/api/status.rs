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
    /// The number of manifests in that folder. A `DiffOnly` env that has none counts its last valid render.
    pub files: Option<i64>,
    /// The pending change, else the last published one, in files.
    pub diff: Option<DiffCounts>,
    /// The last value of the annotation `konfig.dev/reconcile-at` that was acted on.
    pub last_handled_reconcile_at: Option<String>,
    /// Short forms for `kubectl get`.
    pub columns: Option<Columns>,
    /// What the env published last, even if the branch has lost it since. The guards judge a change against this too.
    pub last_published: Option<LastPublished>,
    /// What keeps the annotation `konfig.dev/approve-deletions` to one change.
    pub approval: Option<Approval>,
    /// Ready and its steps Fetched, Rendered, Validated and Published; Reconciling, Stalled and Drifted while they hold.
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

    /// The condition that reports a deletion hold, if there is one.
    pub fn hold(&self) -> Option<&Condition> {
        self.condition(super::PUBLISHED).filter(|published| published.reason == super::reason::DELETION_HELD)
    }

    /// Whether all that this says of the target was written by the first release of konfig. Later ones write `approval`
    /// with every render, even if it is empty.
    pub fn is_of_first_release(&self) -> bool {
        self.approval.is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastPublished {
    /// The repository and the branch, as `host/owner/name#branch`.
    pub target: String,
    /// The folder on that branch.
    pub path: String,
    /// The newest source commit that is known to give this output.
    pub source_commit: String,
    /// The commit that wrote it.
    pub rendered_commit: String,
    /// The number of manifests.
    pub files: i64,
    /// The `outputHash` of its marker.
    pub output_hash: Option<String>,
    /// Its objects, in a short form that is for konfig alone.
    pub inventory: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    /// The value of the annotation when it was last seen.
    pub value: Option<String>,
    /// A digest of the spec and the `envFrom` versions that it was given for. Absent once it has served.
    pub scope: Option<String>,
    /// The same digest for the change that was last held. Absent once the env has published again.
    pub held_scope: Option<String>,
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
