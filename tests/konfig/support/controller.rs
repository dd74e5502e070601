//! `konfig controller` against the real API server, under the chart's ServiceAccount.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitStatus;

use reqwest::Method;
use reqwest::blocking::Client;
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::cluster::{ADMIN_TOKEN, Cluster};
use super::daemon::{Daemon, free_port, processes};
pub use super::env::{Env, spec};
use super::project::KONFIG;
use super::tools;
use super::wait::DEADLINE;

/// How a controller is to be started. By default it serves a new namespace of the shared cluster.
pub struct Setup<'a> {
    cluster: &'a Cluster,
    namespace: Option<String>,
    scope: Option<Vec<String>>,
    args: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl<'a> Setup<'a> {
    pub fn on(cluster: &'a Cluster) -> Self {
        Setup { cluster, namespace: None, scope: None, args: Vec::new(), variables: BTreeMap::new() }
    }

    /// Serves a namespace that exists, as a second replica does.
    pub fn namespace(self, namespace: &str) -> Self {
        Setup { namespace: Some(namespace.to_owned()), ..self }
    }

    /// Serves the envs that match `selector`, wherever they are.
    pub fn every_namespace(self, selector: &str) -> Self {
        Setup { scope: Some(vec![format!("--selector={selector}")]), ..self }
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|arg| (*arg).to_owned()));
        self
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn start(self) -> Controller<'a> {
        let mut controller = self.start_unready();
        controller.await_ready();
        controller
    }

    pub fn start_unready(mut self) -> Controller<'a> {
        let cluster = self.cluster;
        let namespace = self.namespace.unwrap_or_else(|| cluster.namespace());
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        self.args.extend(self.scope.unwrap_or_else(|| vec![format!("--namespace={namespace}")]));
        for (name, value) in [
            ("KUBECONFIG", cluster.controller_kubeconfig().display().to_string()),
            ("PATH", tools::search_path().display().to_string()),
            ("KONFIG_LISTEN", format!("127.0.0.1:{port}")),
            ("KONFIG_CACHE_DIR", folder.path().join("cache").display().to_string()),
        ] {
            self.variables.entry(name.to_owned()).or_insert(value);
        }
        let http = Client::builder().no_proxy().timeout(DEADLINE).build().unwrap();
        let Setup { args, variables, .. } = self;
        let mut controller = Controller { daemon: None, cluster, namespace, port, http, args, variables, folder };
        controller.launch();
        controller
    }
}

pub struct Controller<'a> {
    daemon: Option<Daemon>,
    pub cluster: &'a Cluster,
    pub namespace: String,
    pub port: u16,
    http: Client,
    args: Vec<String>,
    variables: BTreeMap<String, String>,
    folder: TempDir,
}

impl Controller<'static> {
    pub fn setup() -> Setup<'static> {
        Setup::on(Cluster::shared())
    }

    pub fn start() -> Self {
        Self::setup().start()
    }
}

impl<'a> Controller<'a> {
    /// Creates a KonfigEnv in the controller's namespace.
    pub fn apply(&self, name: &str, spec: Value) -> Env<'a> {
        Env::create(self.cluster, &self.namespace, json!({"metadata": {"name": name}, "spec": spec}))
    }

    /// Creates or replaces a Secret.
    pub fn secret(&self, name: &str, entries: &[(&str, &str)]) {
        self.put("secrets", name, "stringData", entries);
    }

    /// Creates or replaces a ConfigMap.
    pub fn config_map(&self, name: &str, entries: &[(&str, &str)]) {
        self.put("configmaps", name, "data", entries);
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Status and body of a request with the administrator's token.
    pub fn get(&self, path: &str) -> (u16, String) {
        let response = self.http.get(self.url(path)).bearer_auth(ADMIN_TOKEN).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    /// The value of the series that is written `series`; 0 if there is none yet.
    pub fn metric(&self, series: &str) -> f64 {
        let (_, text) = self.get("/metrics");
        text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or_default()
    }

    /// How many renders this process has finished.
    pub fn renders(&self) -> usize {
        self.metric(r#"konfig_stage_duration_seconds_count{stage="render"}"#) as usize
    }

    /// Of every run so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.path().join("log")).unwrap()).into_owned()
    }

    pub fn cache_dir(&self) -> PathBuf {
        PathBuf::from(&self.variables["KONFIG_CACHE_DIR"])
    }

    pub fn id(&self) -> u32 {
        self.daemon.as_ref().unwrap().id()
    }

    /// The ids of the child processes that run this subcommand.
    pub fn children(&self, subcommand: &str) -> Vec<u32> {
        let command = format!("konfig {subcommand}");
        processes().filter(|it| it.parent == self.id() && it.command.starts_with(&command)).map(|it| it.id).collect()
    }

    pub fn signal(&self, signal: Signal) {
        self.daemon.as_ref().unwrap().signal(signal);
    }

    pub fn await_exit(&mut self) -> ExitStatus {
        self.daemon.take().unwrap().await_exit()
    }

    /// With SIGKILL.
    pub fn stop(&mut self) {
        self.daemon = None;
    }

    /// Keeps the port and the cache.
    pub fn restart(&mut self) {
        self.launch();
        self.await_ready();
    }

    /// Like [`Self::restart`], without waiting.
    pub fn launch(&mut self) {
        self.stop();
        let mut command = std::process::Command::new(KONFIG);
        command.arg("controller").args(&self.args).env_clear().envs(&self.variables);
        self.daemon = Some(Daemon::start(&mut command, &self.folder.path().join("log")));
    }

    pub fn await_ready(&mut self) {
        let request = self.http.get(self.url("/readyz"));
        let is_ready = || request.try_clone().unwrap().send().is_ok_and(|response| response.status().is_success());
        self.daemon.as_mut().unwrap().await_ready(is_ready);
    }

    fn put(&self, resource: &str, name: &str, field: &str, entries: &[(&str, &str)]) {
        let collection = format!("/api/v1/namespaces/{}/{resource}", self.namespace);
        let object = json!({"metadata": {"name": name}, field: BTreeMap::from_iter(entries.iter().copied())});
        if self.cluster.request(Method::PUT, &format!("{collection}/{name}"), Some(&object)).0 != 200 {
            self.cluster.create(&collection, &object);
        }
    }
}

impl Drop for Controller<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the controller's log:\n{}", self.log());
        }
    }
}
