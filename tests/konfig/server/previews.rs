//! `?ref=`: what a change would do, before it is merged.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::*;
use crate::support::{http_server, sops};

/// A Secret with the one key `password`, read from the variable `PASSWORD`, beside a ConfigMap that tells whether the
/// code could see that variable.
const WITH_SECRET: &str = r#"
import { Bundle } from "@konfig.ts/core"
import { SecretSource } from "@konfig.ts/env"
import { NativeSecret, Secret } from "@konfig.ts/k8s"
const secret = Secret.define({ name: "login", namespace: "shop", env: { password: "PASSWORD" } })
const source = SecretSource.fromConfig({ keys: ["password"], envName: () => "PASSWORD" })
const login = Secret.bind({ secret, backend: NativeSecret.backend({ silenceWarning: true }), source })
const seen = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "seen" }, data: { length: `${process.env.PASSWORD?.length}` } }
export default Bundle.fromModules({ modules: [Bundle.define({ name: "main", build: () => [login.manifest, seen] })] })
"#;

#[test]
fn any_kind_of_ref_is_compared_with_the_targets_tip_and_nothing_is_written() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    let Published { git, repo, env } = &published;
    let commit = published.propose("feature/blue", &settings("'blue'"));
    repo.git(&["tag", "--annotate", "--message", "Release", "v2", &commit]);
    repo.git(&["update-ref", "refs/pull/7/head", &published.propose("fork", &settings("'pink'"))]);
    repo.git(&["branch", "--delete", "--force", "fork"]);
    let before = (env.status(), git.requests().pushes_tried);

    for (reference, colour) in
        [("feature/blue", "blue"), ("v2", "blue"), (&commit, "blue"), ("refs/pull/7/head", "pink")]
    {
        let diff = report(&controller, &format!("diff?ref={reference}")).json();
        assert_eq!(only_change(&diff), format!("data.colour: red -> {colour}"));
    }
    assert_eq!(report(&controller, "validation?ref=v2").json()["valid"], true);
    assert_eq!(report(&controller, "graph?ref=v2").json()["modules"][0]["name"], "main");
    assert_eq!(report(&controller, "diff?ref=main").json()["objects"], json!([]));
    assert_eq!((env.status(), git.requests().pushes_tried), before);

    env.await_ready(&published.change(&settings("'green'")));
    repo.commit("feature/blue", &[("env/prod.ts", &settings("'navy'"))]);
    assert_eq!(only_change(&report(&controller, "diff?ref=feature/blue").json()), "data.colour: green -> navy");
}

#[test]
fn a_ref_that_fails_gives_the_error_with_its_place() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    published.propose("broken", "const fine: number = 1\n\nconst unfinished = = 2\n");
    for route in REPORTS {
        let problem = report(&controller, &format!("{route}?ref=broken")).problem(422);
        assert_eq!(problem["reason"], "EnvLoadError");
        assert_eq!(problem["place"], json!({"file": "env/prod.ts", "line": 3, "column": 20}));
        assert_eq!(report(&controller, &format!("{route}?ref=absent")).problem(404)["reason"], "RefNotFound");
    }
    published.git.require_basic("someone", "else");
    report(&controller, "diff?ref=main").problem(502);
}

#[test]
fn a_commit_is_rendered_once_however_often_and_by_whatever_name_it_is_asked_for() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    let commit = published.propose("random", &settings("`${Math.random()}`"));
    let first = only_change(&report(&controller, "diff?ref=random").json());
    assert_eq!(only_change(&report(&controller, "diff?ref=random").json()), first);
    assert_eq!(only_change(&report(&controller, &format!("diff?ref={commit}")).json()), first);
}

#[test]
fn past_the_bound_a_preview_is_a_429_while_publishing_goes_on() {
    let controller = Controller::setup().args(&["--max-previews=1", "--concurrency=1", "--render-timeout=10m"]).start();
    let published = Published::by(&controller);
    for branch in ["endless-1", "endless-2"] {
        published.propose(branch, &format!("// {branch}\nwhile (true) {{}}"));
    }
    let (send, replies) = std::sync::mpsc::channel();
    for branch in ["endless-1", "endless-2"] {
        let url = controller.url(&env_path(&controller.namespace, "prod", &format!("diff?ref={branch}")));
        let send = send.clone();
        // One of the two ends only when the controller does.
        thread::spawn(move || {
            HTTP.get(url).bearer_auth(ADMIN_TOKEN).send().map(|response| send.send(Reply::of(response)).is_ok())
        });
    }
    let refused = replies.recv_timeout(DEADLINE).unwrap();
    refused.problem(429);
    assert_ne!(refused.header("retry-after"), "");

    published.env.await_ready(&published.change(&settings("'green'")));
    report(&controller, "validation").ok();
    assert!(replies.try_recv().is_err(), "the other preview should still be running");
}

