//! Push webhooks. The envs here are polled once an hour, so only a webhook can make one follow a commit.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;

use super::*;
use crate::support::gitea::{Gitea, PASSWORD, USER};

pub const SECRET: &str = "secret-of-the-forge";

pub struct Event {
    forge: &'static str,
    name: &'static str,
    body: String,
}

fn event(forge: &'static str, name: &'static str, body: Value) -> Event {
    Event { forge, name, body: body.to_string() }
}

pub fn github(url: &str, branch: &str) -> Event {
    let repository = json!({"clone_url": url, "default_branch": "main"});
    event("github", "push", json!({"ref": format!("refs/heads/{branch}"), "repository": repository}))
}

/// A push to `main`, as each forge words it.
fn pushes(url: &str) -> [Event; 6] {
    let (main, web) = ("refs/heads/main", url.trim_end_matches(".git"));
    let (scp, ssh) = ("git@127.0.0.1:infra.git", "ssh://git@127.0.0.1:7999/infra.git");
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &github(url, "main").body).finish();
    [
        github(url, "main"),
        Event { body: form, ..github(url, "main") },
        event("gitlab", "Push Hook", json!({"ref": main, "project": {"git_http_url": url, "default_branch": "main"}})),
        event("gitea", "push", json!({"ref": main, "repository": {"ssh_url": scp}})),
        event(
            "bitbucket",
            "repo:push",
            json!({
                "push": {"changes": [{"old": null, "new": {"type": "branch", "name": "main"}}]},
                "repository": {"links": {"html": {"href": web}}},
            }),
        ),
        event(
            "bitbucket",
            "repo:refs_changed",
            json!({
                "changes": [{"ref": {"id": main}}],
                "repository": {"links": {"clone": [{"href": ssh, "name": "ssh"}]}},
            }),
        ),
    ]
}

pub fn deliver(controller: &Controller, event: &Event, secret: &str) -> Reply {
    let key = PKey::hmac(secret.as_bytes()).unwrap();
    let mac = Signer::new(MessageDigest::sha256(), &key).unwrap().sign_oneshot_to_vec(event.body.as_bytes()).unwrap();
    let (event_header, proof_header, proof) = match event.forge {
        "github" => ("X-GitHub-Event", "X-Hub-Signature-256", format!("sha256={}", hex::encode(mac))),
        "gitlab" => ("X-Gitlab-Event", "X-Gitlab-Token", secret.to_owned()),
        "gitea" => ("X-Gitea-Event", "X-Gitea-Signature", hex::encode(mac)),
        _ => ("X-Event-Key", "X-Hub-Signature", format!("sha256={}", hex::encode(mac))),
    };
    let request = HTTP.post(controller.url(&format!("/hooks/{}", event.forge)));
    Reply::to(request.header(event_header, event.name).header(proof_header, proof).body(event.body.clone()))
}

fn controller_with_webhooks() -> Controller<'static> {
    Controller::setup().variable("KONFIG_WEBHOOK_SECRET", SECRET).start()
}

#[test]
fn a_push_from_each_forge_is_followed_at_once_if_it_is_proven() {
    let controller = controller_with_webhooks();
    let Published { repo, env, git: _git } = Published::by(&controller);
    env.patch(json!({"spec": {"source": {"ref": {"branch": "main"}}}}));
    env.reconcile();
    for (number, push) in pushes(&repo.url()).iter().enumerate() {
        let commit = repo.commit("main", &[("env/prod.ts", &settings(&format!("'shade {number}'")))]);
        deliver(&controller, push, "another-secret").problem(401);
        Reply::to(HTTP.post(controller.url(&format!("/hooks/{}", push.forge))).body(push.body.clone())).problem(401);
        assert_eq!(deliver(&controller, push, SECRET).json(), json!({"triggered": 1}), "{}", push.body);
        env.await_ready(&commit);
    }
    assert!(!controller.log().contains(SECRET));
}

