//! Who may write a path.

use serde_json::json;

use super::*;
use crate::support::wait::{eventually, until};

const ADOPT: &str = "konfig.dev/adopt";
const MARKER: &str = "out/prod/.konfig-env";

fn in_cluster(repo: &Repo, cluster: &str) -> Value {
    spec_with(repo, json!({ "cluster": cluster }))
}

#[test]
fn an_equal_or_nested_path_is_a_conflict_that_names_the_owner() {
    let (_server, repo, source, controller) = start();
    controller.apply("prod", spec(&repo)).await_ready(&source);
    let paths = ["out/prod", "./out//prod/", "out", ".", "out/prod/new", "out/prod/web/deep"];
    let envs = paths.iter().enumerate().map(|(n, path)| controller.apply(&format!("rival-{n}"), at_path(&repo, path)));
    for env in envs.collect::<Vec<_>>() {
        assert_has(&env.await_reason("PathConflict"), &format!("KonfigEnv {}/prod", controller.namespace));
    }
    assert_eq!(repo.log("rendered").len(), 1);
    controller.apply("neighbour", at_path(&repo, "out/prod-eu")).await_ready(&source);
}

#[test]
fn of_envs_that_race_for_one_path_exactly_one_gets_it() {
    let (server, repo, _, controller) = start_with(&[NO_GIT_TIMEOUT]);
    // While no push can land, each of the envs finds the path free.
    let held = HeldRequests::ending_in(&server, PUSH);
    let envs: Vec<_> = (0..4).map(|n| controller.apply(&format!("env-{n}"), spec_with(&repo, json!({})))).collect();
    held.release_after_commits(&controller, 4);
    eventually("one winner", || {
        let mut reasons: Vec<_> = envs.iter().map(|env| env.reason()).collect();
        reasons.sort();
        (reasons == ["PathConflict", "PathConflict", "PathConflict", "Succeeded"])
            .then_some(())
            .ok_or(reasons.join(" "))
    });
    assert_eq!((repo.log("rendered").len(), server.requests().pushes), (1, 1));
}

#[test]
fn cluster_folders_are_neither_owned_nor_removed_by_the_env_above() {
    let (_server, repo, source, controller) = start();
    repo.commit("rendered", &[("out/prod/built-by-hand/web/a.yaml", "a: 1")]);
    let before = controller.apply("north", in_cluster(&repo, "north"));
    before.await_ready(&source);
    let above = controller.apply("prod", spec(&repo));
    above.await_ready(&source);
    let after = controller.apply("south", in_cluster(&repo, "south"));
    after.await_ready(&source);

    let source = commit_web(&repo, "two");
    for env in [&before, &above, &after] {
        env.await_ready(&source);
        env.reconcile();
    }
    assert_eq!(repo.log("rendered").len(), 1 + 3 + 3);
    for folder in ["out/prod", "out/prod/north", "out/prod/south"] {
        assert_has(&repo.read("rendered", &format!("{folder}/web/ConfigMap-settings.yaml")), "two");
    }
    assert_eq!(repo.read("rendered", "out/prod/built-by-hand/web/a.yaml"), "a: 1");
}