#[test]
fn previews_whose_downloads_hang_leave_connections_for_publishing() {
    let controller = Controller::setup().args(&["--git-timeout=10m"]).start();
    let published = Published::by(&controller);
    let branches = ["a", "b", "c", "d", "e"];
    let commits = branches.map(|branch| published.propose(branch, &settings(&format!("'{branch}'"))));
    let hanging = Arc::new(AtomicUsize::new(0));
    let count = hanging.clone();
    published.git.intercept(move |request, answer| {
        let body = String::from_utf8_lossy(&request.body);
        if !commits.iter().any(|commit| body.contains(&format!("want {commit}"))) {
            return answer();
        }
        count.fetch_add(1, Ordering::SeqCst);
        http_server::Response::Silence(Box::new(|| {}))
    });
    for branch in branches {
        let url = controller.url(&env_path(&controller.namespace, "prod", &format!("diff?ref={branch}")));
        // These end only when the controller does.
        thread::spawn(move || HTTP.get(url).bearer_auth(ADMIN_TOKEN).send().is_ok());
    }
    until("two downloads to hang", || hanging.load(Ordering::SeqCst) >= 2);

    published.env.await_ready(&published.change(&settings("'green'")));
    assert_eq!(hanging.load(Ordering::SeqCst), 2);
}

#[test]
fn a_preview_is_stopped_at_the_time_limit_and_frees_its_place() {
    let controller = Controller::setup().args(&["--max-previews=1", "--render-timeout=5s"]).start();
    let published = Published::by(&controller);
    published.propose("endless", "while (true) {}");
    let problem = report(&controller, "diff?ref=endless").problem(422);
    assert_eq!(problem["reason"], "RenderLimitExceeded");
    assert!(problem["detail"].as_str().unwrap().contains("took longer than 5s"), "{problem}");
    report(&controller, "diff?ref=main").ok();
}

#[test]
fn a_preview_gets_no_variables_unless_the_spec_opts_in_and_never_shows_a_secret() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    controller.secret("variables", &[("PASSWORD", "correct-horse")]);
    let guards = json!({"allowPlaintextSecrets": ["shop/login"]});
    published.env.patch(json!({"spec": {"envFrom": [{"secretRef": {"name": "variables"}}], "guards": guards}}));
    published.env.await_ready(&published.change(WITH_SECRET));

    // The Secret now holds a placeholder, which is no change.
    assert_eq!(only_change(&report(&controller, "diff?ref=main").json()), "data.length: 13 -> undefined");

    published.env.patch(json!({"spec": {"previews": {"envFrom": true}}}));
    until("the preview to see the variable", || report(&controller, "diff?ref=main").json()["objects"] == json!([]));
    published.propose("prints", &settings("process.env.PASSWORD"));
    published.propose("throws", "throw new Error(`it is ${process.env.PASSWORD}`)");
    for query in
        ["format=json", "format=detail", "format=markdown", "ref=prints", "ref=prints&format=detail", "ref=throws"]
    {
        let reply = report(&controller, &format!("diff?{query}"));
        assert_eq!(reply.status, if query == "ref=throws" { 422 } else { 200 }, "{}", reply.text);
        for form in ["correct-horse", "Y29ycmVjdC1ob3JzZQ"] {
            assert!(!reply.text.contains(form), "{query}: {}", reply.text);
        }
    }
}

#[test]
fn fresh_ciphertext_is_no_change_in_a_preview() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    let (key, recipient) = sops::age_key();
    let backend = format!("Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }})");
    let encrypted = WITH_SECRET.replace("NativeSecret.backend({ silenceWarning: true })", &backend);
    let encrypted = format!(
        "import {{ Sops }} from '@konfig.ts/sops'{}",
        encrypted.replace("${process.env.PASSWORD?.length}", "0")
    );
    controller.secret("variables", &[("PASSWORD", "correct-horse")]);
    published.env.patch(json!({"spec": {"envFrom": [{"secretRef": {"name": "variables"}}]}}));
    published.env.await_ready(&published.change(&encrypted));

    let diff = report(&controller, "diff?ref=main").json();
    assert_eq!((&diff["objects"], &diff["uncompared"]), (&json!([]), &json!(1)));
    let written = published.repo.read("rendered", "out/prod/main/SopsSecret-login.yaml");
    assert!(sops::decrypt(&written, &key).contains("correct-horse"));
}
