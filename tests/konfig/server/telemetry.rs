//! Metrics, logs and traces.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use super::*;
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::{Project, Run};

#[test]
fn an_env_has_one_series_which_goes_with_it_and_a_repository_adds_no_labels() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    let ready = format!(r#"konfig_env_ready{{env_namespace="{}",name="prod"}}"#, controller.namespace);
    for series in [
        ready.as_str(),
        r#"konfig_envs{state="ready"}"#,
        r#"konfig_pushes_total{result="pushed"}"#,
        r#"konfig_stage_duration_seconds_count{stage="render"}"#,
        "konfig_leader",
    ] {
        assert_eq!(controller.metric(series), 1.0, "{series}");
    }

    published.change("throw Object.assign(new Error('no'), { _tag: 'MadeUpTag' })");
    await_state(&controller, "stalled");
    assert_eq!(controller.metric(&ready), 0.0);
    assert!(controller.metric(r#"konfig_stage_failures_total{stage="render"}"#) >= 1.0);
    until("the reconcile to be counted", || controller.metric(r#"konfig_reconciles_total{result="failed"}"#) > 0.0);
    get(&controller, "/made-up-path", "").problem(404);
    let scrape = get(&controller, "/metrics", "").ok();
    assert!(!scrape.contains("MadeUpTag") && !scrape.contains("made-up-path"), "{scrape}");
    assert_eq!(scrape.matches("\"prod\"").count(), 1);

    published.env.delete();
    until("the series to go", || !get(&controller, "/metrics", "").ok().contains("\"prod\""));
}

/// The length-delimited fields with this number in a protobuf message.
fn fields(mut message: &[u8], number: u64) -> Vec<&[u8]> {
    fn varint(bytes: &mut &[u8]) -> u64 {
        let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
        bytes.split_off(..length).unwrap().iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
    }
    let mut found = Vec::new();
    while !message.is_empty() {
        let key = varint(&mut message);
        let length = match key & 7 {
            0 => message.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1,
            1 => 8,
            2 => varint(&mut message) as usize,
            _ => 4,
        };
        let value = message.split_off(..length).unwrap();
        found.extend((key == number << 3 | 2).then_some(value));
    }
    found
}

/// The trace id and name of each span in an OTLP export request.
fn spans(request: &[u8]) -> Vec<(String, String)> {
    let scopes = fields(request, 1).into_iter().flat_map(|resource| fields(resource, 2));
    let describe = |span| (hex::encode(fields(span, 1)[0]), String::from_utf8_lossy(fields(span, 5)[0]).into_owned());
    scopes.flat_map(|scope| fields(scope, 2)).map(describe).collect()
}

#[test]
fn a_reconcile_is_one_trace_with_a_span_per_stage_whose_id_is_in_the_logs() {
    let received = Arc::new(Mutex::new(Vec::new()));
    let bodies = received.clone();
    let collector = HttpServer::start(false, move |request| {
        if request.target == "/v1/traces" && request.header("x-tenant") == Some("shop") {
            bodies.lock().unwrap().extend(request.body);
        }
        Response::status(200)
    });
    let controller = Controller::setup()
        .variable("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url())
        .variable("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=shop")
        .variable("OTEL_SERVICE_NAME", "renderer")
        // So only the flush at shutdown can deliver them.
        .variable("OTEL_BSP_SCHEDULE_DELAY", "3600000")
        .start();
    let published = Published::by(&controller);
    controller.secret("variables", &[("PASSWORD", "correct-horse")]);
    published.env.patch(json!({"spec": {"envFrom": [{"secretRef": {"name": "variables"}}]}}));
    published.change("throw new Error(`it is ${process.env.PASSWORD}`)");
    published.env.await_reason("EnvLoadError");
    controller.signal(Signal::TERM);
    until("the traces to arrive", || !received.lock().unwrap().is_empty());

    let (bytes, log) = (received.lock().unwrap().clone(), controller.log());
    let spans = spans(&bytes);
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let root = &lines.iter().find(|line| line["reason"] == "Published").expect(&log)["spans"][0];
    assert_eq!(root["env"], format!("{}/prod", controller.namespace));
    let in_trace = spans.iter().filter(|(trace, _)| root["trace_id"] == *trace).map(|(_, name)| name.as_str());
    assert_eq!(
        in_trace.collect::<BTreeSet<_>>(),
        ["reconcile", "fetch", "render", "validate", "diff", "publish"].into()
    );
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains("renderer") && text.contains("it is "));
    assert!(!text.contains("correct-horse") && !log.contains("correct-horse"));
}

#[test]
fn a_collector_that_refuses_traces_is_logged_and_stops_nothing() {
    let collector = HttpServer::start(false, |_| Response::status(400));
    let controller = Controller::setup().variable("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url());
    let controller = controller.variable("OTEL_BSP_SCHEDULE_DELAY", "50").start();
    let published = Published::by(&controller);
    until("the warning", || controller.log().contains("collector is not taking traces"));
    published.env.await_ready(&published.change(&settings("'green'")));
}

#[test]
fn a_setting_that_cannot_be_honoured_stops_the_controller_by_name() {
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("RUST_LOG", "konfig=loud"),
    ] {
        let folder = Project::empty();
        let mut controller = folder.command(&["controller", "--listen=127.0.0.1:0", "--cache-dir=cache"]);
        controller.env_clear().env("KUBECONFIG", "missing").env("OTEL_TRACES_EXPORTER", "otlp").env(name, value);
        Run::of(&mut controller).fails().prints(name);
    }
}
