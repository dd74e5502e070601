//! Turns the results of a reconcile's steps into conditions. It asks each step for its condition, and names none itself.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use crate::api::{KonfigEnv, KonfigEnvStatus, READY, RECONCILING, STALLED, STEP_CONDITIONS, reason};
use crate::base::failure::Failure;
use crate::base::text;
use crate::controller::reconcile::outcome::Outcome;
use crate::controller::reconcile::step::StepResult;
use crate::controller::services::retry::Retry;

/// Far below the API server's limit, because every replica holds every status in memory. The HTTP API has full reports.
const MESSAGE_BYTES: usize = 4096;

/// A condition that has no time and generation yet.
pub struct NewCondition {
    kind: &'static str,
    status: &'static str,
    reason: String,
    message: String,
}

impl NewCondition {
    pub fn new(kind: &'static str, status: &'static str, reason: &str, message: String) -> Self {
        // Project code chooses the tags of its errors. One that is not one word is kept whole in the message.
        let word = reason::one_word(reason);
        let message = if word == reason { message } else { format!("{reason}: {message}") };
        NewCondition { kind, status, reason: word, message: text::truncate(message, MESSAGE_BYTES) }
    }

    fn about_failure(kind: &'static str, status: &'static str, failure: &Failure) -> Self {
        Self::new(kind, status, reason::of(failure), reason::message(failure))
    }
}

/// Ready, then Reconciling or Stalled after a failure, then the conditions of the steps.
pub fn of(outcome: &Outcome) -> Vec<NewCondition> {
    let steps = of_steps(outcome);
    let mut conditions = match outcome.failure() {
        None => {
            let last_message = steps.last().map(|condition| condition.message.clone()).unwrap_or_default();
            vec![NewCondition::new(READY, "True", reason::SUCCEEDED, last_message)]
        }
        Some((_, failure)) => {
            let ready = NewCondition::about_failure(READY, "False", failure);
            let state = if Retry::of(failure).is_transient() {
                NewCondition::new(RECONCILING, "True", reason::PROGRESSING_WITH_RETRY, ready.message.clone())
            } else {
                NewCondition::about_failure(STALLED, "True", failure)
            };
            vec![ready, state]
        }
    };
    conditions.extend(steps);
    conditions
}

/// The condition of a step that failed is false, and those after it are unknown.
fn of_steps(outcome: &Outcome) -> Vec<NewCondition> {
    let mut conditions = Vec::new();
    let mut has_failed = false;
    for kind in STEP_CONDITIONS {
        conditions.push(match outcome.failure() {
            _ if has_failed => NewCondition::new(kind, "Unknown", reason::NOT_REACHED, "an earlier step failed".into()),
            Some((step, failure)) if step.condition() == kind => {
                has_failed = true;
                NewCondition::about_failure(kind, "False", failure)
            }
            _ => of_passed_steps(kind, outcome),
        });
    }
    conditions
}

/// The condition `kind`, none of whose steps has failed. Its message joins theirs.
fn of_passed_steps(kind: &'static str, outcome: &Outcome) -> NewCondition {
    let mut messages = Vec::new();
    for (_, result) in outcome.steps().iter().filter(|(step, _)| step.condition() == kind) {
        match result {
            StepResult::Withheld { reason, message } => {
                return NewCondition::new(kind, "False", reason, message.clone());
            }
            StepResult::Passed(Some(message)) => messages.push(message.as_str()),
            StepResult::Passed(None) | StepResult::Failed(_) => {}
        }
    }
    NewCondition::new(kind, "True", reason::SUCCEEDED, messages.join("; "))
}

/// Adds the generation and the time. A condition keeps its time unless its status, reason or message has changed.
pub fn stamp(env: &KonfigEnv, before: &KonfigEnvStatus, conditions: Vec<NewCondition>) -> Vec<Condition> {
    let now = Time(Timestamp::now());
    let stamped = conditions.into_iter().map(|NewCondition { kind, status, reason, message }| {
        let unchanged =
            before.condition(kind).filter(|it| it.status == status && it.reason == reason && it.message == message);
        Condition {
            last_transition_time: unchanged.map_or(&now, |it| &it.last_transition_time).clone(),
            observed_generation: env.metadata.generation,
            type_: kind.to_owned(),
            status: status.to_owned(),
            reason,
            message,
        }
    });
    stamped.collect()
}
