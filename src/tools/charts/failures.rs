//! The ways in which getting a chart fails. The kind decides whether the controller tries again.

use std::io;
use std::path::Path;

use crate::base::failure::{Failure, Kind};

/// The repository is down or misbehaves, which may pass.
pub fn outage(message: String) -> Failure {
    of_download(Kind::ChartDownloadFailed, message)
}

/// The repository answered, and has no such chart or version.
pub fn not_found(message: String) -> Failure {
    of_download(Kind::ChartNotFound, message)
}

/// Someone must act, as after a wrong password.
pub fn stall(message: String) -> Failure {
    of_download(Kind::ProgramFailed, message)
}

/// Projects catch a failed download by the tag and field of a failed `helm pull`.
fn of_download(kind: Kind, message: String) -> Failure {
    Failure::new("ProcessError", &message).with_kind(kind).field("stderrTail", message)
}

/// This has only the tag. The kind `UrlNotAllowed` is for the URLs of the spec, and would replace the reason
/// `HelmRenderError`.
pub fn not_allowed(message: String) -> Failure {
    Failure::new("UrlNotAllowed", message)
}

/// A failure to get helm going, as opposed to one that helm reports.
pub fn refusal(message: String) -> Failure {
    Failure::new("RenderError", message).with_kind(Kind::ProgramFailed)
}

pub fn of_file(path: &Path, error: &io::Error) -> Failure {
    refusal(format!("{}: {error}", path.display()))
}
