//! Pushes that are refused, overtaken or cut off.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::*;
use crate::support::http_server::Response;
use crate::support::wait::until;

/// Runs `act` just before the first request whose URL ends in `end`.
fn before_first(server: &GitServer, end: &'static str, act: impl FnOnce() + Send + 'static) {
    let act = Mutex::new(Some(act));
    server.intercept(move |request, answer| {
        if let Some(act) = act.lock().unwrap().take_if(|_| request.target.ends_with(end)) {
            act();
        }
        answer()
    });
}

#[test]
fn a_refused_push_reports_the_servers_words_and_heals() {
    let (_server, repo, source, controller) = start();
    repo.hook("pre-receive", "echo 'rendered is frozen until Monday' >&2; exit 1");
    let env = controller.apply("prod", spec(&repo));
    let message = env.await_reason("PushRejected");
    assert_has(&message, "pre-receive hook declined");
    assert_has(&message, "rendered is frozen until Monday");
    assert_eq!(repo.tip("rendered"), None);

    repo.hook("pre-receive", "exit 0");
    env.await_ready(&source);
}

#[test]
fn a_hook_that_refuses_one_envs_commit_does_not_hold_back_those_pushed_with_it() {
    let (server, repo, source, controller) = start_with(&[NO_GIT_TIMEOUT]);
    let hook = "read old new ref
        git rev-list --count $new --not --all >> commits-per-push
        ! git ls-tree -r --name-only $new | grep ^out/banned";
    repo.hook("pre-receive", hook);
    // With polls, an env that was refused along with the banned one would simply push again.
    let apply = |name: &str| {
        let changes = json!({ "interval": "1h", "target": { "path": format!("out/{name}") } });
        controller.apply(name, spec_with(&repo, changes))
    };
    let held = HeldRequests::ending_in(&server, PUSH);
    apply("first");
    until("the first push", || server.requests().pushes == 1);
    let envs = ["a", "banned", "b", "c"].map(apply);
    held.release_after_commits(&controller, 5);

    envs[1].await_reason("PushRejected");
    for env in [&envs[0], &envs[2], &envs[3]] {
        env.await_ready(&source);
    }
    let commits_per_push = std::fs::read_to_string(repo.path().join("commits-per-push")).unwrap();
    assert_eq!(commits_per_push, "1\n4\n1\n1\n1\n1\n", "the four are pushed together, and then one by one");
}

#[test]
fn a_lost_race_is_rebuilt_on_the_other_writers_commit() {
    let (server, repo, _, controller) = start();
    let env = controller.apply("prod", spec_with(&repo, json!({ "interval": "1h" })));
    env.reconcile();
    // Before the listing, the client sees that it lost; after it, only the server does.
    for (moment, file) in [(PUSH_LISTING, "early.txt"), (PUSH, "late.txt")] {
        let other = repo.clone();
        before_first(&server, moment, move || drop(other.commit("rendered", &[(file, "theirs")])));
        let source = commit_web(&repo, file);
        env.reconcile();
        assert_eq!(env.await_ready(&source)["renderedCommit"], repo.tip("rendered").unwrap());
        assert_eq!(repo.git(&["diff", "--name-only", "rendered~2", "rendered~1"]), file);
        assert_has(&repo.read("rendered", WEB), file);
    }
    assert_eq!(repo.log("rendered").len(), 5);
    assert!(!env.events().iter().any(|event| event["reason"] == "PushRejected"));
}

#[test]
fn files_that_arrive_in_the_path_during_a_push_are_judged_again() {
    let (server, repo, _, controller) = start();
    let other = repo.clone();
    before_first(&server, PUSH, move || drop(other.commit("rendered", &[("out/prod/theirs/a.yaml", "a: 1")])));
    controller.apply("prod", spec(&repo)).await_reason("AdoptionHeld");
    assert_eq!(paths(&repo, "rendered"), ["out/prod/theirs/a.yaml"]);
}

#[test]
fn a_branch_that_is_rewound_during_a_push_does_not_get_its_old_commits_back() {
    let (server, repo, source, controller) = start();
    let kept = repo.commit("rendered", &[("a.txt", "")]);
    repo.commit("rendered", &[("leaked.txt", "")]);
    let (other, back) = (repo.clone(), kept.clone());
    before_first(&server, PUSH_LISTING, move || drop(other.git(&["branch", "--force", "rendered", &back])));
    controller.apply("prod", spec(&repo)).await_ready(&source);
    assert_eq!(repo.git(&["rev-parse", "rendered^"]), kept);
}

