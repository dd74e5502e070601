//! Replicas, scopes, shutdown, and an API server that goes away.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::sandbox::renders_of;
use super::{NO_RENDER_TIMEOUT, Scene};
use crate::support::cluster::Cluster;
use crate::support::controller::{Controller, Env, Setup};
use crate::support::env::spec_with;
use crate::support::wait::until;

fn leads(controller: &Controller) -> bool {
    controller.metric("konfig_leader") == 1.0
}

/// The path of the Lease that the replica holds.
pub fn lease_of(replica: &Controller) -> Option<String> {
    let (api, own) = ("/apis/coordination.k8s.io/v1", format!("@127.0.0.1:{}", replica.port));
    let is_own = |lease: &&Value| lease["spec"]["holderIdentity"].as_str().is_some_and(|holder| holder.ends_with(&own));
    let leases = replica.cluster.get(&format!("{api}/leases"));
    let metadata = &leases["items"].as_array()?.iter().find(is_own)?["metadata"];
    Some(format!("{api}/namespaces/{}/leases/{}", metadata["namespace"].as_str()?, metadata["name"].as_str()?))
}

/// How often the API server has been asked to `verb` a `resource`.
fn requests(cluster: &Cluster, verb: &str, resource: &str) -> u64 {
    let metrics = cluster.get("/metrics");
    let labels = [format!("verb=\"{verb}\""), format!("resource=\"{resource}\"")];
    let series = metrics.as_str().unwrap().lines().filter(|line| line.starts_with("apiserver_request_total{"));
    let wanted = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[test]
fn only_envs_in_the_namespace_that_match_the_selector_are_served() {
    let scene = Scene::with(Controller::setup().args(&["--selector=team=shop"]));
    let (cluster, commit) = (scene.controller.cluster, scene.commit("[map('a')]"));
    let apply = |namespace: &str, name: &str, team: &str| {
        let spec = spec_with(&scene.repo, json!({"target": {"path": name}}));
        Env::create(cluster, namespace, json!({"metadata": {"name": name, "labels": {"team": team}}, "spec": spec}))
    };
    let own = &scene.controller.namespace;
    let others = [apply(own, "other-team", "bank"), apply(&cluster.namespace(), "other-namespace", "shop")];
    apply(own, "served", "shop").await_ready(&commit);
    scene.await_poll();
    for other in &others {
        assert_eq!(other.status(), json!({"observedGeneration": -1}));
    }

    others[0].patch(json!({"metadata": {"labels": {"team": "shop"}}}));
    others[0].await_ready(&commit);
}

#[test]
fn one_replica_leads_and_another_takes_over_when_it_stops_or_dies() {
    let mut scene = Scene::with(Controller::setup().args(&["--leader-elect"]));
    let env = scene.publish("[map('a')]", json!({}));
    let mut second = Controller::setup().args(&["--leader-elect"]).namespace(&env.namespace).start();
    env.await_ready(&scene.commit("[map('b')]"));
    assert_eq!((leads(&scene.controller), leads(&second), second.renders()), (true, false, 0));

    let (cluster, holder) = (scene.controller.cluster, format!("@127.0.0.1:{}\"", scene.controller.port));
    let first_holds_a_lease = || cluster.get("/apis/coordination.k8s.io/v1/leases").to_string().contains(&holder);
    assert!(first_holds_a_lease());
    scene.controller.signal(Signal::TERM);
    assert!(scene.controller.await_exit().success());
    assert!(!first_holds_a_lease(), "the Lease was not given up");
    env.await_ready(&scene.commit("[map('c')]"));
    assert!(leads(&second));

    scene.controller.restart();
    second.stop();
    env.await_ready(&scene.commit("[map('d')]"));
    assert_eq!(scene.repo.log("rendered").len(), 4);
}

#[test]
fn a_leader_that_loses_its_lease_ends_the_work_in_hand() {
    let scene = Scene::with(Controller::setup().args(&["--leader-elect", NO_RENDER_TIMEOUT]));
    let env = scene.publish("[map('a')]", json!({}));
    scene.commit("{ for (;;) {} }");
    until("the render to begin", || !renders_of(&scene.controller).is_empty());

    let (cluster, path) = (scene.controller.cluster, lease_of(&scene.controller).unwrap());
    // Nobody renews the Lease for its new holder, so it must last, or the controller would soon take it back.
    cluster.patch(&path, &json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}));
    until("the work to end", || !leads(&scene.controller) && renders_of(&scene.controller).is_empty());

    let commit = scene.commit("[map('b')]");
    cluster.delete(&path);
    env.await_ready(&commit);
}

#[test]
fn sigterm_ends_a_stuck_render_and_leaves_no_work_folder() {
    let mut scene = Scene::with(Controller::setup().args(&[NO_RENDER_TIMEOUT]));
    scene.commit("{ for (;;) {} }");
    scene.apply("prod", json!({}));
    until("the render to begin", || !renders_of(&scene.controller).is_empty());
    let work = scene.controller.cache_dir().join("work");

    // The folder of a process that was killed goes at the next start.
    scene.controller.restart();
    until("the render to begin again", || !renders_of(&scene.controller).is_empty());
    assert_eq!(fs::read_dir(&work).unwrap().count(), 1);
    scene.controller.signal(Signal::TERM);
    assert!(scene.controller.await_exit().success());
    assert_eq!(fs::read_dir(&work).unwrap().count(), 0);
}

#[test]
fn idle_polls_ask_the_api_server_nothing_and_its_restart_is_survived() {
    let cluster = Cluster::start();
    let scene = Scene::with(Setup::on(&cluster).args(&["--leader-elect"]));
    scene.server.require_basic("konfig", "a-password");
    scene.controller.secret("git", &[("username", "konfig"), ("password", "a-password")]);
    scene.controller.secret("values", &[("V", "1")]);
    let spec = json!({"source": {"secretRef": {"name": "git"}}, "envFrom": [{"secretRef": {"name": "values"}}]});
    let env = scene.publish("[map('a', { v: process.env.V })]", spec);
    scene.await_poll();
    let calls = [("GET", "secrets"), ("PATCH", "konfigenvs"), ("POST", "events"), ("GET", "konfigenvs")];
    let counts = || calls.map(|(verb, resource)| requests(&cluster, verb, resource));
    let before = counts();
    scene.await_poll();
    scene.await_poll();
    assert!(before.iter().all(|count| *count > 0) && counts() == before, "{before:?}, then {:?}", counts());

    cluster.stop_api_server();
    until("the leader to stand down", || !leads(&scene.controller));
    assert_eq!(scene.controller.get("/healthz").0, 200);
    let commit = scene.commit("[map('b', { v: process.env.V })]");
    cluster.start_api_server();
    env.await_ready(&commit);
    scene.controller.secret("values", &[("V", "2")]);
    until("the changed Secret", || scene.published("ConfigMap-b.yaml").contains("v: \"2\""));
    scene.apply("late", json!({"source": {"secretRef": {"name": "git"}}})).await_ready(&scene.commit_env("late", "[]"));
}
