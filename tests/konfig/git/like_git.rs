//! Proxy exemptions and certificate chains, each tried with the controller and with the real git.

use super::*;
use crate::support::certificates::Certificate;
use crate::support::env::condition;
use crate::support::git_repo::git;
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::{Project, Run};

fn git_reaches(repo: &Repo, ca: &str, variables: &[(&str, &str)]) -> bool {
    let (mut command, files) = (git(), Project::empty());
    for name in ["no_proxy", "https_proxy", "all_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command.env("GIT_SSL_CAINFO", files.write("ca.pem", ca).path("ca.pem")).envs(variables.iter().copied());
    Run::of(command.args(["ls-remote", &repo.url()])).code == Some(0)
}

/// The message of the failure to fetch from `repo` with a Secret of these keys, or `None` if the fetch works.
fn fetch_failure(controller: &Controller, repo: &Repo, keys: &[(&str, &str)]) -> Option<String> {
    let name = format!("case-{}", fastrand::u32(..));
    controller.secret(&name, &[keys, &[("url", "public")]].concat());
    let changes = json!({ "mode": "DiffOnly", "interval": "1h", "source": { "secretRef": { "name": name } } });
    let env = controller.apply(&name, spec_with(repo, changes));
    let status = env.await_status("a fetch", |status| {
        ["True", "False"].iter().any(|verdict| condition(status, "Fetched")["status"] == *verdict)
    });
    env.delete();
    let fetched = condition(&status, "Fetched");
    (fetched["status"] == "False").then(|| fetched["message"].to_string())
}

#[test]
fn no_proxy_exempts_what_it_does_for_git() {
    let (ca, controller) = (Certificate::authority(None), Controller::start());
    let proxy = HttpServer::start(false, |_| Response::status(502));
    for (host, list, is_exempt) in [
        ("127.0.0.1", "127.0.0.0/8", true),
        ("127.0.0.1", "example.com, 127.0.0.1 ,other", true),
        ("127.0.0.1", "example.com 127.0.0.0/24", true),
        ("127.0.0.1", "*", true),
        ("127.0.0.1", "127.0.1.0/24,::1,localhost,0.1,127.0.0.1:1", false),
        ("localhost", "LocalHost.", true),
        ("localhost", ".localhost", true),
        ("localhost", "host,127.0.0.0/8", false),
    ] {
        let server = GitServer::start_as(&[&Certificate::server(&ca, host)]);
        let repo = server.create("infra").at(format!("https://{host}:{}/infra.git", server.port()));
        commit_web(&repo, "one");
        let by_git = git_reaches(&repo, &ca.pem(), &[("https_proxy", &proxy.url()), ("no_proxy", list)]);
        let failure =
            fetch_failure(&controller, &repo, &[("ca.crt", &ca.pem()), ("proxy", &proxy.url()), ("noProxy", list)]);
        assert_eq!((by_git, failure.is_none()), (is_exempt, is_exempt), "{host} in {list:?}: {failure:?}");
        failure.inspect(|message| assert_has(message, "proxy"));
    }
}

#[test]
fn no_proxy_is_read_in_lower_case_or_else_in_upper_case() {
    let (server, proxy) = (GitServer::start_tls(), HttpServer::start(false, |_| Response::status(502)));
    let (repo, proxy_url) = (server.create("infra"), proxy.url());
    commit_web(&repo, "one");
    for (lists, is_exempt) in [
        (&[("NO_PROXY", "a.test, 127.0.0.0/8")][..], true),
        (&[("NO_PROXY", "a.test"), ("no_proxy", "127.0.0.0/8")], true),
        (&[("NO_PROXY", "127.0.0.0/8"), ("no_proxy", "a.test")], false),
    ] {
        let variables = [lists, &[("HTTPS_PROXY", &proxy_url)]].concat();
        let setup = variables.iter().fold(Controller::setup(), |setup, (name, value)| setup.variable(name, value));
        let by_git = git_reaches(&repo, &server.ca_pem(), &variables);
        let failure = fetch_failure(&setup.start(), &repo, &[("ca.crt", &server.ca_pem())]);
        assert_eq!((by_git, failure.is_none()), (is_exempt, is_exempt), "{lists:?}: {failure:?}");
    }
}

#[test]
fn a_repository_over_plain_http_is_reached_without_the_proxy() {
    let (_server, repo, _, controller) = start();
    let proxy = HttpServer::start(false, |_| Response::status(502));
    assert_eq!(fetch_failure(&controller, &repo, &[("proxy", &proxy.url())]), None);
}

#[test]
fn an_intermediate_ca_is_trusted_for_what_it_signed_and_nothing_else() {
    let root = Certificate::authority(None);
    let [intermediate, sibling] = [(); 2].map(|()| Certificate::authority(Some(&root)));
    let old_intermediate = Certificate::expired(&root);
    let leaf = |issuer: &Certificate| Certificate::server(issuer, "127.0.0.1");
    let no_ca = leaf(&intermediate);
    let controller = Controller::start();
    for (what, own, sent, trusted, is_trusted) in [
        ("the intermediate", leaf(&intermediate), &[&intermediate][..], &intermediate, true),
        ("an intermediate that is not sent", leaf(&intermediate), &[], &intermediate, true),
        ("the root", leaf(&intermediate), &[&intermediate], &root, true),
        ("another intermediate", leaf(&sibling), &[&sibling, &root], &intermediate, false),
        ("another host", Certificate::server(&intermediate, "127.0.0.2"), &[&intermediate], &intermediate, false),
        ("an expired server", Certificate::expired(&intermediate), &[&intermediate], &intermediate, false),
        ("an expired intermediate", leaf(&old_intermediate), &[&old_intermediate], &old_intermediate, false),
        ("an issuer that is no CA", leaf(&no_ca), &[&no_ca, &intermediate], &intermediate, false),
    ] {
        let server = GitServer::start_as(&[&[&own], sent].concat());
        let repo = server.create("infra");
        commit_web(&repo, "one");
        let failure = fetch_failure(&controller, &repo, &[("ca.crt", &trusted.pem())]);
        assert_eq!(failure.is_none(), is_trusted, "{what}: {failure:?}");
        failure.inspect(|message| assert_has(message, "certificate is not trusted"));
        assert_eq!(git_reaches(&repo, &trusted.pem(), &[]), is_trusted, "git with {what}");
    }
}

#[test]
fn an_intermediate_ca_may_be_all_that_the_system_trusts() {
    let intermediate = Certificate::authority(Some(&Certificate::authority(None)));
    let server = GitServer::start_as(&[&Certificate::server(&intermediate, "127.0.0.1"), &intermediate]);
    let (repo, files) = (server.create("infra"), Project::empty());
    let source = commit_web(&repo, "one");
    let file = files.write("ca.pem", intermediate.pem()).path("ca.pem");
    let controller = Controller::setup().variable("SSL_CERT_FILE", file.to_str().unwrap()).start();
    controller.apply("prod", spec(&repo)).await_ready(&source);
}
