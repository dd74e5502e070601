//! The reasons of conditions. Users' alerts and scripts match on them, so none may change.

use crate::base::failure::{Failure, Kind};

/// Kubernetes' limit for the reason of an Event.
const MAX_LENGTH: usize = 128;

/// Stands in for a tag of project code that cannot be a reason. The message then starts with the tag.
pub const FAILED: &str = "Failed";

/// Declares a constant for each reason, and lists them all in `OWN`.
macro_rules! reasons {
    ($($name:ident = $text:literal;)*) => {
        $(pub const $name: &str = $text;)*
        /// The reasons that only konfig gives, whatever tag project code fails with.
        const OWN: &[&str] = &[$($name),*];
    };
}

reasons! {
    // States
    SUCCEEDED = "Succeeded";
    PROGRESSING = "Progressing";
    PROGRESSING_WITH_RETRY = "ProgressingWithRetry";
    SUSPENDED = "Suspended";
    NOT_REACHED = "NotReached";

    // Fetched, and any later step that reads the cluster or git
    API_SERVER_ERROR = "ApiServerError";
    SECRET_NOT_FOUND = "SecretNotFound";
    CONFIG_MAP_NOT_FOUND = "ConfigMapNotFound";
    AUTHENTICATION_FAILED = "AuthenticationFailed";
    REF_NOT_FOUND = "RefNotFound";
    URL_NOT_ALLOWED = "UrlNotAllowed";
    GIT_UNAVAILABLE = "GitUnavailable";

    // Rendered
    CONFIG_NOT_FOUND = "ConfigNotFound";
    ENV_ENTRY_NOT_FOUND = "EnvEntryNotFound";
    INVALID_VARIABLE = "InvalidVariable";
    UNSAFE_OUTPUT_PATH = "UnsafeOutputPath";
    CHART_DOWNLOAD_TIMED_OUT = "ChartDownloadTimedOut";
    RENDER_LIMIT_EXCEEDED = "RenderLimitExceeded";
    RENDER_PANICKED = "RenderPanicked";
    SANDBOX_UNAVAILABLE = "SandboxUnavailable";
    CACHE_DAMAGED = "CacheDamaged";

    // Validated
    STRUCTURAL_VALIDATION_FAILED = "StructuralValidationFailed";
    SCHEMA_VALIDATION_FAILED = "SchemaValidationFailed";
    KUBECONFORM_REPORT_ERROR = "KubeconformReportError";
    KUBECONFORM_NOT_FOUND = "KubeconformNotFound";
    PLAINTEXT_SECRET = "PlaintextSecret";
    WARNINGS_DENIED = "WarningsDenied";

    // Published
    DIFF_NON_EMPTY = "DiffNonEmpty";
    PATH_CONFLICT = "PathConflict";
    ADOPTION_HELD = "AdoptionHeld";
    DELETION_HELD = "DeletionHeld";
    PUSH_REJECTED = "PushRejected";

    // Drifted
    OUTPUT_GONE = "OutputGone";
    OUTPUT_EDITED = "OutputEdited";

    // Events about a commit that has been pushed
    RISK_PUBLISHED = "RiskPublished";
    DRIFT_CORRECTED = "DriftCorrected";
}

/// The reason that reports `failure`. Where that is a tag of project code, [`one_word`] makes it fit a condition.
pub fn of(failure: &Failure) -> &str {
    match failure.kind() {
        Kind::Input | Kind::ProgramFailed | Kind::ChartDownloadFailed | Kind::ChartNotFound => {
            if is_own(&failure.tag) {
                FAILED
            } else {
                &failure.tag
            }
        }
        Kind::Invalid | Kind::InvalidAgainstSchemas | Kind::SchemasUnavailable => &failure.tag,
        Kind::PushRejected | Kind::PushContended | Kind::TargetChanged => PUSH_REJECTED,
        Kind::ApiServerError => API_SERVER_ERROR,
        Kind::SecretNotFound => SECRET_NOT_FOUND,
        Kind::ConfigMapNotFound => CONFIG_MAP_NOT_FOUND,
        Kind::InvalidVariable => INVALID_VARIABLE,
        Kind::AuthenticationFailed => AUTHENTICATION_FAILED,
        Kind::RefNotFound => REF_NOT_FOUND,
        Kind::UrlNotAllowed => URL_NOT_ALLOWED,
        Kind::GitUnavailable => GIT_UNAVAILABLE,
        Kind::ConfigNotFound => CONFIG_NOT_FOUND,
        Kind::EnvEntryNotFound => ENV_ENTRY_NOT_FOUND,
        Kind::UnsafeOutputPath => UNSAFE_OUTPUT_PATH,
        Kind::ChartDownloadTimedOut => CHART_DOWNLOAD_TIMED_OUT,
        Kind::RenderLimitExceeded => RENDER_LIMIT_EXCEEDED,
        Kind::RenderPanicked => RENDER_PANICKED,
        Kind::SandboxUnavailable => SANDBOX_UNAVAILABLE,
        Kind::CacheDamaged => CACHE_DAMAGED,
        Kind::PathConflict => PATH_CONFLICT,
        Kind::AdoptionHeld => ADOPTION_HELD,
        Kind::DeletionHeld => DELETION_HELD,
    }
}

/// The message that goes with [`of`]. It starts with the failure's tag if the reason does not tell that.
pub fn message(failure: &Failure) -> String {
    if of(failure) == FAILED && failure.tag != FAILED { failure.to_string() } else { failure.summary() }
}

/// The letters and digits of `reason`, which are all that a condition's reason may hold.
pub fn one_word(reason: &str) -> String {
    let word: String = reason.chars().filter(char::is_ascii_alphanumeric).take(MAX_LENGTH).collect();
    if word.starts_with(|first: char| first.is_ascii_alphabetic()) { word } else { FAILED.to_owned() }
}

fn is_own(tag: &str) -> bool {
    OWN.contains(&one_word(tag).as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_code_gets_its_tag_as_the_reason_unless_that_is_one_of_konfigs_own() {
        for (tag, reason, expected_message) in [
            ("OutOfStock", "OutOfStock", "why"),
            ("Failed", "Failed", "why"),
            ("CacheDamaged", "Failed", "CacheDamaged: why"),
            ("Cache-Damaged", "Failed", "Cache-Damaged: why"),
            ("Progressing", "Failed", "Progressing: why"),
        ] {
            let failure = Failure::new(tag, "why");
            assert_eq!((of(&failure), &*message(&failure)), (reason, expected_message), "{tag}");
        }
    }

    #[test]
    fn the_troubleshooting_page_explains_every_reason_of_a_failure() {
        let page = include_str!("../../docs/troubleshooting.md");
        let states = [SUCCEEDED, PROGRESSING, PROGRESSING_WITH_RETRY, NOT_REACHED];
        for reason in OWN.iter().chain(&[FAILED]).filter(|reason| !states.contains(reason)) {
            assert!(page.contains(&format!("`{reason}`")), "{reason}");
        }
    }
}