#[test]
fn an_app_and_a_cluster_of_one_name_conflict_whichever_comes_first() {
    let (_server, repo, source, controller) = start();
    let above = controller.apply("prod", spec(&repo));
    above.await_ready(&source);
    controller.apply("web", in_cluster(&repo, "web")).await_reason("PathConflict");

    controller.apply("north", in_cluster(&repo, "north")).await_ready(&source);
    commit_apps(&repo, r#"{ web: "one", north: "two" }"#);
    assert_has(&above.await_reason("PathConflict"), &format!("{}/north", controller.namespace));
}

#[test]
fn the_folder_of_a_removed_app_with_a_slash_in_its_name_goes_too() {
    let (_server, repo, _, controller) = start();
    let source = commit_apps(&repo, r#"{ web: "one", "team/api": "one" }"#);
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    assert!(paths(&repo, "rendered").contains(&"out/prod/team/api/ConfigMap-settings.yaml".to_owned()));
    env.await_ready(&commit_web(&repo, "one"));
    assert_eq!(paths(&repo, "rendered"), [MARKER, WEB]);
}

#[test]
fn unmarked_files_that_would_be_deleted_wait_for_adoption_of_the_path_as_it_stands() {
    let (_server, repo, source, controller) = start();
    let outdated = repo.commit("rendered", &[("out/prod/old/a.yaml", "a: 1")]);
    let seen = repo.commit("rendered", &[("out/prod/old/b.yaml", "b: 1")]);
    let env = controller.apply("prod", spec(&repo));
    let message = env.await_reason("AdoptionHeld");
    assert_has(&message, "`out/prod/old/a.yaml` and 1 more");
    assert_has(&message, &format!("{ADOPT}={seen}"));

    for wrong in [&outdated, "true", &"0".repeat(40)] {
        env.annotate(ADOPT, wrong);
        env.reconcile();
        assert_eq!((env.reason(), repo.tip("rendered").unwrap()), ("AdoptionHeld".to_owned(), seen.clone()));
    }

    repo.commit("rendered", &[("README.md", "the branch moves on, the path does not")]);
    env.annotate(ADOPT, &seen[..10]);
    env.await_ready(&source);
    assert_eq!(paths(&repo, "rendered"), ["README.md", MARKER, WEB]);
}

#[test]
fn an_unmarked_path_that_loses_nothing_is_claimed() {
    let (_server, repo, source, controller) = start();
    repo.commit("rendered", &[(WEB, "old: value")]);
    controller.apply("prod", spec(&repo)).await_ready(&source);
    assert_eq!(paths(&repo, "rendered"), [MARKER, WEB]);
}

#[test]
fn a_path_passes_to_another_env_when_its_owner_is_gone_or_on_adoption() {
    let (_server, repo, source, controller) = start();
    let apply = |name| controller.apply(name, spec_with(&repo, json!({})));
    let first = apply("first");
    first.await_ready(&source);
    let second = apply("second");
    second.await_reason("PathConflict");
    first.delete();
    second.await_ready(&source);
    assert_has(&repo.read("rendered", MARKER), "\"second\"");

    let third = apply("third");
    third.await_reason("PathConflict");
    third.annotate(ADOPT, &repo.tip("rendered").unwrap());
    third.await_ready(&source);
    assert_has(&second.await_reason("PathConflict"), "/third");
    assert_eq!(repo.log("rendered").len(), 3);
}

#[test]
fn a_marker_of_another_cluster_or_a_later_format_is_respected() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let marker: Value = serde_json::from_str(&repo.read("rendered", MARKER)).unwrap();
    let mut foreign = marker.clone();
    foreign["owner"] = json!({ "clusterId": "elsewhere", "namespace": "absent", "name": "absent" });

    for (marker, expected) in [(foreign, "in another cluster"), (json!({ "version": 2 }), "newer konfig")] {
        let tip = repo.commit("rendered", &[(MARKER, &marker.to_string())]);
        until(expected, || env.await_reason("PathConflict").contains(expected));
        assert_eq!(repo.tip("rendered").unwrap(), tip);
    }
}

#[test]
fn a_path_that_holds_the_project_or_its_inputs_is_refused_even_when_adopted() {
    let (_server, repo, _, controller) = start();
    repo.commit("main", &[("lib/value.ts", "export default 'one'"), ("README.md", "")]);
    repo.symlink("main", "linked", "lib");
    let env = format!("import value from '../linked/value.ts'\n{}", env_file("{ web: value }"));
    let tip = repo.commit("main", &[("env/prod.ts", &env)]);

    let cases = [
        (".", "konfig.json"),
        ("env", "the render reads `env/prod.ts`"),
        ("lib", "the render reads `lib/value.ts`"),
        ("linked/out", "`linked` is not a folder"),
        ("README.md", "`README.md` is not a folder"),
        (".git/out", "git cannot hold"),
    ];
    for (number, (path, why)) in cases.into_iter().enumerate() {
        let target = json!({ "target": { "branch": "main", "path": path } });
        let env = controller.apply(&format!("env-{number}"), spec_with(&repo, target));
        env.annotate(ADOPT, &tip);
        env.reconcile();
        assert_has(&env.await_reason("PathConflict"), why);
    }
    assert_eq!(repo.tip("main").unwrap(), tip);
}
