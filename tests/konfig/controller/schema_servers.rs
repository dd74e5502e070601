//! Level `Strict`, while the server of kubeconform's schemas is out of order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{Scene, assert_has, await_failure};
use crate::support::controller::Controller;
use crate::support::env::condition;
use crate::support::http_server::{HttpServer, Response};

/// The env has so many objects that waiting for the schema of each in turn would pass the time limit.
fn an_outage_is_retried(outage: fn() -> Response, timeout: &str, words: &str) {
    let is_down = Arc::new(AtomicBool::new(true));
    let flag = is_down.clone();
    let server = HttpServer::start(false, move |request| match &*request.target {
        _ if flag.load(Ordering::SeqCst) => outage(),
        "/v1.33.0-standalone-strict/configmap-v1.json" => {
            let schema = json!({"properties": {"data": {"additionalProperties": {"type": "string"}}}});
            Response::new(200, "Content-Type: application/json", schema.to_string())
        }
        _ => Response::status(404),
    });
    let scene = Scene::with(Controller::setup().args(&["--schema-location", &server.url(), timeout]));
    let commit = scene.commit("maps(200)");
    let env = scene.apply("prod", json!({"k8sVersion": "1.33", "validation": {"level": "Strict"}}));
    let status = env.await_status("the outage", |status| condition(status, "Validated")["status"] == "False");
    let validated = condition(&status, "Validated");
    assert_eq!(validated["reason"], "KubeconformReportError");
    assert_has(validated["message"].as_str().unwrap(), "a schema server is unavailable");
    assert_has(validated["message"].as_str().unwrap(), words);
    assert!(condition(&status, "Stalled").is_null(), "{status:#}");
    assert_eq!(scene.tip(), None);

    is_down.store(false, Ordering::SeqCst);
    env.await_ready(&commit);
    let unknown = "[object({ apiVersion: 'example.com/v1', kind: 'Kettle', metadata: { name: 'k' } })]";
    assert_eq!(await_failure(&env, &scene.commit(unknown)).0, "KubeconformReportError");
    assert_eq!(condition(&env.status(), "Stalled")["status"], "True");
}

#[test]
fn a_server_that_limits_its_rate_is_tried_again() {
    an_outage_is_retried(|| Response::status(429), "--render-timeout=60s", "failed downloading schema");
}

#[test]
fn a_server_that_never_answers_is_tried_again() {
    an_outage_is_retried(|| Response::Silence(Box::new(|| {})), "--render-timeout=8s", "still waiting");
}
