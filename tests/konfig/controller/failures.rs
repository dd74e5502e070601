//! What the controller does about a failure follows from its cause, and not from what project code calls it.

use serde_json::json;

use super::{Scene, assert_has, await_failure, conditions};
use crate::support::charts::Chart;
use crate::support::controller::Env;
use crate::support::http_server::{HttpServer, Response};

/// `Stalled=True/<reason>` or `Reconciling=True/<reason>`.
fn state(env: &Env) -> String {
    let mut all = conditions(&env.status()).into_iter();
    all.find(|it| it.starts_with("Stalled") || it.starts_with("Reconciling")).unwrap()
}

#[test]
fn project_code_that_fails_under_a_tag_of_ours_is_stalled_and_costs_no_retry_or_download() {
    let scene = Scene::start();
    let pull = "{ _tag: 'ProcessError', message: 'no', command: 'helm pull x' }";
    let cases = [
        ("damaged", "{ _tag: 'CacheDamaged', message: 'no' }".to_owned(), "Failed", "CacheDamaged: no"),
        ("limit", "{ _tag: 'RenderLimitExceeded', message: 'no' }".to_owned(), "Failed", "RenderLimitExceeded: no"),
        ("progress", "{ _tag: 'Progressing', message: 'no' }".to_owned(), "Failed", "Progressing: no"),
        ("cause", "{ _tag: 'Own', cause: { _tag: 'SandboxUnavailable' } }".to_owned(), "Own", "SandboxUnavailable"),
        ("pull", pull.to_owned(), "ProcessError", "helm pull x"),
        ("words", "new Error('string too long')".to_owned(), "Error", "string too long"),
    ];
    let [.., commit] = cases
        .each_ref()
        .map(|(name, error, ..)| scene.commit_env(name, &format!("[Manifest.make(() => Effect.fail({error}))]")));
    for (name, _, expected_reason, words) in &cases {
        let env = scene.apply(name, json!({}));
        let (reason, message) = await_failure(&env, &commit);
        assert_eq!((&*reason, state(&env)), (*expected_reason, format!("Stalled=True/{reason}")), "{name}: {message}");
        assert_has(&message, words);
        env.await_event(expected_reason);
    }
    scene.await_poll();
    scene.await_poll();
    assert_eq!((scene.controller.renders(), scene.server.requests().downloads), (cases.len(), 1));
}

#[test]
fn a_chart_that_its_repository_lacks_is_a_stall_and_is_not_asked_for_at_each_poll() {
    let (scene, chart) = (Scene::start(), Chart::with_template("kind: ConfigMap"));
    let release = |pin: String| format!("[Helm.release({{ {pin}, values: {{}} }})]");
    scene.commit_env("version", &release(chart.pin().replace("\"1.0.0\"", "\"2.0.0\"")));
    let commit = scene.commit_env("name", &release(chart.pin().replace("\"sample\"", "\"simple\"")));
    let envs = ["version", "name"].map(|name| scene.apply(name, json!({})));
    for env in &envs {
        assert_has(&await_failure(env, &commit).1, "not found in");
        assert_eq!(state(env), "Stalled=True/HelmRenderError");
    }
    scene.await_poll();
    scene.await_poll();
    assert_eq!(scene.controller.renders(), 2);

    envs[0].reconcile();
    assert_eq!(scene.controller.renders(), 3);
}

#[test]
fn a_failed_download_is_retried_whatever_project_code_wraps_it_in() {
    let (scene, chart) = (Scene::start(), Chart::with_template("kind: ConfigMap"));
    let down = HttpServer::start(false, |_| Response::status(503));
    let release = format!("Helm.release({{ {}, values: {{}} }})", chart.pin_at(&down.url()));
    let wrapped = format!("Effect.mapError({release}.render(context), (cause) => ({{ _tag: 'NoChart', cause }}))");
    let commit = scene.commit(&format!("[Manifest.make((context) => {wrapped})]"));
    let env = scene.apply("prod", json!({"interval": "1h"}));
    let (reason, message) = await_failure(&env, &commit);
    assert_eq!((&*reason, &*state(&env)), ("NoChart", "Reconciling=True/ProgressingWithRetry"), "{message}");
    assert_has(&message, "503");
}
