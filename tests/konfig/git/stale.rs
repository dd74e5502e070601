//! A controller that was paused or cut off from the API server, while another went on, takes nothing back.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::*;
use crate::support::api_proxy::ApiProxy;
use crate::support::cluster::Cluster;
use crate::support::controller::Env;
use crate::support::daemon::processes;
use crate::support::wait::eventually;

const ELECTED: &[&str] = &["--leader-elect"];

/// The source and the target are on two servers, so that a test can tell their requests apart.
struct Stage {
    first: Controller<'static>,
    proxy: ApiProxy,
    flags: &'static [&'static str],
    env: Env<'static>,
    /// The first source commit, which is published.
    v1: String,
    source: Repo,
    target: Repo,
    target_server: GitServer,
    _source_server: GitServer,
}

impl Stage {
    /// The env is reconciled only on request, unless `changes` to the spec give it an interval.
    fn start(flags: &'static [&'static str], changes: Value) -> Self {
        let (source_server, target_server) = (GitServer::start(), GitServer::start());
        let (source, target) = (source_server.create("infra"), target_server.create("output"));
        let (v1, proxy) = (commit_web(&source, "v1"), ApiProxy::start(Cluster::shared()));
        let first =
            Controller::setup().args(flags).args(&[NO_GIT_TIMEOUT]).variable("KUBECONFIG", proxy.kubeconfig()).start();
        let mut spec = spec_with(&source, changes.clone());
        spec["interval"] = changes.get("interval").cloned().unwrap_or(json!("1h"));
        spec["target"]["url"] = json!(target.url());
        let env = first.apply("prod", spec);
        env.await_ready(&v1);
        env.await_event("Published");
        Stage { first, proxy, flags, env, v1, source, target, target_server, _source_server: source_server }
    }

    /// Asks for a reconcile, and pauses the controller when that has come to the request `step` to the target's server.
    /// The request waits until the result is dropped.
    fn pause_at(&self, step: &'static str) -> HeldRequests {
        let held = HeldRequests::ending_in(&self.target_server, step);
        self.env.annotate("konfig.dev/reconcile-at", "now");
        held.await_one();
        self.first.signal(Signal::STOP);
        self.target_server.intercept(|_, answer| answer());
        held
    }

    /// Another controller, once it has made the env Ready at `commit`.
    fn overtake(&self, commit: &str) -> Controller<'static> {
        let second = Controller::setup().args(self.flags).namespace(&self.env.namespace).start();
        self.env.await_ready(commit);
        second
    }

    /// The source commits that the target branch was rendered from, oldest first.
    fn published(&self) -> Vec<String> {
        let log = self.target.log("rendered");
        log.iter().rev().map(|commit| commit.trailer("Konfig-Source-Commit").unwrap().to_owned()).collect()
    }

    /// The id of the first controller's one git worker.
    fn worker(&self) -> u32 {
        eventually("one git worker", || match self.first.children("git-worker")[..] {
            [worker] => Ok(worker),
            ref others => Err(format!("{others:?}")),
        })
    }

    /// Waits until the first controller has either withheld a push or made another.
    fn await_decision(&self, pushes_before: usize) {
        until("a decision on the push", || {
            self.first.log().contains("not pushed: ") || self.target_server.requests().pushes > pushes_before
        });
    }
}

fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// Whether a message lies unread in the pipe that is the process's input (0) or output (1).
fn has_unread(process: u32, descriptor: u8) -> bool {
    let pipe =
        File::options().read(true).custom_flags(libc::O_NONBLOCK).open(format!("/proc/{process}/fd/{descriptor}"));
    pipe.is_ok_and(|pipe| rustix::io::ioctl_fionread(&pipe).unwrap() > 0)
}

fn has_ended(process: u32) -> bool {
    processes().all(|other| other.id != process)
}

#[test]
fn a_paused_leader_whose_api_connections_hang_does_not_take_the_branch_back() {
    let stage = Stage::start(ELECTED, json!({}));
    commit_web(&stage.source, "v2");
    let held = stage.pause_at(LISTING);
    stage.proxy.hang();
    let v3 = commit_web(&stage.source, "v3");
    let _second = stage.overtake(&v3);

    drop(held);
    stage.first.signal(Signal::CONT);
    until("the first leader to stand down", || stage.first.metric("konfig_leader") == 0.0);
    assert_eq!(stage.published(), [stage.v1.clone(), v3]);
}

/// The next leader finds v2 reverted and leaves the branch where it is, so only the lease can stop the push of v2.
#[test]
fn the_git_worker_of_a_paused_leader_does_not_push_by_itself() {
    let stage = Stage::start(ELECTED, json!({}));
    commit_web(&stage.source, "v2");
    let (held, worker) = (stage.pause_at(PUSH_LISTING), stage.worker());
    stage.proxy.hang();
    let _second = stage.overtake(&commit_web(&stage.source, "v1"));

    drop(held);
    until("the worker to ask, or to push", || has_unread(worker, 1) || has_ended(worker));
    stage.first.signal(Signal::CONT);
    until("the worker to end", || has_ended(worker));
    assert_eq!(stage.published(), [stage.v1.as_str()]);
}

