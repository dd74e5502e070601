//! Turns the results of a reconcile's steps into conditions. It asks each step for its condition.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use crate::api::{KonfigEnv, KonfigEnvStatus, PUBLISHED, READY, RECONCILING, STALLED, reason};
use crate::base::failure::Failure;
use crate::base::text;
use crate::controller::reconcile::outcome::Outcome;
use crate::controller::reconcile::step::{Step, StepResult};
use crate::controller::services::retry::Retry;

/// Far below the API server's limit, because every replica holds every status in memory. The HTTP API has full reports.
const MESSAGE_BYTES: usize = 4096;

/// A condition that has no time and generation yet.
pub struct NewCondition {
    type_: &'static str,
    status: &'static str,
    reason: String,
    message: String,
}

impl NewCondition {
    pub fn new(type_: &'static str, status: &'static str, reason: &str, message: String) -> Self {
        // Project code chooses the tags of its errors. One that is not one word is kept whole in the message.
        let word = reason::one_word(reason);
        let message = if word == reason { message } else { format!("{reason}: {message}") };
        NewCondition { type_, status, reason: word, message: text::truncate(message, MESSAGE_BYTES) }
    }

    fn about_failure(type_: &'static str, status: &'static str, failure: &Failure) -> Self {
        Self::new(type_, status, reason::of(failure), reason::message(failure))
    }
}

/// Ready, then Reconciling or Stalled after a failure, then the conditions of the steps, then `drift`.
pub fn of(outcome: &Outcome, drift: Option<NewCondition>) -> Vec<NewCondition> {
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
    if let Some(drift) = drift {
        // `kubectl get` and Events show only Ready's message, and whoever looks for the output reads Published.
        for condition in conditions.iter_mut().filter(|it| [READY, PUBLISHED].contains(&it.type_)) {
            condition.message = text::truncate(format!("{}; {}", drift.message, condition.message), MESSAGE_BYTES);
        }
        conditions.push(drift);
    }
    conditions
}

/// The condition of a step that failed is false, and those after it are unknown.
fn of_steps(outcome: &Outcome) -> Vec<NewCondition> {
    let mut conditions = Vec::new();
    let mut has_failed = false;
    for type_ in Step::conditions() {
        conditions.push(match outcome.failure() {
            _ if has_failed => {
                NewCondition::new(type_, "Unknown", reason::NOT_REACHED, "an earlier step failed".into())
            }
            Some((step, failure)) if step.condition() == type_ => {
                has_failed = true;
                NewCondition::about_failure(type_, "False", failure)
            }
            _ => of_passed_steps(type_, outcome),
        });
    }
    conditions
}

/// The condition `type_`, none of whose steps has failed. Its message joins theirs.
fn of_passed_steps(type_: &'static str, outcome: &Outcome) -> NewCondition {
    let mut messages = Vec::new();
    for (_, result) in outcome.steps().iter().filter(|(step, _)| step.condition() == type_) {
        match result {
            StepResult::Withheld { reason, message } => {
                return NewCondition::new(type_, "False", reason, message.clone());
            }
            StepResult::Passed(Some(message)) => messages.push(message.as_str()),
            StepResult::Passed(None) | StepResult::Failed(_) => {}
        }
    }
    NewCondition::new(type_, "True", reason::SUCCEEDED, messages.join("; "))
}

/// Adds the generation and the time. A condition keeps its time unless its status, reason or message has changed.
pub fn stamp(env: &KonfigEnv, before: &KonfigEnvStatus, conditions: Vec<NewCondition>) -> Vec<Condition> {
    let now = Time(Timestamp::now());
    let stamped = conditions.into_iter().map(|NewCondition { type_, status, reason, message }| {
        let unchanged =
            before.condition(type_).filter(|it| it.status == status && it.reason == reason && it.message == message);
        Condition {
            last_transition_time: unchanged.map_or(&now, |it| &it.last_transition_time).clone(),
            observed_generation: env.metadata.generation,
            type_: type_.to_owned(),
            status: status.to_owned(),
            reason,
            message,
        }
    });
    stamped.collect()
}
