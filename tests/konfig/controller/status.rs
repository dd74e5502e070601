//! Conditions and Events, and the fields and annotation that steer a reconcile.

use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure, conditions};
use crate::support::chart_server::ChartServer;
use crate::support::charts::{Chart, counting_helm};
use crate::support::controller::{Controller, Env};
use crate::support::env::{condition, spec_with};
use crate::support::http_server::Response;
use crate::support::project::Project;
use crate::support::wait::{eventually, until};

/// The `Type/Reason` of each Event, once there are `count`.
fn await_events(env: &Env, count: usize) -> Vec<String> {
    let events = eventually("the Events", || Some(env.events()).filter(|events| events.len() >= count).ok_or("fewer"));
    events.iter().map(|it| format!("{}/{}", it["type"].as_str().unwrap(), it["reason"].as_str().unwrap())).collect()
}

#[test]
fn a_ready_env_has_each_step_true_and_idle_polls_render_and_write_nothing() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    let object = env.object();
    let expected =
        ["Fetched", "Published", "Ready", "Rendered", "Validated"].map(|kind| format!("{kind}=True/Succeeded"));
    assert_eq!(conditions(&object["status"]), expected);
    assert!(object["status"]["conditions"].as_array().unwrap().iter().all(|it| it["observedGeneration"] == 1));
    assert_has(condition(&object["status"], "Published")["message"].as_str().unwrap(), "+1 ~0 -0");

    scene.await_poll();
    scene.await_poll();
    assert_eq!((env.object(), scene.controller.renders()), (object, 1));
    assert_eq!(await_events(&env, 1), ["Normal/Published"]);
}

#[test]
fn each_change_of_state_is_one_event() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    await_failure(&env, &scene.commit("[map('Not A Name')]"));
    env.await_ready(&scene.commit("[map('a')]"));
    env.await_ready(&scene.commit("[map('b')]"));
    let expected = ["Normal/Published", "Warning/StructuralValidationFailed", "Normal/Succeeded", "Normal/Published"];
    assert_eq!(await_events(&env, 4), expected);
    assert_has(env.events()[3]["note"].as_str().unwrap(), "+1 ~0 -1");
}

#[test]
fn a_program_that_keeps_failing_is_tried_again_and_reported_once() {
    let (bin, chart) = (Project::empty(), Chart::with_template("{{ fail \"out of tea\" }}"));
    let scene = Scene::with(Controller::setup().variable("PATH", &counting_helm(bin.root())));
    let release = |pin: String| format!("[Helm.release({{ {pin}, values: {{}}, extraOpts: ['-f', 'konfig.json'] }})]");
    let gone = ChartServer::start();
    scene.commit_env("missing", &release(chart.pin_at(&format!("{}/repo/gone", gone.url())).replace("1.0.0", "2.0.0")));
    let commit = scene.commit(&release(chart.pin()));
    let envs = [("prod", "out of tea"), ("missing", "/repo/gone")].map(|(name, words)| {
        let env = scene.apply(name, json!({}));
        let (_, message) = await_failure(&env, &commit);
        assert_has(&message, words);
        assert!(!message.contains(scene.controller.cache_dir().to_str().unwrap()), "{message}");
        (env.object(), env)
    });
    // One env fails in `helm template` and the other in the download. When a second try begins, the first is reported.
    bin.write("calls", "");
    let templated = || bin.read("calls").lines().filter(|call| call.starts_with("template")).count();
    let before = gone.asked().len();
    until("each to be tried twice more", || templated() >= 2 && gone.asked().len() >= before + 2);
    until("eight renders in all", || scene.controller.renders() >= 8);
    for (object, env) in envs {
        assert_eq!((env.object(), await_events(&env, 1)), (object, vec!["Warning/HelmRenderError".to_owned()]));
    }
}

#[test]
fn an_error_of_any_tag_and_length_fits_status_and_event() {
    let scene = Scene::start();
    let commit =
        scene.commit("[Manifest.make(() => Effect.fail({ _tag: 'shop/out of stock', message: 'é'.repeat(50000) }))]");
    let env = scene.apply("prod", json!({}));
    let (reason, message) = await_failure(&env, &commit);
    assert_eq!(reason, "shopoutofstock");
    assert!(message.starts_with("shop/out of stock: éé") && message.ends_with("é…") && message.len() <= 4096);
    assert_eq!(await_events(&env, 1), ["Warning/shopoutofstock"]);
}