#[test]
fn a_git_worker_that_is_paused_with_its_permission_in_hand_does_not_use_it_after_the_lease() {
    let stage = Stage::start(ELECTED, json!({}));
    commit_web(&stage.source, "v2");
    let (held, worker) = (stage.pause_at(PUSH_LISTING), stage.worker());
    drop(held);
    until("the worker to ask", || has_unread(worker, 1));
    signal(worker, Signal::STOP);
    stage.first.signal(Signal::CONT);
    until("the permission", || has_unread(worker, 0));
    stage.first.signal(Signal::STOP);
    let _second = stage.overtake(&commit_web(&stage.source, "v1"));

    signal(worker, Signal::CONT);
    until("the worker to end", || has_ended(worker));
    assert_eq!(stage.published(), [stage.v1.as_str()]);
}

#[test]
fn without_leader_election_an_old_fetch_does_not_replace_newer_output() {
    // The plan sees the newer output, or only the push does.
    for step in [LISTING, PUSH_LISTING] {
        let stage = Stage::start(&[], json!({}));
        commit_web(&stage.source, "v2");
        let held = stage.pause_at(step);
        let v3 = commit_web(&stage.source, "v3");
        drop((stage.overtake(&v3), held));

        stage.first.signal(Signal::CONT);
        assert_eq!(stage.env.reconcile()["sourceCommit"], v3);
        assert_eq!(stage.published(), [stage.v1.clone(), v3], "{step}");
    }
}

#[test]
fn an_old_fetch_does_not_replace_a_newer_note() {
    let stage = Stage::start(&[], json!({"target": {"promoter": {}}}));
    let v2 = stage.source.commit("main", &[("README.md", "v2")]);
    let held = stage.pause_at(LISTING);
    let v3 = stage.source.commit("main", &[("README.md", "v3")]);
    drop((stage.overtake(&v3), held));

    stage.first.signal(Signal::CONT);
    stage.env.reconcile();
    let notes = stage.target.git(&["log", "--patch", NOTES]);
    assert!(notes.contains(&v3) && !notes.contains(&v2), "{notes}");
}

#[test]
fn a_source_that_is_rewound_on_purpose_is_published_whoever_wrote_the_newer_output() {
    let mut stage = Stage::start(&[], json!({}));
    let mut expected = vec![stage.v1.clone()];
    for (restarts, is_pinned) in [(false, false), (true, false), (true, true)] {
        expected.extend([commit_web(&stage.source, "v2"), stage.v1.clone()]);
        stage.env.reconcile();
        if restarts {
            stage.first.stop();
        }
        if is_pinned {
            stage.env.patch(json!({"spec": {"source": {"ref": {"commit": stage.v1}}}}));
        } else {
            stage.source.git(&["branch", "--force", "main", &stage.v1]);
        }
        if restarts {
            stage.first.restart();
        }
        stage.env.reconcile();
        assert_eq!(stage.published(), expected);
    }
}

#[test]
fn what_a_hung_watch_does_not_report_still_stops_the_push() {
    let changes: [fn(&Env); 4] = [
        |env| env.patch(json!({"spec": {"suspend": true}})),
        |env| env.patch(json!({"spec": {"mode": "DiffOnly"}})),
        |env| env.patch(json!({"metadata": {"labels": {"moved": "yes"}}})),
        |env| env.delete(),
    ];
    for change in changes {
        let stage = Stage::start(&["--selector=!moved"], json!({"interval": "1s"}));
        stage.proxy.hang_watches();
        change(&stage.env);
        commit_web(&stage.source, "v2");
        stage.await_decision(1);
        assert_eq!(stage.target_server.requests().pushes, 1);
    }
}

#[test]
fn a_hung_watch_does_not_let_the_note_of_a_suspended_env_move() {
    let stage = Stage::start(&[], json!({"interval": "1s", "target": {"promoter": {}}}));
    stage.proxy.hang_watches();
    stage.env.patch(json!({"spec": {"suspend": true}}));
    stage.source.commit("main", &[("README.md", "no input")]);
    stage.await_decision(2);
    assert_eq!(stage.target_server.requests().pushes, 2);
}

#[test]
fn variables_from_before_a_watch_hung_do_not_replace_newer_ones() {
    let variables = json!([{"configMapRef": {"name": "values", "optional": true}}]);
    let stage = Stage::start(&[], json!({"interval": "1s", "envFrom": variables}));
    stage.env.await_ready(&commit_apps(&stage.source, "{ web: process.env.V ?? 'old' }"));
    let renders = stage.first.renders();
    stage.proxy.hang_watches();
    stage.first.signal(Signal::STOP);
    stage.first.config_map("values", &[("V", "new")]);
    let second = Controller::setup().namespace(&stage.env.namespace).start();
    until("the new value", || stage.target.read("rendered", WEB).contains("new"));
    drop(second);

    stage.first.signal(Signal::CONT);
    until("a render with the old value", || stage.first.renders() > renders);
    let successes = || stage.first.metric(r#"konfig_reconciles_total{result="ready"}"#);
    let before = successes();
    until("a reconcile to succeed", || successes() > before);
    assert_eq!(stage.published().len(), 3);
}
