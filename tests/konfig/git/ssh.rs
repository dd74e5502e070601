//! Keys and host keys, against a real sshd.

use serde_json::json;

use super::*;
use crate::support::ssh_server::{HOST_KEY_TYPES, SshKey, SshServer};

fn through(repo: &Repo, name: &str) -> Value {
    let source = json!({ "secretRef": { "name": name } });
    spec_with(repo, json!({ "interval": "1h", "source": source, "target": { "branch": name } }))
}

#[test]
fn any_one_of_the_servers_host_keys_is_enough_hashed_or_not() {
    let key = SshKey::generate("ed25519", "");
    let server = SshServer::start(&[&key]);
    let (repo, controller) = (server.create("infra"), Controller::start());
    let source = commit_web(&repo, "one");
    let envs = HOST_KEY_TYPES.map(|kind| {
        let known_hosts = if kind == "rsa" { server.hashed_known_hosts(kind) } else { server.known_hosts(kind) };
        controller.secret(kind, &[("identity", &key.private), ("known_hosts", &known_hosts)]);
        controller.apply(kind, through(&repo, kind))
    });
    for env in &envs {
        env.await_ready(&source);
    }

    // A failed reconcile leaves `sourceCommit` as it was, so the reason is checked too.
    assert_eq!(envs[1].reconcile()["sourceCommit"], source);
    assert_eq!(envs[1].reason(), "Succeeded");

    repo.hook("pre-receive", "echo 'not over SSH either'; exit 1");
    commit_web(&repo, "two");
    envs[0].reconcile();
    assert_has(&envs[0].await_reason("PushRejected"), "not over SSH either");
}

#[test]
fn keys_work_under_either_name_with_a_passphrase_and_as_editors_save_them() {
    let (locked, rsa) = (SshKey::generate("ed25519", "open sesame"), SshKey::generate("rsa", ""));
    let server = SshServer::start(&[&locked, &rsa]);
    let (repo, controller) = (server.create("infra"), Controller::start());
    let (source, hosts) = (commit_web(&repo, "one"), server.known_hosts("ed25519"));
    controller.secret("flux", &[("identity", &locked.private), ("password", "open sesame"), ("known_hosts", &hosts)]);
    controller.secret("argo", &[("sshPrivateKey", rsa.private.replace('\n', "\r\n").trim()), ("known_hosts", &hosts)]);
    for name in ["flux", "argo"] {
        controller.apply(name, through(&repo, name)).await_ready(&source);
    }
}

#[test]
fn a_wrong_key_passphrase_or_host_key_fails_and_says_which() {
    let (key, stranger) = (SshKey::generate("ed25519", "open sesame"), SshKey::generate("ed25519", ""));
    let server = SshServer::start(&[&key]);
    let (repo, controller) = (server.create("infra"), Controller::start());
    commit_web(&repo, "one");
    let (hosts, impostor) = (server.known_hosts("ed25519"), format!("[127.0.0.1]:{} {}", server.port, stranger.public));
    let cases = [
        ("no-hosts", &key, "open sesame", "", "needs `known_hosts`"),
        ("other-host", &key, "open sesame", &hosts.replace("127.0.0.1", "example.com"), "no host key for [127.0.0.1]"),
        ("impostor", &key, "open sesame", &impostor, "is not one that the Secret's `known_hosts` lists"),
        ("stranger", &stranger, "", &hosts, "refused the SSH key"),
        ("passphrase", &key, "wrong", &hosts, "`password`"),
    ];
    for (name, key, passphrase, hosts, expected) in cases {
        controller.secret(name, &[("identity", &key.private), ("password", passphrase), ("known_hosts", hosts)]);
        assert_has(&controller.apply(name, through(&repo, name)).await_reason("AuthenticationFailed"), expected);
    }
    assert!(!server.log().contains("Accepted"), "{}", server.log());
}

#[test]
fn the_short_form_of_a_url_works() {
    let key = SshKey::generate("ed25519", "");
    let server = SshServer::start(&[&key]);
    let (repo, controller) = (server.create("infra"), Controller::start());
    let source = commit_web(&repo, "one");
    controller.secret("git", &[("identity", &key.private), ("known_hosts", &server.known_hosts("ed25519"))]);
    let url = format!("{}@[127.0.0.1:{}]:{}", server.user, server.port, repo.path().display());
    controller.apply("prod", through(&repo.at(url), "git")).await_ready(&source);
}
