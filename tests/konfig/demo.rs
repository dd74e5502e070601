//! scripts/demo as a person runs it. `.ci/run` runs it with `--exit`.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use rustix::process::Signal;

use crate::support::daemon::Daemon;
use crate::support::project::{KONFIG, Project, Run, checkout};
use crate::support::tools;
use crate::support::wait::until;

#[test]
fn the_demo_shows_a_change_stays_up_and_leaves_nothing_after_ctrl_c() {
    let folder = Project::empty();
    let log = folder.path("log");
    // With SIGINT ignored, as a shell starts a background job.
    let mut script = Command::new("sh");
    script.args(["-c", r#"trap '' INT; exec "$0" "$@""#]).arg(checkout("scripts/demo"));
    let mut demo = Daemon::start(script.args(["--binary", KONFIG]).env("PATH", tools::search_path()), &log);
    demo.await_ready(|| folder.read("log").contains("Ctrl-C"));
    let printed = demo.log();
    for expected in
        ["Konfig-Source-Commit", "+0 ~1 -0", "storefront:1.4.0 → registry.example.com/bookshop/storefront:1.5.0"]
    {
        assert!(printed.contains(expected), "no {expected}:\n{printed}");
    }

    let kubeconfig = printed.split_whitespace().find_map(|word| word.strip_prefix("KUBECONFIG=")).unwrap();
    let mut kubectl = tools::command("kubectl");
    kubectl.env("KUBECONFIG", kubeconfig).env("KUBECACHEDIR", folder.root());
    Run::of(kubectl.args(["get", "konfigenv", "prod"])).succeeds().prints("True");
    let addresses = printed.clone() + &std::fs::read_to_string(kubeconfig).unwrap();

    demo.signal(Signal::INT);
    assert!(demo.await_exit().success(), "{}", demo.log());
    assert!(!Path::new(kubeconfig).exists());
    let addresses: Vec<_> = Regex::new(r"127\.0\.0\.1:\d+").unwrap().find_iter(&addresses).collect();
    assert!(!addresses.is_empty(), "{printed}");
    for address in addresses {
        until("the server to be gone", || TcpStream::connect(address.as_str()).is_err());
    }
}
