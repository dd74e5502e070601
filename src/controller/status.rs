//! The one place that decides an env's status. It follows the rules of kstatus, which `kubectl wait`, Helm and Flux read.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use super::outcome::{Delivery, Outcome, Problem};
use crate::api::{
    self, Columns, DiffCounts, FETCHED, KonfigEnv, KonfigEnvStatus, PUBLISHED, READY, RECONCILING, RENDERED, STALLED,
    VALIDATED,
};
use crate::git::CommitId;

pub const SUCCEEDED: &str = "Succeeded";
pub const PROGRESSING: &str = "Progressing";
pub const SUSPENDED: &str = "Suspended";

const STEPS: [&str; 4] = [FETCHED, RENDERED, VALIDATED, PUBLISHED];
/// Far below the API's limit: every replica holds every status. The HTTP API has the full story.
const MESSAGE_BYTES: usize = 4096;
/// The limit for an Event's reason.
const REASON_BYTES: usize = 128;
const SHORT_ID: usize = 7;

pub fn finished(env: &KonfigEnv, before: &KonfigEnvStatus, outcome: &Outcome) -> KonfigEnvStatus {
    let mut status = KonfigEnvStatus {
        observed_generation: env.metadata.generation,
        attempted_commit: outcome.commit().map(|commit| commit.to_string()),
        diff: diff(before, outcome),
        conditions: Some(stamp(env, before, verdicts(env, outcome))),
        ..before.clone()
    };
    if let Some(token) = env.annotation(api::RECONCILE_AT) {
        status.last_handled_reconcile_at = Some(token.to_owned());
    }
    if let Outcome::NotPublished(_, build, _) | Outcome::Done(_, build, _) = outcome {
        status.files = Some(build.files as i64);
    }
    if let Outcome::Done(source, build, delivery) = outcome
        && let Some(rendered) = holder(delivery)
    {
        status.source_commit = Some(source.to_string());
        status.rendered_commit = Some(rendered.to_string());
        status.path = Some(build.path.clone());
    }
    with_columns(env, status)
}

/// While a new spec is worked on. `observedGeneration` stays, as nothing is known of it yet.
pub fn progressing(env: &KonfigEnv, before: &KonfigEnvStatus) -> KonfigEnvStatus {
    let verdict = |status| Verdict::new(status, PROGRESSING, "working on a new spec".to_owned());
    let mut verdicts = vec![(READY, verdict("Unknown")), (RECONCILING, verdict("True"))];
    verdicts.extend(STEPS.map(|step| (step, verdict("Unknown"))));
    with_columns(env, KonfigEnvStatus { conditions: Some(stamp(env, before, verdicts)), ..before.clone() })
}

/// Ready keeps its truth, and the steps keep the generation that they speak of.
pub fn suspended(env: &KonfigEnv, before: &KonfigEnvStatus) -> KonfigEnvStatus {
    let was_ready = before.condition(READY).is_some_and(|ready| ready.status == "True");
    let message = "suspended: nothing is polled or published".to_owned();
    let ready = Verdict::new(if was_ready { "True" } else { "False" }, SUSPENDED, message);
    let mut conditions = stamp(env, before, vec![(READY, ready)]);
    conditions.extend(STEPS.iter().filter_map(|step| before.condition(step).cloned()));
    let observed_generation = env.metadata.generation;
    with_columns(env, KonfigEnvStatus { observed_generation, conditions: Some(conditions), ..before.clone() })
}

/// The commit on the target branch that holds the output.
fn holder(delivery: &Delivery) -> Option<CommitId> {
    match delivery {
        Delivery::Published(published) => Some(published.commit),
        Delivery::Compared(tip, counts) => tip.filter(|_| counts.is_empty()),
    }
}

