//! When the same inputs are tried again after a failure.

use crate::base::failure::{Failure, Kind};

/// Whatever this says, a new commit, a changed spec or the reconcile annotation is acted on at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// Another writer got in between, so the reconcile starts over.
    Now,
    /// The failure may pass by itself, as an outage does.
    WithBackoff,
    /// Something that we do not watch may end the stall, such as a change to the git server's rules.
    EachPoll,
    /// A less busy machine may end the stall, but each try may take the whole time limit.
    AfterRest,
    /// The stall ends if someone publishes what is missing. That gets less likely with time, so tries get rarer.
    Rarely,
    /// The same inputs will fail the same way.
    OnChange,
}

impl Retry {
    pub fn of(failure: &Failure) -> Retry {
        match failure.kind() {
            Kind::TargetChanged => Retry::Now,
            Kind::ApiServerError
            | Kind::GitUnavailable
            | Kind::PushContended
            | Kind::ChartDownloadFailed
            | Kind::ChartDownloadTimedOut
            | Kind::SchemasUnavailable
            | Kind::SandboxUnavailable
            | Kind::CacheDamaged => Retry::WithBackoff,
            // Objects that are applied together arrive in any order.
            Kind::SecretNotFound | Kind::ConfigMapNotFound => Retry::WithBackoff,
            Kind::AuthenticationFailed
            | Kind::RefNotFound
            | Kind::UrlNotAllowed
            | Kind::PushRejected
            | Kind::ProgramFailed
            | Kind::InvalidAgainstSchemas
            | Kind::PathConflict => Retry::EachPoll,
            Kind::RenderLimitExceeded | Kind::RenderPanicked => Retry::AfterRest,
            Kind::ChartNotFound => Retry::Rarely,
            Kind::Input
            | Kind::InvalidVariable
            | Kind::ConfigNotFound
            | Kind::EnvEntryNotFound
            | Kind::UnsafeOutputPath
            | Kind::Invalid
            | Kind::AdoptionHeld
            | Kind::DeletionHeld => Retry::OnChange,
        }
    }

    /// Whether the failure is expected to pass with nobody's help. Any other is reported as a stall.
    pub fn is_transient(self) -> bool {
        matches!(self, Retry::Now | Retry::WithBackoff)
    }
}
