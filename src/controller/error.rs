//! The failure that stops the whole controller, as opposed to one env.

use std::fmt::Display;

use crate::base::failure::Failure;

/// `action` completes the sentence "cannot …".
pub fn cannot(action: &str, cause: impl Display) -> Failure {
    Failure::new("ControllerError", format!("cannot {action}: {cause}"))
}
