//! The one place that decides an env's status. It follows the rules of kstatus, which `kubectl wait`, Helm and Flux read.

mod conditions;
mod output;

use self::conditions::{NewCondition, stamp};
use super::outcome::Outcome;
use super::record;
use super::step::Step;
use crate::api::{self, Columns, DRIFTED, DiffCounts, KonfigEnv, KonfigEnvStatus, READY, RECONCILING, reason};
use crate::diff::Counts;

const SHORT_ID: usize = 7;

/// The status after a reconcile. What that did not find out stays as it was `before`.
pub fn finished(env: &KonfigEnv, before: &KonfigEnvStatus, outcome: &Outcome) -> KonfigEnvStatus {
    let mut status = KonfigEnvStatus {
        observed_generation: env.metadata.generation,
        attempted_commit: outcome.commit.map(|commit| commit.to_string()),
        conditions: Some(stamp(env, before, conditions::of(outcome, output::drift(env, before, outcome)))),
        approval: outcome.approval.clone().or_else(|| before.approval.clone()),
        ..carried_over(env, before)
    };
    if let Some(token) = env.annotation(api::RECONCILE_AT) {
        status.last_handled_reconcile_at = Some(token.to_owned());
    }
    // The marker knows the last published change even if this reconcile had nothing to commit.
    if let Some(counts) = outcome.published.as_ref().map(|published| published.marker.diff).or(outcome.change) {
        status.diff = Some(diff_counts(counts));
    }
    output::describe(env, outcome, &mut status);
    with_columns(env, status)
}

/// The status while a new spec is worked on. `observedGeneration` stays, as nothing is known of that spec yet.
pub fn progressing(env: &KonfigEnv, before: &KonfigEnvStatus) -> KonfigEnvStatus {
    let condition =
        |type_, status| NewCondition::new(type_, status, reason::PROGRESSING, "working on a new spec".into());
    let mut conditions = vec![condition(READY, "Unknown"), condition(RECONCILING, "True")];
    conditions.extend(Step::conditions().into_iter().map(|type_| condition(type_, "Unknown")));
    let mut conditions = stamp(env, before, conditions);
    conditions.extend(before.condition(DRIFTED).cloned());
    with_columns(env, KonfigEnvStatus { conditions: Some(conditions), ..carried_over(env, before) })
}

/// The status of a suspended env. It stays Ready if it was, and the conditions of its steps stay as they were, with the
/// generation that they were observed at.
pub fn suspended(env: &KonfigEnv, before: &KonfigEnvStatus) -> KonfigEnvStatus {
    let message = "suspended: nothing is polled or published".to_owned();
    let ready = NewCondition::new(READY, if before.is_ready() { "True" } else { "False" }, reason::SUSPENDED, message);
    let mut conditions = stamp(env, before, vec![ready]);
    conditions
        .extend(Step::conditions().into_iter().chain([DRIFTED]).filter_map(|type_| before.condition(type_).cloned()));
    let observed_generation = env.metadata.generation;
    with_columns(
        env,
        KonfigEnvStatus { observed_generation, conditions: Some(conditions), ..carried_over(env, before) },
    )
}

/// The record of a status of the first release is written out at once, as it is derived from fields that now change.
fn carried_over(env: &KonfigEnv, before: &KonfigEnvStatus) -> KonfigEnvStatus {
    KonfigEnvStatus { last_published: record::stored(env, before), ..before.clone() }
}

fn diff_counts(counts: Counts) -> DiffCounts {
    let number = |count| i64::try_from(count).unwrap_or(i64::MAX);
    DiffCounts { added: number(counts.added), changed: number(counts.changed), removed: number(counts.removed) }
}

fn with_columns(env: &KonfigEnv, status: KonfigEnvStatus) -> KonfigEnvStatus {
    let short = |commit: &Option<String>| commit.as_ref().map(|id| id.chars().take(SHORT_ID).collect());
    let columns = Columns {
        env: Some(env.env_name().to_owned()),
        source: short(&status.source_commit),
        rendered: short(&status.rendered_commit),
        diff: status.diff.map(|counts| counts.to_string()),
    };
    KonfigEnvStatus { columns: Some(columns), ..status }
}

#[cfg(test)]
mod tests;
