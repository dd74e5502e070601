//! Headless Chromium, driven through chromedriver's WebDriver protocol.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::daemon::{Daemon, free_port};
use super::project::Project;
use super::tools;
use super::wait::{DEADLINE, eventually};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    session: String,
    http: Client,
    _driver: Daemon,
    _folder: Project,
}

impl Browser {
    pub fn start() -> Self {
        let (folder, port) = (Project::empty(), free_port());
        let mut command = tools::command("chromedriver");
        command.arg(format!("--port={port}")).env("HOME", folder.root()).env("TMPDIR", folder.root());
        let mut driver = Daemon::start(&mut command, &folder.path("chromedriver.log"));
        driver.await_port(port);
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,900",
        ];
        if rustix::process::geteuid().is_root() {
            args.push("--no-sandbox");
        }
        let options = json!({"binary": tools::find("chromium"), "args": args});
        let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}});
        let http = Client::builder().no_proxy().timeout(DEADLINE).build().unwrap();
        let mut browser =
            Browser { session: format!("http://127.0.0.1:{port}/session"), http, _driver: driver, _folder: folder };
        let created = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("{}/{}", browser.session, created["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let response = self.http.post(format!("{}{path}", self.session)).json(&body).send().unwrap();
        assert!(response.status().is_success(), "{path} {body}: {}", response.text().unwrap());
        response.json::<Value>().unwrap()["value"].take()
    }

    #[track_caller]
    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url}));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.call("/actions", json!({"actions": [keyboard]}));
    }

    /// Presses Tab until the focus is on a match of `selector`.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        for _ in 0..80 {
            if self.evaluate(&format!("document.activeElement.matches({selector:?})")) == true {
                return;
            }
            self.press(TAB);
        }
        panic!("Tab never reaches {selector}");
    }

    /// What a person sees in the first match of `selector`; empty if it is missing or hidden.
    pub fn text(&self, selector: &str) -> String {
        let visible =
            format!("[...document.querySelectorAll({selector:?})].find(it => it.checkVisibility())?.innerText");
        self.evaluate(&visible).as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn await_text(&self, selector: &str, expected: &str) {
        eventually(&format!("{expected:?} in {selector}"), || {
            if self.text(selector).contains(expected) { Ok(()) } else { Err(self.text("body")) }
        });
    }

    /// `light` or `dark`, as the system would ask for it.
    pub fn prefer(&self, scheme: &str) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub fn resize(&self, width: u64, height: u64) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size);
    }

    /// Saves the whole page, at this width, as a PNG file.
    pub fn screenshot(&self, path: &Path, width: u64) {
        self.resize(width, 600);
        self.resize(width, self.evaluate("document.documentElement.scrollHeight").as_u64().unwrap());
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap()).unwrap();
    }

    /// Uncaught errors and refusals under the content security policy. An answer such as 401 is no fault of the page.
    pub fn faults(&self) -> Vec<Value> {
        let Value::Array(mut entries) = self.call("/se/log", json!({"type": "browser"})) else { panic!("no log") };
        entries.retain(|entry| entry["level"] == "SEVERE" && entry["source"] != "network");
        entries
    }
}
