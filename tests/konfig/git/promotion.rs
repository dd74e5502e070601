//! The history that GitOps Promoter needs to merge `<active>-next` into the active branch.

use serde_json::json;

use super::promoter::{noted, promoted};
use super::*;
use crate::support::controller::Env;

/// The tree of the merge, by the command that Promoter runs. That fails on a conflict, and without a common history.
#[track_caller]
fn merged(repo: &Repo, next: &str) -> String {
    repo.git(&["merge-tree", "--write-tree", "prod", next])
}

/// Merges the branch into `prod`, as a forge does with Promoter's pull request.
#[track_caller]
fn promote(repo: &Repo, next: &str) {
    let commit = repo.git(&["commit-tree", &merged(repo, next), "-p", "prod", "-p", next, "-m", "Promote"]);
    repo.git(&["branch", "--force", "prod", &commit]);
}

/// A branch `prod-next` that starts with a rendered commit, as the first release made it. The env is suspended.
fn unrelated_next(repo: &Repo, controller: &Controller<'static>) -> Env<'static> {
    let env = controller.apply("prod", promoted(repo, "old"));
    env.await_reason("Succeeded");
    env.patch(json!({ "spec": { "suspend": true, "target": { "branch": "prod-next" } } }));
    env.await_reason("Suspended");
    repo.git(&["branch", "--move", "old", "prod-next"]);
    env
}

fn resume() -> Value {
    json!({ "spec": { "suspend": false } })
}

#[test]
fn both_branches_are_created_and_stay_mergeable_whether_a_promotion_keeps_or_deletes_next() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", promoted(&repo, "prod-next"));
    env.await_ready(&source);
    assert_eq!((paths(&repo, "prod").len(), repo.log("prod-next").len()), (0, 2));
    promote(&repo, "prod-next");
    assert_has(&repo.read("prod", WEB), "one");

    env.await_ready(&commit_web(&repo, "two"));
    promote(&repo, "prod-next");
    assert_has(&repo.read("prod", WEB), "two");

    let source = repo.tip("main").unwrap();
    repo.git(&["branch", "--delete", "--force", "prod-next"]);
    until("the branch and its note", || repo.tip("prod-next").is_some() && noted(&repo, "prod-next") == source);
    assert_eq!(repo.tip("prod-next"), repo.tip("prod"));

    let active = repo.tip("prod");
    env.await_ready(&commit_web(&repo, "three"));
    assert_eq!(repo.tip("prod"), active);
    promote(&repo, "prod-next");
    assert_has(&repo.read("prod", WEB), "three");
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn apps_that_share_an_active_branch_change_only_their_own_path_and_keep_their_own_note() {
    let (server, repo, first, controller) = start();
    let second = commit_web(&repo, "two");
    let apps = [("apps/shop", &first), ("apps/bank", &second)];
    for (path, source) in apps {
        let target = json!({ "branch": format!("prod-next/{path}"), "path": path, "promoter": { "activePath": path } });
        let spec = spec_with(&repo, json!({ "source": { "ref": { "commit": source } }, "target": target }));
        controller.apply(&path[5..], spec).await_ready(source);
    }
    for (path, _) in apps {
        promote(&repo, &format!("prod-next/{path}"));
        let changed = repo.git(&["diff", "--name-only", "prod^", "prod"]);
        assert!(changed.lines().count() == 3 && changed.lines().all(|file| file.starts_with(path)), "{changed}");
    }

    repo.git(&["branch", "--delete", "--force", "prod-next/apps/shop", "prod-next/apps/bank"]);
    for (path, source) in apps {
        let next = format!("prod-next/{path}");
        until("the branch and its note", || repo.tip(&next).is_some() && noted(&repo, &next) == *source);
        assert_eq!(merged(&repo, &next), repo.git(&["rev-parse", "prod^{tree}"]));
    }
    let before = server.requests();
    until("two more polls", || server.requests().listings >= before.listings + 3);
    assert_eq!(server.requests().pushes, before.pushes);
}

#[test]
fn ownership_and_guards_judge_the_active_branch_while_next_is_missing() {
    let (_server, repo, _, controller) = start();
    let many = "Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`app${n}`, 'x']))";
    let source = commit_apps(&repo, many);
    let active = repo.commit("prod", &[("README.md", "theirs"), ("out/prod/theirs.yaml", "a: 1")]);
    let env = controller.apply("prod", promoted(&repo, "prod-next"));
    assert_has(&env.await_reason("AdoptionHeld"), &format!("adopt={active}"));
    assert_eq!(repo.tip("prod-next"), None);

    let active = repo.remove("prod", &["out"]);
    env.await_ready(&source);
    assert_eq!(repo.git(&["rev-parse", "prod-next^"]), active);
    promote(&repo, "prod-next");
    assert_eq!(repo.read("prod", "README.md"), "theirs");

    commit_web(&repo, "alone");
    env.await_reason("DeletionHeld");
    repo.git(&["branch", "--delete", "--force", "prod-next"]);
    env.reconcile();
    assert_eq!((env.reason(), repo.tip("prod-next")), ("DeletionHeld".to_owned(), None));
}

#[test]
fn an_unrelated_next_is_joined_without_force_and_a_promotion_loses_no_file() {
    let (_server, repo, _, controller) = start();
    let env = unrelated_next(&repo, &controller);
    // More commits than the first search reads.
    let old = repo.grow("prod-next", 20);
    let theirs = [("README.md", "theirs"), ("out/staging/a.yaml", "a: 1"), (WEB, "old"), ("hydrator.metadata", "{}")];
    let active = repo.commit("prod", &theirs);
    env.patch(resume());
    env.await_reason("Succeeded");
    assert_eq!(repo.git(&["log", "-1", "--format=%P", "prod-next"]), format!("{old} {active}"));
    assert_eq!(repo.git(&["diff", "--name-status", &old, "prod-next"]), "A\tREADME.md\nA\tout/staging/a.yaml");
    assert_eq!((repo.tip("prod"), noted(&repo, "prod-next")), (Some(active), repo.tip("main").unwrap()));

    promote(&repo, "prod-next");
    assert_eq!(repo.tree("prod"), repo.tree("prod-next"));
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn an_unrelated_next_gets_an_empty_active_branch_if_there_is_none() {
    let (_server, repo, _, controller) = start();
    let env = unrelated_next(&repo, &controller);
    let source = commit_web(&repo, "two");
    env.patch(resume());
    env.await_ready(&source);
    assert!(paths(&repo, "prod").is_empty());
    promote(&repo, "prod-next");
    assert_has(&repo.read("prod", WEB), "two");
}

#[test]
fn branches_are_not_joined_if_a_promotion_would_then_destroy_a_file() {
    let (_server, repo, _, controller) = start();
    let env = unrelated_next(&repo, &controller);
    let old = repo.commit("prod-next", &[("README.md", "one")]);
    repo.commit("prod", &[("README.md", "another")]);
    env.patch(resume());
    assert_has(
        &env.await_reason("PathConflict"),
        "no history in common with `prod`, and they cannot be joined: `README.md`",
    );

    let active = repo.commit("prod", &[("README.md", "one"), ("out/prod/manifest.yaml", "a: 1")]);
    env.reconcile();
    let message = env.await_reason("PathConflict");
    assert_has(&message, "would delete `out/prod/manifest.yaml`");
    assert_has(&message, &format!("konfig.dev/adopt={active}"));
    assert_eq!(repo.tip("prod-next"), Some(old.clone()));

    env.annotate("konfig.dev/adopt", &active);
    env.await_reason("Succeeded");
    assert_eq!(merged(&repo, "prod-next"), repo.git(&["rev-parse", &format!("{old}^{{tree}}")]));
}

#[test]
fn a_common_commit_that_lies_far_back_is_found_and_needs_no_join() {
    let (_server, repo, source, mut controller) = start();
    let env = controller.apply("prod", promoted(&repo, "prod-next"));
    env.await_ready(&source);
    controller.stop();
    let (next, _) = (repo.grow("prod-next", 150), repo.commit("prod", &[("squashed.txt", "")]));
    controller.restart();
    env.reconcile();
    assert_eq!((env.reason(), repo.tip("prod-next")), ("Succeeded".to_owned(), Some(next)));
}
