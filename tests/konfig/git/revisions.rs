//! Which commit a spec names.

use serde_json::json;

use super::*;
use crate::support::http_server::Response;

fn at_ref(repo: &Repo, reference: Value, branch: &str) -> Value {
    let mut spec = spec_with(repo, json!({ "target": { "branch": branch } }));
    spec["source"]["ref"] = reference;
    spec
}

#[test]
fn branches_tags_and_the_remotes_head_are_followed() {
    let (_server, repo, first, controller) = start();
    repo.git(&["tag", "light", &first]);
    let second = commit_web(&repo, "two");
    repo.git(&["tag", "--annotate", "--message", "release", "v2", &second]);
    let third = commit_web(&repo, "three");
    repo.git(&["branch", "trunk", &third]);
    repo.git(&["symbolic-ref", "HEAD", "refs/heads/trunk"]);
    let fourth = commit_web(&repo, "four");

    let cases = [
        ("light", json!({ "tag": "light" }), &first),
        ("annotated", json!({ "tag": "v2" }), &second),
        ("head", Value::Null, &third),
        ("branch", json!({ "branch": "main" }), &fourth),
    ];
    for (name, reference, commit) in cases {
        controller.apply(name, at_ref(&repo, reference, &format!("rendered/{name}"))).await_ready(commit);
    }
}

#[test]
fn a_commit_that_no_ref_names_is_found_whether_or_not_the_server_hands_it_out() {
    let (server, strict, _, controller) = start();
    let lenient = server.create("lenient");
    lenient.git(&["config", "uploadpack.allowReachableSHA1InWant", "true"]);
    for (name, repo) in [("strict", &strict), ("lenient", &lenient)] {
        let commit = commit_web(repo, "pinned");
        commit_web(repo, "later");
        repo.grow("main", 600);
        let before = server.requests().downloads;
        controller.apply(name, at_ref(repo, json!({ "commit": commit }), "rendered")).await_ready(&commit);
        assert_has(&repo.read("rendered", WEB), "pinned");
        // A search of ever deeper history finds the commit on either server, but takes several downloads.
        let downloads = server.requests().downloads - before;
        assert_eq!(downloads == 1, name == "lenient", "{downloads} downloads from the {name} server");
    }
}

#[test]
fn a_preview_finds_an_abbreviated_commit_in_the_history_of_a_pull_request() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    repo.git(&["branch", "fork", "main"]);
    let commit = repo.commit("fork", &[("env/prod.ts", &env_file(r#"{ web: "proposed" }"#))]);
    repo.git(&["update-ref", "refs/pull/1/head", &repo.grow("fork", 2)]);
    repo.git(&["branch", "-D", "fork"]);
    let (status, diff) = controller.get(&env.route(&format!("diff?ref={}", &commit[..8])));
    assert_eq!(status, 200, "{diff}");
    assert_has(&diff, "proposed");
}

#[test]
fn a_server_without_shallow_fetches_works_too() {
    let (server, repo, _, controller) = start();
    server.intercept(|_, answer| {
        let mut response = answer();
        if let Response::Send { body, .. } = &mut response
            && let Some(at) = body.windows(9).position(|bytes| bytes == b" shallow ")
        {
            body[at + 1] = b'x';
        }
        response
    });
    let env = controller.apply("prod", spec(&repo));
    for value in ["two", "three"] {
        env.await_ready(&commit_web(&repo, value));
        assert_has(&repo.read("rendered", WEB), value);
    }
}

#[test]
fn an_unknown_commit_is_searched_for_once() {
    let (server, repo, _, controller) = start();
    let env = controller.apply("prod", at_ref(&repo, json!({ "commit": "1".repeat(40) }), "rendered"));
    env.await_reason("RefNotFound");
    let downloads = server.requests().downloads;
    env.reconcile();
    assert_eq!(server.requests().downloads, downloads);
}

#[test]
fn a_deleted_source_branch_is_not_found_and_a_rewritten_one_is_followed() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", at_ref(&repo, json!({ "branch": "main" }), "rendered"));
    env.await_ready(&source);
    repo.git(&["update-ref", "-d", "refs/heads/main"]);
    assert_has(&env.await_reason("RefNotFound"), "branch `main`");
    env.await_ready(&commit_web(&repo, "unrelated"));
}

#[test]
fn an_empty_repository_has_no_head_and_a_missing_one_is_retried() {
    let (server, _, _, controller) = start();
    let repo = server.create("empty");
    controller.apply("empty", at_ref(&repo, Value::Null, "rendered")).await_reason("RefNotFound");

    // With an hour between polls, only a retry can find the repository.
    let missing = repo.at(format!("{}/later.git", server.url()));
    let env = controller.apply("missing", spec_with(&missing, json!({ "interval": "1h" })));
    assert_has(&env.await_reason("GitUnavailable"), "404");
    env.await_ready(&commit_web(&server.create("later"), "one"));
}

#[test]
fn a_ref_whose_name_is_not_utf8_does_no_harm() {
    let (_server, repo, source, controller) = start();
    std::fs::write(repo.path().join("packed-refs"), [source.as_bytes(), b" refs/heads/caf\xe9\n"].concat()).unwrap();
    controller.apply("prod", spec(&repo)).await_ready(&source);
}

#[test]
fn local_repositories_need_the_flag() {
    let (_server, repo, source, strict) = start();
    let lenient = Controller::setup().args(&["--allow-local-repos"]).start();
    let path = repo.path().display();
    for (name, url) in [("path", path.to_string()), ("url", format!("file://{path}"))] {
        let spec = spec_with(&repo.at(url), json!({ "target": { "path": name } }));
        assert_has(&strict.apply(name, spec.clone()).await_reason("UrlNotAllowed"), "--allow-local-repos");
        lenient.apply(name, spec).await_ready(&source);
    }
    assert_eq!(repo.log("rendered").len(), 2);
    repo.git(&["fsck", "--strict"]);
}
