//! A real Gitea on loopback, with one user.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::Command;

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::daemon::{Daemon, free_port};
use super::project::{Project, Run};
use super::tools;
use super::wait::DEADLINE;

pub const USER: &str = "developer";
pub const PASSWORD: &str = "password-of-developer";
const NOBODY: u32 = 65534;

pub struct Gitea {
    pub url: String,
    _server: Daemon,
    _home: Project,
}

impl Gitea {
    pub fn start() -> Self {
        let (home, port) = (Project::empty(), free_port());
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n[webhook]\nALLOWED_HOST_LIST = loopback\n\
             [cron.update_checker]\nENABLED = false\n"
        );
        home.write("app.ini", settings);
        // Gitea does not run as root, and another user may be unable to read the checkout.
        let is_root = rustix::process::geteuid().is_root();
        let mut program = tools::find("gitea");
        if is_root {
            Run::of(tools::command("cp").arg(&program).arg(home.root())).succeeds();
            program = home.path("gitea");
            for path in
                fs::read_dir(home.root()).unwrap().map(|entry| entry.unwrap().path()).chain([home.root().into()])
            {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let gitea = |args: &[&str]| {
            let mut command = Command::new(&program);
            command.arg("--work-path").arg(home.root()).arg("--config").arg(home.path("app.ini")).args(args);
            command.current_dir(home.root()).env("HOME", home.root());
            if is_root {
                command.uid(NOBODY).gid(NOBODY).env("USER", "nobody");
            }
            command
        };
        Run::of(&mut gitea(&["migrate"])).succeeds();
        let mut create = gitea(&["admin", "user", "create", "--username", USER, "--password", PASSWORD]);
        Run::of(create.args(["--email", "developer@example.com", "--must-change-password=false"])).succeeds();
        let mut server = Daemon::start(&mut gitea(&["web"]), &home.path("gitea.log"));
        server.await_port(port);
        Gitea { url, _server: server, _home: home }
    }

    /// Makes the private organisation `acme`, and puts `archive` into its chart registry and, with the real helm, into
    /// its OCI registry. Gives the URLs of the two.
    pub fn publish_private_chart(&self, archive: &[u8]) -> [String; 2] {
        self.post("/orgs", json!({"username": "acme", "visibility": "private"}));
        let (http, oci) = (format!("{}/api/packages/acme/helm", self.url), format!("oci://{}/acme", self.host()));
        let client = Client::builder().no_proxy().timeout(DEADLINE).build().unwrap();
        let upload = client.post(format!("{http}/api/charts")).basic_auth(USER, Some(PASSWORD)).body(archive.to_vec());
        assert_eq!(upload.send().unwrap().status(), 201);
        let home = Project::empty();
        home.write("chart.tgz", archive);
        let mut push = tools::command("helm");
        push.args(["push", "chart.tgz", &oci, "--plain-http", "--username", USER, "--password", PASSWORD]);
        Run::of(push.current_dir(home.root()).env("HOME", home.root())).succeeds();
        [http, oci]
    }

    pub fn host(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// Posts to a route below `/api/v1`.
    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let http = Client::builder().no_proxy().timeout(DEADLINE).build().unwrap();
        let response = http
            .post(format!("{}/api/v1{path}", self.url))
            .basic_auth(USER, Some(PASSWORD))
            .json(&body)
            .send()
            .unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().unwrap());
        response.json().unwrap()
    }
}