#[test]
fn only_a_push_to_what_an_env_follows_or_publishes_concerns_it() {
    let controller = controller_with_webhooks();
    let Published { repo, env, git } = Published::by(&controller);
    let url = repo.url();
    let triggered = |event: &Event| deliver(&controller, event, SECRET).json()["triggered"].as_u64().unwrap();
    assert_eq!(triggered(&github(&url, "feature")), 0);
    assert_eq!(triggered(&github(&format!("{}/other.git", git.url()), "main")), 0);
    assert_eq!(triggered(&event("github", "ping", json!({}))), 0);

    let rendered = repo.tree("rendered");
    repo.commit("rendered", &[("out/prod/main/ConfigMap-settings.yaml", "edited by hand\n")]);
    assert_eq!(triggered(&github(&url, "rendered")), 1);
    until("the edit to be put right", || {
        repo.read("rendered", "out/prod/main/ConfigMap-settings.yaml").as_bytes()
            == rendered["out/prod/main/ConfigMap-settings.yaml"]
    });

    env.patch(json!({"spec": {"source": {"ref": {"tag": "v1"}}}}));
    until("the server to see the new ref", || triggered(&github(&url, "main")) == 0);
    assert_eq!(
        triggered(&event("gitlab", "Tag Push Hook", json!({"ref": "refs/tags/v1", "project": {"git_http_url": url}}))),
        1
    );
    assert_eq!(
        triggered(&event("gitea", "delete", json!({"ref": "v1", "ref_type": "tag", "repository": {"clone_url": url}}))),
        1
    );
}

#[test]
fn a_large_push_is_taken_and_a_malformed_one_refused() {
    let controller = controller_with_webhooks();
    let push = || github("https://git.example.com/a/b.git", "main");
    deliver(&controller, &Event { body: push().body + &" ".repeat(5 << 20), ..push() }, SECRET).ok();
    for body in ["", "[]", "{}", "{\"ref\": 7}", "{\"ref\":"] {
        deliver(&controller, &Event { body: body.to_owned(), ..push() }, SECRET).problem(400);
    }
    deliver(&controller, &Event { forge: "sourcehut", ..push() }, SECRET).problem(404);

    let announce = |length: usize| {
        let mut connection = TcpStream::connect(("127.0.0.1", controller.port)).unwrap();
        write!(connection, "POST /hooks/gitlab HTTP/1.0\r\nX-Gitlab-Token: x\r\nContent-Length: {length}\r\n\r\n")
            .unwrap();
        connection
    };
    let stalled = [25 << 20; 4].map(announce);
    deliver(&controller, &push(), SECRET).ok();
    stalled[0].set_nonblocking(true).unwrap();
    assert!(stalled[0].peek(&mut [0]).is_err(), "the push waited until a stalled upload had timed out");

    let status_line = BufReader::new(announce(26 << 20)).lines().next().unwrap().unwrap();
    assert!(status_line.contains(" 413 "), "{status_line}");
}

#[test]
fn without_a_secret_there_are_no_webhooks() {
    let controller = Controller::setup().variable("KONFIG_WEBHOOK_SECRET", "").start();
    for push in pushes("https://git.example.com/a/b.git") {
        deliver(&controller, &push, SECRET).problem(404);
    }
}

#[test]
fn a_real_gitea_triggers_a_render_and_its_pull_request_can_be_previewed() {
    let (controller, gitea) = (controller_with_webhooks(), Gitea::start());
    let created = gitea.post("/user/repos", json!({"name": "infra", "private": true, "auto_init": true}));
    let repository = format!("/repos/{USER}/infra");
    let commit = |new_branch: &str, files: &[(&str, &str)]| {
        let files = files
            .iter()
            .map(|(path, text)| json!({"operation": "upload", "path": path, "content": BASE64_STANDARD.encode(text)}));
        let change = json!({"branch": "main", "new_branch": new_branch, "files": files.collect::<Vec<_>>()});
        gitea.post(&format!("{repository}/contents"), change)["commit"]["sha"].as_str().unwrap().to_owned()
    };
    let first = commit("", &[("konfig.json", CONFIG), ("env/prod.ts", &settings("'red'"))]);
    controller.secret("git", &[("username", USER), ("password", PASSWORD)]);
    let source = json!({"url": created["clone_url"], "secretRef": {"name": "git"}});
    let env = controller.apply("prod", json!({"source": source, "target": {"branch": "rendered"}, "interval": "1h"}));
    env.await_ready(&first);

    let config = json!({"url": controller.url("/hooks/gitea"), "content_type": "json", "secret": SECRET});
    gitea.post(
        &format!("{repository}/hooks"),
        json!({"type": "gitea", "active": true, "events": ["push"], "config": config}),
    );
    env.await_ready(&commit("", &[("env/prod.ts", &settings("'green'"))]));

    commit("blue", &[("env/prod.ts", &settings("'blue'"))]);
    gitea.post(&format!("{repository}/pulls"), json!({"title": "Blue", "head": "blue", "base": "main"}));
    assert_eq!(only_change(&report(&controller, "diff?ref=refs/pull/1/head").json()), "data.colour: green -> blue");
}
