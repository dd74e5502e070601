//! What sort of thing went wrong.

use serde::{Deserialize, Serialize};

/// Decides how konfig reacts to a failure. Only Rust sets it. What project code throws is [`Kind::Input`], unless it
/// wraps a failure of ours or is the engine's error at a limit.
///
/// Three tables follow from it, and the compiler asks each of them about a new kind: the condition's reason in
/// `api/reason.rs`, the retry policy in `controller/services/retry.rs`, and the HTTP status in `server/problem.rs`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The user's code, files or arguments are at fault. The failure's tag says how.
    #[default]
    Input,

    // Reading from the cluster
    ApiServerError,
    SecretNotFound,
    ConfigMapNotFound,
    /// A value of `spec.envFrom` is not text.
    InvalidVariable,

    // Git
    AuthenticationFailed,
    RefNotFound,
    UrlNotAllowed,
    GitUnavailable,
    /// The server refused a push, as it does for a protected branch.
    PushRejected,
    /// Other writers kept moving the branch before our push arrived.
    PushContended,

    // Rendering
    ConfigNotFound,
    EnvEntryNotFound,
    /// The project's output folder is outside the repository.
    UnsafeOutputPath,
    /// helm, kustomize, sops or kubeseal failed, or could not be run.
    ProgramFailed,
    /// A chart could not be downloaded, for a reason that may pass.
    ChartDownloadFailed,
    ChartDownloadTimedOut,
    /// The chart's repository answered, and has no such chart or version.
    ChartNotFound,
    RenderLimitExceeded,
    /// A bug in konfig ended the render.
    RenderPanicked,
    /// The controller could not run the render process, through no fault of the repository.
    SandboxUnavailable,
    /// The mirror on disk is damaged, so nothing that was read from it counts.
    CacheDamaged,

    // Validation. The failure's tag names the check.
    /// The render fails a check that depends only on the render, so only a new input can fix it.
    Invalid,
    /// The render fails, and the cluster's CRDs, kubeconform's schemas or an unpinned chart have a part in the verdict.
    InvalidAgainstSchemas,
    /// kubeconform could not download a schema, for a reason that may pass. The render may well be valid.
    SchemasUnavailable,

    // Publishing
    /// The target path is another env's, or is no place for output.
    PathConflict,
    AdoptionHeld,
    DeletionHeld,
    /// Someone changed the target path after the guards had judged it.
    TargetChanged,
}

impl Kind {
    pub(super) fn is_input(&self) -> bool {
        *self == Kind::Input
    }
}
