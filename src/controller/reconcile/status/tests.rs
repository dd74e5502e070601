use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use super::*;
use crate::base::failure::{Failure, Kind};
use crate::controller::reconcile::outcome::OnBranch;
use crate::controller::reconcile::outcome::examples::{commit, compared, failed, failed_with, published};
use crate::controller::reconcile::step::{Done, Step};
use crate::publish::{Drift, Publication, Survey};

fn status_of(outcome: &Outcome) -> KonfigEnvStatus {
    finished(&KonfigEnv::example(), &KonfigEnvStatus::default(), outcome)
}

/// Each condition in order: its type alone if it is true and has succeeded, and otherwise `Type=Status/Reason`.
fn conditions(status: &KonfigEnvStatus) -> String {
    let shown = status.conditions.iter().flatten().map(|it| match (it.status.as_str(), it.reason.as_str()) {
        ("True", "Succeeded") => it.type_.clone(),
        ("Unknown", "NotReached") => format!("{}?", it.type_),
        (status, reason) => format!("{}={status}/{reason}", it.type_),
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn message<'a>(status: &'a KonfigEnvStatus, type_: &str) -> &'a str {
    &status.condition(type_).unwrap().message
}

#[test]
fn an_outcome_without_a_failure_is_ready_with_the_message_of_its_last_step() {
    for (outcome, expected, ready) in [
        (published(), "Ready Fetched Rendered Validated Published", "published"),
        (compared(0), "Ready Fetched Rendered Validated Published", "no difference"),
        (compared(2), "Ready Fetched Rendered Validated Published=False/DiffNonEmpty", "differs"),
    ] {
        let status = status_of(&outcome);
        assert_eq!(conditions(&status), expected);
        assert_eq!([message(&status, "Ready"), message(&status, "Rendered")], [ready, "Render passed"]);
    }
}

#[test]
fn a_failed_step_makes_its_own_condition_false_and_the_later_ones_unknown() {
    for (step, steps) in [
        (Step::Fetch, "Fetched=False/ApiServerError Rendered? Validated? Published?"),
        (Step::Render, "Fetched Rendered=False/ApiServerError Validated? Published?"),
        (Step::Validate, "Fetched Rendered Validated=False/ApiServerError Published?"),
        (Step::FetchTarget, "Fetched Rendered Validated Published=False/ApiServerError"),
        (Step::Plan, "Fetched Rendered Validated Published=False/ApiServerError"),
        (Step::Compare, "Fetched Rendered Validated Published=False/ApiServerError"),
        (Step::Guard, "Fetched Rendered Validated Published=False/ApiServerError"),
        (Step::Publish, "Fetched Rendered Validated Published=False/ApiServerError"),
    ] {
        let expected = format!("Ready=False/ApiServerError Reconciling=True/ProgressingWithRetry {steps}");
        assert_eq!(conditions(&status_of(&failed(step, Kind::ApiServerError))), expected, "{step:?}");
    }
}

#[test]
fn the_kind_of_a_failure_decides_its_reason_and_whether_it_is_a_stall() {
    let of = |kind| Failure::of(kind, "why");
    let tagged = |tag, kind| Failure::new(tag, "why").with_kind(kind);
    for (failure, reason, is_stall) in [
        (of(Kind::SecretNotFound), "SecretNotFound", false),
        (of(Kind::ConfigMapNotFound), "ConfigMapNotFound", false),
        (of(Kind::GitUnavailable), "GitUnavailable", false),
        (of(Kind::CacheDamaged), "CacheDamaged", false),
        (of(Kind::SandboxUnavailable), "SandboxUnavailable", false),
        (of(Kind::ChartDownloadTimedOut), "ChartDownloadTimedOut", false),
        (of(Kind::PushContended), "PushRejected", false),
        (of(Kind::TargetChanged), "PushRejected", false),
        (tagged("HelmRenderError", Kind::ChartDownloadFailed), "HelmRenderError", false),
        (of(Kind::InvalidVariable), "InvalidVariable", true),
        (of(Kind::AuthenticationFailed), "AuthenticationFailed", true),
        (of(Kind::RefNotFound), "RefNotFound", true),
        (of(Kind::UrlNotAllowed), "UrlNotAllowed", true),
        (of(Kind::ConfigNotFound), "ConfigNotFound", true),
        (of(Kind::EnvEntryNotFound), "EnvEntryNotFound", true),
        (of(Kind::UnsafeOutputPath), "UnsafeOutputPath", true),
        (of(Kind::RenderLimitExceeded), "RenderLimitExceeded", true),
        (of(Kind::RenderPanicked), "RenderPanicked", true),
        (of(Kind::PushRejected), "PushRejected", true),
        (of(Kind::PathConflict), "PathConflict", true),
        (of(Kind::AdoptionHeld), "AdoptionHeld", true),
        (of(Kind::DeletionHeld), "DeletionHeld", true),
        (tagged("HelmRenderError", Kind::ChartNotFound), "HelmRenderError", true),
        (tagged("RenderError", Kind::ProgramFailed), "RenderError", true),
        (tagged("PlaintextSecret", Kind::Invalid), "PlaintextSecret", true),
        (tagged("SchemaValidationFailed", Kind::InvalidAgainstSchemas), "SchemaValidationFailed", true),
        (tagged("out of stock", Kind::Input), "outofstock", true),
        (tagged("42", Kind::Input), "Failed", true),
        (tagged("CacheDamaged", Kind::Input), "Failed", true),
        (tagged("Succeeded", Kind::Input), "Failed", true),
    ] {
        let state =
            if is_stall { format!("Stalled=True/{reason}") } else { "Reconciling=True/ProgressingWithRetry".into() };
        let expected = format!("Ready=False/{reason} {state} Fetched Rendered=False/{reason} Validated? Published?");
        assert_eq!(conditions(&status_of(&failed_with(Step::Render, failure))), expected);
    }
}

#[test]
fn commits_and_counts_move_only_as_far_as_the_reconcile_got() {
    let before = KonfigEnvStatus {
        source_commit: Some(commit('0').to_string()),
        attempted_commit: Some(commit('0').to_string()),
        rendered_commit: Some(commit('1').to_string()),
        path: Some("old".to_owned()),
        files: Some(9),
        diff: Some(DiffCounts { added: 0, changed: 9, removed: 0 }),
        ..KonfigEnvStatus::default()
    };
    let unreadable_target = published().without_target(Failure::of(Kind::GitUnavailable, "why"));
    let mut rejected_without_changes = failed(Step::Publish, Kind::PushRejected);
    rejected_without_changes.change = Some(Counts::default());
    // The attempted, source and rendered commits, the path, the number of files, and the diff.
    for (outcome, expected) in [
        (failed(Step::Fetch, Kind::GitUnavailable), "- 0 1 old 9 +0 ~9 -0"),
        (failed(Step::Render, Kind::Input), "a 0 1 old 9 +0 ~9 -0"),
        (failed(Step::Validate, Kind::Invalid), "a 0 1 old 9 +0 ~9 -0"),
        (failed(Step::Plan, Kind::PathConflict), "a 0 1 old 9 +0 ~9 -0"),
        (unreadable_target, "a 0 1 old 9 +0 ~9 -0"),
        (failed(Step::Guard, Kind::DeletionHeld), "a 0 1 old 9 +1 ~0 -0"),
        (rejected_without_changes, "a 0 1 old 9 +0 ~0 -0"),
        (compared(2), "a 0 1 old 9 +2 ~0 -0"),
        (compared(0), "a a b out 3 +0 ~0 -0"),
        (published(), "a a c out 3 +1 ~0 -0"),
    ] {
        let status = finished(&KonfigEnv::example(), &before, &outcome);
        let [attempted, source, rendered] = [&status.attempted_commit, &status.source_commit, &status.rendered_commit]
            .map(|commit| commit.as_ref().map_or("-", |id| &id[..1]));
        let (path, files, diff) = (status.path.as_ref().unwrap(), status.files.unwrap(), status.diff.unwrap());
        assert_eq!(format!("{attempted} {source} {rendered} {path} {files} {diff}"), expected);
        assert_eq!(status.observed_generation, Some(2));
    }
}

#[test]
fn an_outcome_that_is_carried_to_a_new_commit_changes_only_what_names_the_commit() {
    let mut before = status_of(&published());
    let long_ago = Time(Timestamp::UNIX_EPOCH);
    for condition in before.conditions.iter_mut().flatten() {
        condition.last_transition_time = long_ago.clone();
    }
    assert_eq!(finished(&KonfigEnv::example(), &before, &published()), before);

    let mut fetched = Outcome::default();
    assert!(fetched.record(Step::Fetch, Ok(Done::saying("fetched f".to_owned(), ()))).is_ok());
    fetched.commit = Some(commit('f'));
    let after = finished(&KonfigEnv::example(), &before, &fetched.continued_as(&published()));
    let moved = after.conditions.iter().flatten().filter(|it| it.last_transition_time != long_ago);
    assert_eq!(moved.map(|it| (&*it.type_, &*it.message)).collect::<Vec<_>>(), [("Fetched", "fetched f")]);
    assert_eq!((after.source_commit, after.rendered_commit), (Some(commit('f').to_string()), before.rendered_commit));
}

#[test]
fn a_suspended_env_keeps_its_readiness_and_its_steps() {
    for (outcome, expected) in [
        (published(), "Ready=True/Suspended Fetched Rendered Validated Published"),
        (
            failed(Step::Guard, Kind::DeletionHeld),
            "Ready=False/Suspended Fetched Rendered Validated Published=False/DeletionHeld",
        ),
    ] {
        let mut env = KonfigEnv::example();
        env.metadata.generation = Some(3);
        let status = suspended(&env, &status_of(&outcome));
        assert_eq!(conditions(&status), expected);
        let generation = |type_| status.condition(type_).unwrap().observed_generation;
        assert_eq!([status.observed_generation, generation("Ready"), generation("Fetched")], [3, 3, 2].map(Some));
    }
}

#[test]
fn work_on_a_new_spec_makes_every_condition_unknown_and_observes_no_generation() {
    let mut env = KonfigEnv::example();
    env.metadata.generation = Some(3);
    let status = progressing(&env, &status_of(&failed(Step::Render, Kind::Input)));
    let expected = "Ready=Unknown/Progressing Reconciling=True/Progressing Fetched=Unknown/Progressing \
                    Rendered=Unknown/Progressing Validated=Unknown/Progressing Published=Unknown/Progressing";
    assert_eq!((&*conditions(&status), status.observed_generation), (expected, Some(2)));
}

/// The source and rendered commits and the number of files: first as shown, and then as recorded.
fn output_of(status: &KonfigEnvStatus) -> String {
    let [source, rendered] =
        [&status.source_commit, &status.rendered_commit].map(|commit| commit.as_ref().map_or("-", |id| &id[..1]));
    let files = status.files.map_or("-".to_owned(), |files| files.to_string());
    let last = status.last_published.as_ref().unwrap();
    format!("{source} {rendered} {files}, {} {} {}", &last.source_commit[..1], &last.rendered_commit[..1], last.files)
}

#[test]
fn status_shows_what_the_branch_has_and_keeps_the_record_of_what_it_lost() {
    let env = KonfigEnv::example();
    let publication = |source, rendered, files| {
        Some(Publication { commit: commit(rendered), source_commit: commit(source), output_hash: None, files })
    };
    for (found, drift, expected, reason) in [
        (publication('a', 'c', 3), None, "a c 3, a c 3", None),
        (None, Some(Drift::Gone), "- - -, a c 3", Some("OutputGone")),
        (publication('0', '1', 7), Some(Drift::RolledBack), "0 1 7, a c 3", Some("OutputGone")),
        (publication('a', 'c', 2), Some(Drift::Edited), "a c 2, a c 3", Some("OutputEdited")),
    ] {
        for step in [Step::Fetch, Step::Render, Step::Validate, Step::Guard, Step::Publish] {
            let mut outcome = failed(step, Kind::Input);
            let survey = Survey { last: publication('a', 'c', 3), found: found.clone(), drift };
            outcome.on_branch = Some(OnBranch { path: "out".to_owned(), survey, inventory: None }.into());
            let seen = finished(&env, &status_of(&published()), &outcome);
            assert_eq!(
                message(&seen, "Ready").starts_with("the output that was published as ccccccc"),
                drift.is_some()
            );

            let unseen = finished(&env, &seen, &failed(Step::FetchTarget, Kind::GitUnavailable));
            for status in [&seen, &unseen, &suspended(&env, &seen), &progressing(&env, &seen)] {
                let drifted = status.condition("Drifted").map(|it| it.reason.as_str());
                assert_eq!((&*output_of(status), drifted), (expected, reason), "{step:?}");
            }
            assert_eq!(conditions(&finished(&env, &seen, &published())), "Ready Fetched Rendered Validated Published");
        }
    }
}

#[test]
fn the_record_for_a_status_of_the_first_release_leaves_out_the_render_that_it_held() {
    for (outcome, expected) in
        [(published(), "0 1 1, 0 1 1"), (failed(Step::Guard, Kind::DeletionHeld), "0 1 1, 0 1 130")]
    {
        let released = KonfigEnvStatus {
            source_commit: Some(commit('0').to_string()),
            rendered_commit: Some(commit('1').to_string()),
            path: Some("out".to_owned()),
            files: Some(1),
            diff: Some(DiffCounts { added: 1, changed: 0, removed: 130 }),
            conditions: status_of(&outcome).conditions,
            ..KonfigEnvStatus::default()
        };
        assert_eq!(output_of(&progressing(&KonfigEnv::example(), &released)), expected);
    }
}
