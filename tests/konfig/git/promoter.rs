//! The file and the notes that GitOps Promoter reads.

use serde_json::json;

use super::*;
use crate::support::wait::until;

pub fn promoted(repo: &Repo, branch: &str) -> Value {
    spec_with(repo, json!({ "target": { "branch": branch, "promoter": {} } }))
}

/// The `drySha` of the note on a branch's tip, as git itself finds it.
pub fn noted(repo: &Repo, branch: &str) -> String {
    let note = repo.git(&["log", "-1", &format!("--notes={NOTES}"), "--format=%N", branch]);
    serde_json::from_str::<Value>(&note).map_or(note, |note| note["drySha"].as_str().unwrap().to_owned())
}

fn metadata(repo: &Repo, branch: &str, path: &str) -> Value {
    serde_json::from_str(&repo.read(branch, path)).unwrap()
}

#[test]
fn a_commit_names_its_source_and_only_the_note_moves_when_the_output_stays() {
    let (_server, repo, first, controller) = start();
    let branches = ["dev-next", "prod-next"];
    let envs = branches.map(|branch| controller.apply(branch, promoted(&repo, branch)));
    let assert_all_name = |source: &str, in_file: &str, commits: usize| {
        for (env, branch) in envs.iter().zip(branches) {
            env.await_ready(source);
            // The first commit is the one that starts the active branch.
            assert_eq!((noted(&repo, branch), repo.log(branch).len()), (source.to_owned(), 1 + commits));
            assert_eq!(metadata(&repo, branch, "hydrator.metadata")["drySha"], in_file);
        }
    };
    assert_all_name(&first, &first, 1);
    let file = metadata(&repo, "dev-next", "hydrator.metadata");
    assert_eq!((&file["author"], &file["repoURL"]), (&json!("Developer <developer@example.com>"), &json!(repo.url())));
    humantime::parse_rfc3339(file["date"].as_str().unwrap()).unwrap();

    assert_all_name(&repo.commit("main", &[("README.md", "no input")]), &first, 1);
    let changed = commit_web(&repo, "two");
    assert_all_name(&changed, &changed, 2);
}

#[test]
fn a_missing_note_is_put_back_and_others_notes_stay() {
    let (_server, repo, source, controller) = start();
    controller.apply("prod", promoted(&repo, "next")).await_ready(&source);
    repo.git(&["update-ref", "-d", NOTES]);
    until("the note", || noted(&repo, "next") == source);

    // Git's layout for many notes, with the tip's among them.
    let tip = repo.tip("next").unwrap();
    let spread = |commit: &str| format!("{}/{}", &commit[..2], &commit[2..]);
    let notes = repo.commit("notes", &[(&spread(&tip), "outdated"), (&spread(&source), "theirs")]);
    repo.git(&["update-ref", NOTES, &notes]);
    until("the note", || noted(&repo, "next") == source);
    assert_eq!((noted(&repo, "main"), paths(&repo, NOTES).len()), ("theirs".to_owned(), 2));

    let theirs = repo.commit("next", &[("merged.txt", "a tip that konfig did not write")]);
    until("a note on the new tip", || noted(&repo, "next") == source);
    assert_eq!(repo.tip("next").unwrap(), theirs);
}

#[test]
fn turning_it_on_with_an_active_path_writes_the_file_there_once() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", at_path(&repo, "apps/shop"));
    env.await_ready(&source);
    env.patch(json!({ "spec": { "target": { "promoter": { "activePath": "apps/shop" } } } }));
    env.reconcile();
    assert_eq!(metadata(&repo, "rendered", "apps/shop/hydrator.metadata")["drySha"], source);
    env.reconcile();
    assert_eq!(repo.log("rendered").len(), 2);

    env.patch(json!({ "spec": { "target": { "promoter": { "activePath": "apps/other" } } } }));
    assert_has(&env.await_reason("PathConflict"), "`activePath`");
}