#[test]
fn a_push_whose_answer_is_lost_is_not_made_twice() {
    let (server, repo, _, controller) = start();
    let source = commit_apps(&repo, "{ web: `n${Math.random()}` }");
    let (other, is_first) = (repo.clone(), AtomicBool::new(true));
    server.intercept(move |request, answer| {
        let response = answer();
        if !request.target.ends_with(PUSH) || !is_first.swap(false, Ordering::SeqCst) {
            return response;
        }
        other.commit("rendered", &[("later.txt", "")]);
        Response::HangUp
    });
    let status = controller.apply("prod", spec(&repo)).await_ready(&source);
    let log = repo.log("rendered");
    assert_eq!((log.len(), server.requests().pushes), (2, 1));
    assert_eq!(status["renderedCommit"], log[1].id);
}

#[test]
fn a_push_that_times_out_after_landing_is_found_on_the_next_try() {
    let server = GitServer::start();
    let repo = server.create("infra");
    let source = commit_apps(&repo, "{ web: `n${Math.random()}` }");
    server.intercept(|request, answer| {
        let response = answer();
        if request.target.ends_with(PUSH) { Response::Silence(Box::new(|| {})) } else { response }
    });
    let controller = Controller::setup().args(&["--git-timeout", "5s"]).start();
    let status = controller.apply("prod", spec(&repo)).await_ready(&source);
    assert_eq!(status["renderedCommit"], repo.tip("rendered").unwrap());
    assert_eq!((repo.log("rendered").len(), server.requests().pushes), (1, 1));
}

#[test]
fn of_fifty_envs_on_one_branch_all_that_wait_for_the_first_push_go_out_in_the_second() {
    let (server, repo, source, controller) = start_with(&[NO_GIT_TIMEOUT]);
    let held = HeldRequests::ending_in(&server, PUSH);
    let envs: Vec<_> =
        (0..50).map(|n| controller.apply(&format!("env-{n}"), at_path(&repo, &format!("out/{n}")))).collect();
    held.release_after_commits(&controller, 50);
    envs.iter().for_each(|env| drop(env.await_ready(&source)));
    let tried = server.requests().pushes_tried;
    assert!(tried <= 2, "{tried} pushes");
    assert_eq!(repo.log("rendered").len(), 50);
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn an_env_is_published_while_another_waits_for_a_silent_server() {
    let (_server, repo, source, controller) = start_with(&["--concurrency=1", NO_GIT_TIMEOUT]);
    let silent = GitServer::start();
    silent.set_silent(true);
    controller.apply("waiting", spec_with(&silent.create("infra"), json!({})));
    until("a request", || silent.requests().waiting == 1);

    controller.apply("prod", spec(&repo)).await_ready(&source);
    assert_eq!(silent.requests().waiting, 1);
}

#[test]
fn a_silent_server_costs_only_its_own_env_the_timeout() {
    let (silent, server) = (GitServer::start(), GitServer::start());
    let (stuck, repo) = (silent.create("infra"), server.create("infra"));
    let (late, source) = (commit_web(&stuck, "one"), commit_web(&repo, "one"));
    silent.set_silent(true);
    let controller = Controller::setup().args(&["--concurrency", "1", "--git-timeout", "5s"]).start();
    let waiting = controller.apply("waiting", spec_with(&stuck, json!({})));
    controller.apply("prod", spec(&repo)).await_ready(&source);

    assert_has(&waiting.await_reason("GitUnavailable"), "timed out after 5s");
    silent.set_silent(false);
    waiting.await_ready(&late);
    assert_eq!(silent.requests().waiting, 0);
}

#[test]
fn a_connection_ends_when_the_controller_is_killed() {
    let (server, repo, _, controller) = start();
    server.set_silent(true);
    controller.apply("prod", spec(&repo));
    until("a request", || server.requests().waiting == 1);
    controller.signal(rustix::process::Signal::KILL);
    until("the worker to hang up", || server.requests().waiting == 0);
}
