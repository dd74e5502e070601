//! The names of a reconcile's steps, and how a step can end. `steps/` has the steps themselves.

use strum::VariantArray;

use crate::api::{FETCHED, PUBLISHED, RENDERED, VALIDATED};
use crate::base::failure::Failure;

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum Step {
    Fetch,
    Render,
    Validate,
    FetchTarget,
    Plan,
    Survey,
    Compare,
    Guard,
    Publish,
}

impl Step {
    /// The type of the status condition that reports this step.
    pub fn condition(self) -> &'static str {
        match self {
            Step::Fetch => FETCHED,
            Step::Render => RENDERED,
            Step::Validate => VALIDATED,
            Step::FetchTarget | Step::Plan | Step::Survey | Step::Compare | Step::Guard | Step::Publish => PUBLISHED,
        }
    }

    /// The types of the conditions that report steps, in the order in which a reconcile reaches them.
    pub fn conditions() -> Vec<&'static str> {
        let mut types = Vec::new();
        for type_ in Step::VARIANTS.iter().map(|step| step.condition()) {
            if !types.contains(&type_) {
                types.push(type_);
            }
        }
        types
    }
}

#[derive(Clone, Debug)]
pub enum StepResult {
    /// The message, if there is one, goes into the step's condition.
    Passed(Option<String>),
    /// The step worked, but its condition is false, as when `DiffOnly` leaves a change unpublished. The env is Ready.
    Withheld { reason: &'static str, message: String },
    /// No later step runs.
    Failed(Failure),
}

/// What a step gives when it does not fail: a value for later steps, and its result for status.
pub struct Done<T> {
    pub(super) value: T,
    pub(super) result: StepResult,
}

impl<T> Done<T> {
    pub fn silently(value: T) -> Self {
        Done { value, result: StepResult::Passed(None) }
    }

    pub fn saying(message: String, value: T) -> Self {
        Done { value, result: StepResult::Passed(Some(message)) }
    }

    pub fn withheld(reason: &'static str, message: String, value: T) -> Self {
        Done { value, result: StepResult::Withheld { reason, message } }
    }
}