fn diff(before: &KonfigEnvStatus, outcome: &Outcome) -> Option<DiffCounts> {
    match outcome {
        Outcome::Done(.., Delivery::Published(published)) => Some(published.marker.diff.into()),
        Outcome::Done(.., Delivery::Compared(_, counts)) => Some(*counts),
        Outcome::NotPublished(.., Problem { pending: Some(counts), .. }) => Some(*counts),
        _ => before.diff,
    }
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

/// A condition without its type and times.
#[derive(Clone)]
struct Verdict {
    status: &'static str,
    reason: String,
    message: String,
}

impl Verdict {
    fn new(status: &'static str, reason: &str, message: String) -> Self {
        // Project code chooses the tags of its errors, and a reason is one word.
        let word: String = reason.chars().filter(char::is_ascii_alphanumeric).take(REASON_BYTES).collect();
        let word = if word.starts_with(|first: char| first.is_ascii_alphabetic()) { word } else { "Failed".to_owned() };
        let message = if word == reason { message } else { format!("{reason}: {message}") };
        Verdict { status, reason: word, message: cut(message, MESSAGE_BYTES) }
    }

    fn passed(message: String) -> Self {
        Self::new("True", SUCCEEDED, message)
    }

    fn failed(problem: &Problem) -> Self {
        Self::new("False", &problem.reason, problem.message.clone())
    }
}

fn verdicts(env: &KonfigEnv, outcome: &Outcome) -> Vec<(&'static str, Verdict)> {
    let mut steps = Vec::new();
    steps.extend(outcome.commit().map(|commit| Verdict::passed(format!("fetched {commit}"))));
    steps.extend(outcome.build().map(|build| Verdict::passed(format!("rendered {} file(s)", build.files))));
    if let Outcome::NotPublished(_, build, _) | Outcome::Done(_, build, _) = outcome {
        steps.push(Verdict::passed(build.validation.clone()));
    }
    let (last, mut verdicts) = match outcome.ending() {
        Ok(delivery) => succeeded(delivered(env, delivery)),
        Err(problem) => stopped(problem),
    };
    let not_reached = Verdict::new("Unknown", "NotReached", "an earlier step failed".to_owned());
    verdicts.extend(STEPS.into_iter().zip(steps.into_iter().chain([last]).chain(std::iter::repeat(not_reached))));
    verdicts
}

/// The verdict of the last step that was reached, and those that sum it up.
type Ending = (Verdict, Vec<(&'static str, Verdict)>);

fn succeeded(published: Verdict) -> Ending {
    let ready = Verdict::passed(published.message.clone());
    (published, vec![(READY, ready)])
}

fn stopped(problem: &Problem) -> Ending {
    let failed = Verdict::failed(problem);
    let state = match problem.nature.is_transient() {
        true => (RECONCILING, Verdict::new("True", "ProgressingWithRetry", failed.message.clone())),
        false => (STALLED, Verdict { status: "True", ..failed.clone() }),
    };
    (failed.clone(), vec![(READY, failed), state])
}

fn delivered(env: &KonfigEnv, delivery: &Delivery) -> Verdict {
    let branch = &env.spec.target.branch;
    match delivery {
        Delivery::Published(published) => {
            let counts = DiffCounts::from(published.marker.diff);
            Verdict::passed(format!("published {counts} to {branch} as {}", published.commit.short()))
        }
        Delivery::Compared(_, counts) if counts.is_empty() => Verdict::passed(format!("no difference from {branch}")),
        Delivery::Compared(_, counts) => {
            Verdict::new("False", "DiffNonEmpty", format!("{counts} against {branch}; DiffOnly pushes nothing"))
        }
    }
}

/// A condition's time moves only when its status, reason or message does.
fn stamp(env: &KonfigEnv, before: &KonfigEnvStatus, verdicts: Vec<(&'static str, Verdict)>) -> Vec<Condition> {
    let now = Time(Timestamp::now());
    let conditions = verdicts.into_iter().map(|(kind, Verdict { status, reason, message })| {
        let same =
            before.condition(kind).filter(|it| it.status == status && it.reason == reason && it.message == message);
        Condition {
            last_transition_time: same.map_or(&now, |it| &it.last_transition_time).clone(),
            observed_generation: env.metadata.generation,
            type_: kind.to_owned(),
            status: status.to_owned(),
            reason,
            message,
        }
    });
    conditions.collect()
}

/// At most `limit` bytes, ending on a whole character.
pub fn cut(mut text: String, limit: usize) -> String {
    const ELLIPSIS: &str = "…";
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit - ELLIPSIS.len()));
        text.push_str(ELLIPSIS);
    }
    text
}
