//! What a rendered commit holds, and when there is one.

use serde_json::{Value, json};

use super::*;
use crate::support::ssh_server::SshKey;
use crate::support::wait::until;

#[test]
fn the_first_commit_has_no_history_and_holds_output_marker_placeholders_and_trailers() {
    let (_server, repo, _, controller) = start();
    let source = commit_apps(&repo, r#"{ web: "one", empty: null, "web.front": "two" }"#);
    let status = controller.apply("prod", spec(&repo)).await_ready(&source);

    let [commit] = &repo.log("rendered")[..] else { panic!("{:?}", repo.log("rendered")) };
    assert_eq!(status["renderedCommit"], commit.id);
    assert_eq!(commit.trailer("Konfig-Source-Commit"), Some(&*source));
    assert_eq!(commit.trailer("Konfig-Env"), Some(&*format!("{}/prod", controller.namespace)));
    let expected =
        ["out/prod/.konfig-env", "out/prod/empty/.gitkeep", "out/prod/web.front/ConfigMap-settings.yaml", WEB];
    assert_eq!(paths(&repo, "rendered"), expected);
    let marker: Value = serde_json::from_str(&repo.read("rendered", expected[0])).unwrap();
    assert_eq!((&marker["version"], &marker["owner"]["name"]), (&json!(1), &json!("prod")));
    assert_eq!((&marker["sourceCommit"], &marker["diff"]["added"]), (&json!(source), &json!(2)));
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn equal_bytes_make_no_commit_and_a_change_touches_only_the_envs_path() {
    let (_server, repo, source, controller) = start();
    repo.commit("rendered", &[("README.md", "theirs"), ("out/other/a.yaml", "theirs")]);
    repo.symlink("rendered", "out/link", "other");
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let first = repo.tip("rendered").unwrap();

    let commented =
        repo.commit("main", &[("env/prod.ts", &format!("// a comment\n{}", env_file(r#"{ web: "one" }"#)))]);
    assert_eq!(env.await_ready(&commented)["renderedCommit"], first);
    assert_eq!(repo.tip("rendered").unwrap(), first);

    env.await_ready(&commit_apps(&repo, r#"{ api: "two" }"#));
    let changed = repo.git(&["diff", "--name-status", "--no-renames", "rendered~2", "rendered"]);
    assert_eq!(changed, "A\tout/prod/.konfig-env\nA\tout/prod/api/ConfigMap-settings.yaml");
}

#[test]
fn hand_edits_are_put_right_with_one_commit_each() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let rendered = || repo.files("rendered", "out/prod/web");
    let (right, all_paths) = (rendered(), paths(&repo, "rendered"));

    let edits: [&dyn Fn() -> String; 6] = [
        &|| repo.commit("rendered", &[(WEB, "not: [yaml")]),
        &|| repo.commit("rendered", &[("out/prod/web/extra.txt", "x"), ("out/prod/more/a.yaml", "a: 1")]),
        &|| repo.remove("rendered", &[WEB]),
        &|| repo.symlink("rendered", WEB, "elsewhere"),
        &|| repo.commit("rendered", &[("out/prod/.konfig-env", "<<<<<<<")]),
        &|| repo.remove("rendered", &["out"]),
    ];
    for edit in edits {
        let edited = edit();
        until("the edit to be put right", || repo.tip("rendered").unwrap() != edited);
        env.reconcile();
        assert_eq!(repo.git(&["rev-parse", "rendered^"]), edited);
        assert_eq!((rendered(), paths(&repo, "rendered")), (right.clone(), all_paths.clone()));
    }
}

#[test]
fn a_deleted_target_branch_is_made_again() {
    let (_server, repo, source, controller) = start();
    controller.apply("prod", spec(&repo)).await_ready(&source);
    repo.git(&["branch", "-D", "rendered"]);
    until("the branch to be back", || repo.log("rendered").len() == 1);
}

#[test]
fn five_envs_with_random_output_on_their_source_branch_make_five_commits_even_across_a_cache_wipe() {
    let (_server, repo, _, mut controller) = start();
    commit_apps(&repo, "{ web: `n${Math.random()}` }");
    let before = repo.log("main").len();
    let target = |number| json!({ "target": { "branch": "main", "path": format!("out/{number}") } });
    let envs: Vec<_> = (0..5).map(|n| controller.apply(&format!("env-{n}"), spec_with(&repo, target(n)))).collect();
    until("five commits", || repo.log("main").len() >= before + 5);
    let tip = repo.tip("main").unwrap();
    let rendered_commits =
        |source: &str| -> Vec<_> { envs.iter().map(|env| env.await_ready(source)["renderedCommit"].clone()).collect() };
    let rendered = rendered_commits(&tip);

    controller.stop();
    std::fs::remove_dir_all(controller.cache_dir()).unwrap();
    let readme = repo.commit("main", &[("README.md", "no input")]);
    controller.restart();
    assert_eq!(rendered_commits(&readme), rendered);
    envs.iter().for_each(|env| drop(env.reconcile()));
    assert_eq!(repo.log("main").len(), before + 5 + 1);
}

#[test]
fn a_restart_finds_the_rendered_commit_and_its_diff_below_later_commits() {
    let (_server, repo, source, mut controller) = start();
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let source = commit_apps(&repo, r#"{ web: "two", api: "one" }"#);
    let rendered = env.await_ready(&source)["renderedCommit"].clone();

    controller.stop();
    repo.grow("rendered", 40);
    env.delete();
    let env = controller.apply("prod", spec(&repo));
    controller.restart();
    let status = env.await_ready(&source);
    assert_eq!(status["renderedCommit"], rendered);
    assert_eq!(status["diff"], json!({ "added": 1, "changed": 1, "removed": 0 }));
    let (_, diff) = controller.get(&env.route("diff?format=detail"));
    assert!(diff.contains("one") && diff.contains("two"), "{diff}");
    let commits: Value = serde_json::from_str(&controller.get(&env.route("commits")).1).unwrap();
    assert_eq!((&commits["items"][0]["commit"], commits["items"].as_array().unwrap().len()), (&rendered, 2));
}

#[test]
fn output_can_go_to_the_root_of_another_repository() {
    let (server, repo, source, controller) = start();
    let other = server.create("manifests");
    let target = json!({ "target": { "url": other.url(), "branch": "main", "path": "." } });
    controller.apply("prod", spec_with(&repo, target)).await_ready(&source);
    assert_eq!(paths(&other, "main"), [".konfig-env", "web/ConfigMap-settings.yaml"]);
    assert_eq!(repo.git(&["branch", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn an_app_that_git_cannot_hold_is_refused_by_name() {
    let (_server, repo, _, controller) = start();
    commit_apps(&repo, r#"{ web: "one", ".git": "two" }"#);
    assert_has(&controller.apply("prod", spec(&repo)).await_reason("PathConflict"), "git cannot hold the name `.git`");
    assert_eq!(repo.tip("rendered"), None);
}

#[test]
fn git_verifies_commits_signed_with_each_kind_of_key() {
    let (_server, repo, source, controller) = start();
    for (kind, passphrase) in [("ed25519", "open sesame"), ("ecdsa", ""), ("rsa", "")] {
        let key = SshKey::generate(kind, passphrase);
        controller.secret(kind, &[("identity", &key.private), ("password", passphrase)]);
        let commit = json!({ "authorName": "Render Bot", "authorEmail": "bot@example.com", "signingSecretRef": { "name": kind } });
        controller
            .apply(kind, spec_with(&repo, json!({ "target": { "branch": kind, "commit": commit } })))
            .await_ready(&source);

        let signers = repo.path().join("allowed-signers");
        std::fs::write(&signers, format!("bot@example.com {}\n", key.public)).unwrap();
        repo.git(&["-c", &format!("gpg.ssh.allowedSignersFile={}", signers.display()), "verify-commit", kind]);
        assert_eq!(repo.git(&["log", "--format=%an <%ae>", kind]), "Render Bot <bot@example.com>");
    }
}

#[test]
fn nothing_is_pushed_unsigned_when_the_signing_key_cannot_be_opened() {
    let (_server, repo, _, controller) = start();
    controller.secret("signing", &[("identity", &SshKey::generate("ed25519", "right").private), ("password", "wrong")]);
    let target = json!({ "target": { "commit": { "signingSecretRef": { "name": "signing" } } } });
    assert_has(&controller.apply("prod", spec_with(&repo, target)).await_reason("AuthenticationFailed"), "`password`");
    assert_eq!(repo.tip("rendered"), None);
}