#[test]
fn a_new_spec_shows_as_reconciling_while_it_takes_long() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    scene.server.set_silent(true);
    env.patch(json!({"spec": {"flags": {"any": "change"}}}));
    until("Progressing", || env.reason() == "Progressing");
    let status = env.status();
    let unknown = |kind| format!("{kind}=Unknown/Progressing");
    let expected = [
        unknown("Fetched"),
        unknown("Published"),
        unknown("Ready"),
        "Reconciling=True/Progressing".to_owned(),
        unknown("Rendered"),
        unknown("Validated"),
    ];
    assert_eq!((conditions(&status), &status["observedGeneration"]), (expected.to_vec(), &json!(1)));
}

#[test]
fn a_failure_that_may_pass_is_retried_long_before_the_interval_and_is_no_stall() {
    let scene = Scene::start();
    let commit = scene.commit("[map('a')]");
    scene.server.intercept(|_, _| Response::status(503));
    let env = scene.apply("prod", json!({"interval": "1h"}));
    env.await_reason("GitUnavailable");
    let expected = [
        "Fetched=False/GitUnavailable",
        "Published=Unknown/NotReached",
        "Ready=False/GitUnavailable",
        "Reconciling=True/ProgressingWithRetry",
        "Rendered=Unknown/NotReached",
        "Validated=Unknown/NotReached",
    ];
    assert_eq!(conditions(&env.status()), expected);
    scene.server.intercept(|_, answer| answer());
    assert_eq!(condition(&env.await_ready(&commit), "Reconciling"), &Value::Null);
}

#[test]
fn the_reconcile_annotation_fetches_now_and_is_echoed() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({"interval": "1h"}));
    let commit = scene.commit("[map('b')]");
    assert_eq!(env.reconcile()["sourceCommit"], commit);
}

#[test]
fn a_suspended_env_follows_nothing_until_it_is_resumed() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    let tip = scene.tip();
    env.patch(json!({"spec": {"suspend": true}}));
    env.await_reason("Suspended");
    scene.assert_not_polled();

    scene.commit_env("witness", "[]");
    let commit = scene.commit("[map('b')]");
    scene.apply("witness", json!({"target": {"branch": "elsewhere"}})).await_ready(&commit);
    scene.await_poll();
    assert_eq!((scene.tip(), env.reason()), (tip, "Suspended".to_owned()));

    env.patch(json!({"spec": {"suspend": false}}));
    assert_eq!(env.await_ready(&commit)["sourceCommit"], commit);
}

#[test]
fn diff_only_reports_what_would_change_and_never_pushes() {
    let scene = Scene::start();
    let env = scene.publish("[map('a'), map('b')]", json!({"mode": "DiffOnly"}));
    let status = env.status();
    assert_eq!(condition(&status, "Published")["reason"], "DiffNonEmpty");
    assert_eq!((&status["diff"]["added"], &status["renderedCommit"], scene.tip()), (&json!(2), &Value::Null, None));

    // Once another writer has made the change, nothing is pending.
    let first = scene.repo.tip("main").unwrap();
    let pinned = json!({"source": {"ref": {"commit": first}}});
    scene.controller.apply("writer", spec_with(&scene.repo, pinned)).await_ready(&first);
    let status = env.await_status("no difference", |status| condition(status, "Published")["status"] == "True");
    assert_eq!([&status["sourceCommit"], &status["renderedCommit"]], [&json!(first), &json!(scene.tip())]);

    let status = env.await_ready(&scene.commit("[map('a', { v: '1' })]"));
    assert_eq!(status["diff"], json!({"added": 0, "changed": 1, "removed": 1}));
    assert_eq!(status["sourceCommit"], first);
    let renders = scene.controller.renders();
    scene.await_poll();
    assert_eq!((scene.controller.renders(), scene.server.requests().pushes), (renders, 1));
}
