//! Envs that are suspended, deleted or changed while their commits wait in a batch.

use serde_json::json;

use super::*;

/// Holds a batch of commits at its request `step`, and withdraws some of them. After `meanwhile` the batch goes on.
fn assert_only_the_others_are_published(step: &'static str, meanwhile: impl Fn(&Repo)) {
    // The first of the batch carries the push for all.
    for names in [["a", "suspended", "deleted", "moved", "b"], ["suspended", "a", "deleted", "moved", "b"]] {
        let (server, repo, source, controller) = start_with(&[NO_GIT_TIMEOUT]);
        let apply = |name: &str| {
            controller.apply(name, spec_with(&repo, json!({ "interval": "1h", "target": { "path": name } })))
        };
        let ahead = HeldRequests::ending_in(&server, PUSH);
        apply("ahead");
        ahead.await_one();
        let batch = HeldRequests::ending_in(&server, step);
        let mut envs = Vec::new();
        for (count, name) in (2..).zip(names) {
            envs.push(apply(name));
            await_commits(&controller, count);
        }
        let env = |name: &str| envs.iter().find(|env| env.name == name).unwrap();
        drop(ahead);
        batch.await_one();

        env("suspended").patch(json!({ "spec": { "suspend": true } }));
        env("deleted").delete();
        env("moved").patch(json!({ "spec": { "target": { "path": "elsewhere" } } }));
        meanwhile(&repo);
        drop(batch);

        for name in ["a", "b", "moved"] {
            env(name).await_ready(&source);
        }
        env("suspended").await_reason("Suspended");
        let markers: Vec<_> = paths(&repo, "rendered").into_iter().filter(|it| it.ends_with(".konfig-env")).collect();
        assert_eq!(markers, ["a", "ahead", "b", "elsewhere"].map(|path| format!("{path}/.konfig-env")), "{names:?}");
        assert_eq!(controller.renders(), 7, "only the env that moved is rendered again");
    }
}

#[test]
fn an_env_that_is_withdrawn_just_before_the_push_is_left_out() {
    assert_only_the_others_are_published(PUSH_LISTING, |_| {});
}

#[test]
fn an_env_that_is_withdrawn_during_a_lost_race_is_left_out_of_the_next_try() {
    assert_only_the_others_are_published(PUSH, |repo| drop(repo.commit("rendered", &[("theirs.txt", "")])));
}

#[test]
fn an_env_that_is_withdrawn_while_its_batch_is_rejected_is_not_tried_by_itself() {
    let one_at_a_time = "read old new ref; test $(git rev-list --count $new --not --all) = 1";
    assert_only_the_others_are_published(PUSH, |repo| repo.hook("pre-receive", one_at_a_time));
}
