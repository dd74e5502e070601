//! A controller with a git server, and what can be read off its process.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::commands::workload;
use crate::support::controller::{Controller, Env};
use crate::support::env::condition;
use crate::support::git_repo::Repo;
use crate::support::git_server::GitServer;
use crate::support::project::Tree;

const WEBHOOK_SECRET: &str = "benchmark";
const DEADLINE: Duration = Duration::from_secs(900);

pub struct Rig {
    pub controller: Controller<'static>,
    pub server: GitServer,
    http: reqwest::blocking::Client,
}

/// The konfig project of the workload, in which [`Sources::change`] gives one app a new image.
pub struct Sources(pub Tree);

impl Sources {
    pub fn of(apps: usize) -> Self {
        Sources(workload(apps).tree("konfig"))
    }

    pub fn change(&self, repo: &Repo, version: usize) -> String {
        const FILE: &str = "teams/team-000.ts";
        let text = String::from_utf8_lossy(&self.0[FILE]).replacen("v1.0.0", &format!("v2.{version}"), 1);
        repo.commit("main", &[(FILE, &text)])
    }
}

impl Rig {
    pub fn start() -> Self {
        let controller = Controller::setup().variable("KONFIG_WEBHOOK_SECRET", WEBHOOK_SECRET).start();
        Rig {
            controller,
            server: GitServer::start(),
            http: reqwest::blocking::Client::builder().no_proxy().build().unwrap(),
        }
    }

    /// An env with the default interval of a minute.
    pub fn apply(&self, name: &str, repo: &Repo, branch: &str) -> Env<'static> {
        let target = json!({"branch": branch, "path": format!("out/{name}")});
        self.controller.apply(name, json!({"source": {"url": repo.url()}, "env": "prod", "target": target}))
    }

    pub fn announce_push(&self, repo: &Repo) {
        let body = json!({"ref": "refs/heads/main", "project": {"git_http_url": repo.url(), "default_branch": "main"}});
        let request = self.http.post(self.controller.url("/hooks/gitlab")).json(&body);
        let request = request.header("X-Gitlab-Event", "Push Hook").header("X-Gitlab-Token", WEBHOOK_SECRET);
        request.send().unwrap().error_for_status().unwrap();
    }

    /// Returns once `trigger` has made the branch `rendered` move on the server.
    pub fn await_push(repo: &Repo, trigger: impl FnOnce()) {
        let tip = || fs::read(repo.path().join("refs/heads/rendered")).ok();
        let before = tip();
        trigger();
        poll(Duration::from_micros(500), || tip() != before);
    }

    /// Returns once `count` envs are Ready at one of `commits`.
    pub fn await_all_ready(&self, count: usize, commits: &[String]) {
        let path = format!("/apis/konfig.dev/v1alpha1/namespaces/{}/konfigenvs", self.controller.namespace);
        let is_ready = |env: &&Value| {
            commits.iter().any(|commit| env["status"]["sourceCommit"] == *commit)
                && condition(&env["status"], "Ready")["status"] == "True"
        };
        // Listing takes time from the controller, so a long list is asked for less often.
        poll(Duration::from_millis(2 * count as u64), || {
            self.controller.cluster.get(&path)["items"].as_array().unwrap().iter().filter(is_ready).count() == count
        });
    }

    /// `VmRSS` now, or `VmHWM` at its peak.
    pub fn memory_mib(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.controller.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// Of the controller and of its children that have ended.
    pub fn cpu_seconds(&self) -> f64 {
        const TICKS_PER_SECOND: f64 = 100.0;
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.controller.id())).unwrap();
        stat.split(' ').skip(13).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
    }

    pub fn open_files(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.controller.id())).unwrap().count()
    }

    /// How many times the API server has been asked to change a KonfigEnv or an Event.
    pub fn api_writes(&self) -> u64 {
        let metrics = self.controller.cluster.kubectl(&["get", "--raw", "/metrics"]).succeeds().stdout;
        let has_any = |line: &str, label: &str, values: &[&str]| {
            values.iter().any(|it| line.contains(&format!("{label}=\"{it}\"")))
        };
        let writes = metrics.lines().filter(|line| {
            line.starts_with("apiserver_request_total{")
                && has_any(line, "resource", &["konfigenvs", "events"])
                && has_any(line, "verb", &["POST", "PUT", "PATCH", "APPLY"])
        });
        writes.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }
}

fn poll(every: Duration, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < DEADLINE, "the controller did not finish");
        sleep(every);
    }
}
