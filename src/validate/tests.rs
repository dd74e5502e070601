//! Tests of the options that only the controller sets, and of what differs between editions.

use serde_json::{Value as Json, json};

use super::{Crd, Destination, Options, Report, Severity, check};
use crate::base::edition::Edition;
use crate::manifest::{App, File, Rendered, Warning};
use crate::source::Inputs;

fn object(kind: &str, name: &str, rest: Json) -> Json {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    object.as_object_mut().unwrap().extend(rest.as_object().cloned().unwrap());
    object
}

fn validate(object: Json, options: &Options) -> Report {
    check(&render_of(object), options)
}

/// A render of one object of the app `web` in the namespace `shop`, or of that app's Application.
fn render_of(object: Json) -> Rendered {
    let path =
        format!("web/{}-{}.yaml", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
    let app = (object["kind"] != "Application").then_some(0);
    Rendered {
        files: vec![File { path, app, text: object.to_string(), object: object.into() }],
        apps: vec![App {
            name: "web".into(),
            folder: Some("web".into()),
            namespace: Some("shop".into()),
            application: Some((String::new(), "web".into())),
        }],
        applications_folder: None,
        declared_folder: None,
        modules: Vec::new(),
        edition: Default::default(),
        warnings: Default::default(),
        draws: Vec::new(),
        encrypted: Vec::new(),
        inputs: Inputs::default(),
        out_dir: "/out".into(),
    }
}

fn reason(report: &Report) -> Option<&str> {
    assert_eq!(report.valid, report.failure.is_none());
    report.failure.as_ref().map(|failure| failure.tag.as_str())
}

fn allowing(globs: &[&str]) -> Options {
    Options { allow_plaintext_secrets: Some(globs.iter().map(|glob| glob.to_string()).collect()), ..Options::default() }
}

fn pushing_to(url: &str, branch: &str, path: &str) -> Options {
    Options {
        destination: Some(Destination { url: url.into(), branch: branch.into(), path: path.into() }),
        ..Options::default()
    }
}

#[test]
fn a_plaintext_secret_is_refused_in_every_form() {
    let values = json!({"stringData": {"word": "sesame"}});
    let secret = object("Secret", "gate", values.clone());
    let applied = json!({"name": "gate", "annotations": {crate::manifest::object::LAST_APPLIED: "sesame"}});
    let disguises = [
        secret.clone(),
        object("Secret", "gate", json!({"data": {"word": "c2VzYW1l"}})),
        object("Secret", "gate", json!({"apiVersion": "/v1", "StringData": "sesame"})),
        object("Secret", "gate", json!({"metadata": applied})),
        object("SECRET", "gate", values.clone()),
        object("Bag", "bag", json!({"items": [{"items": [secret]}]})),
        object("SecretList", "named", json!({"items": [{"metadata": {"name": "gate"}, "data": {"word": "sesame"}}]})),
        object("SopsSecret", "gate", json!({"spec": {"secretTemplates": [values]}})),
    ];
    for disguise in disguises {
        let report = validate(disguise.clone(), &allowing(&["other/*", "shop/gat"]));
        assert_eq!(reason(&report), Some("PlaintextSecret"), "{disguise}");
        assert!(report.message().contains("shop/gate") && !json!(report).to_string().contains("sesame"), "{report:?}");
        assert_eq!(reason(&validate(disguise, &allowing(&["shop/ga*"]))), None);
    }
}

#[test]
fn what_holds_no_plaintext_passes_the_guard() {
    let harmless = [
        object("Secret", "token", json!({"type": "kubernetes.io/service-account-token", "data": {"ca": ""}})),
        object(
            "SecretList",
            "paths",
            json!({"apiVersion": "vault.example.com/v1", "items": [{"data": {"path": "a/b"}}]}),
        ),
        object("Secret", "pointer", json!({"apiVersion": "vault.example.com/v1", "data": {"path": "a/b"}})),
        object(
            "SopsSecret",
            "partly",
            json!({"spec": {"secretTemplates": [{"data": {"user": "app", "word": "ENC[x]"}}]}}),
        ),
    ];
    for object in harmless {
        assert_eq!(reason(&validate(object, &allowing(&[]))), None);
    }
}

#[test]
fn the_guard_goes_by_the_namespace_of_the_secret_and_cannot_be_silenced() {
    let metadata =
        json!({"name": "gate", "namespace": "bank", "annotations": {"konfig.dev/silence": "plaintext-secret"}});
    let secret = object("Secret", "gate", json!({"metadata": metadata, "data": {"k": "dg=="}}));
    assert_eq!(reason(&validate(secret.clone(), &allowing(&["shop/*"]))), Some("PlaintextSecret"));
    assert_eq!(reason(&validate(secret, &allowing(&["bank/gate"]))), None);
}

#[test]
fn a_setting_that_cannot_be_read_fails_and_is_named() {
    let message = |options: &Options| validate(object("ConfigMap", "c", json!({})), options).message();
    assert!(message(&allowing(&["shop/["])).starts_with("1 issue(s): guards.allowPlaintextSecrets: "));
    let silence = Options { silence: vec!["missing-secrt".into()], ..Options::default() };
    assert!(message(&silence).starts_with("1 issue(s): validation.silence: no check is named 'missing-secrt'"));
}

#[test]
fn output_from_which_argo_cd_would_lose_objects_is_an_error_once_it_is_to_be_pushed() {
    let skipped = object("ConfigMap", "c", json!({"data": {"k": "+argocd:skip-file-rendering"}}));
    let chart = object("ClusterRole", "myChart", json!({"apiVersion": "rbac.authorization.k8s.io/v1"}));
    let pushing = pushing_to("https://git.example.com/a.git", "main", "out");
    for (object, name) in [(skipped, "skipped-file"), (chart, "read-as-chart")] {
        assert_eq!(reason(&validate(object.clone(), &Options::default())), None);
        assert_eq!(reason(&validate(object.clone(), &pushing)), Some("StructuralValidationFailed"));
        assert_eq!(validate(object, &Options { silence: vec![name.into()], ..pushing.clone() }).issues, []);
    }
}

#[test]
fn an_application_is_compared_with_where_its_app_is_pushed() {
    let options = pushing_to("git@git.example.com:acme/infra.git", "rendered", "manifests/prod");
    let warnings = |url: &str, revision: &str, path: &str| {
        let source = json!({"repoURL": url, "targetRevision": revision, "path": path});
        let report = validate(object("Application", "web", json!({"spec": {"source": source}})), &options);
        assert!(report.valid && !report.message().contains("sesame"));
        report.with(Severity::Warning).map(|issue| issue.path.clone()).collect::<Vec<_>>()
    };
    assert_eq!(warnings("https://git.example.com/acme/infra", "refs/heads/rendered", "./manifests/prod/web/"), [""; 0]);
    assert_eq!(
        warnings("https://bot:sesame@git.example.com/acme/other", "HEAD", "manifests/prod"),
        ["spec.source.repoURL", "spec.source.targetRevision", "spec.source.path"]
    );
}

#[test]
fn an_installed_crd_is_sent_to_the_render_without_its_descriptions_and_used_there() {
    let schema = json!({"type": "object", "description": "prose", "properties": {"size": {"type": "integer"}}});
    let versions = json!([{"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}}]);
    let spec = json!({"group": "example.com", "names": {"kind": "Widget"}, "versions": versions});
    let crd = object("CustomResourceDefinition", "w", json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec}));
    let options = Options { schema: true, crds: Vec::from_iter(Crd::from_object(&crd.into())), ..Options::default() };
    let sent = rmp_serde::to_vec_named(&options).unwrap();
    assert!(!String::from_utf8_lossy(&sent).contains("prose"));
    let options = rmp_serde::from_slice(&sent).unwrap();
    let report = validate(object("Widget", "w", json!({"apiVersion": "example.com/v1", "size": "big"})), &options);
    assert_eq!(reason(&report), Some("SchemaValidationFailed"));
    let issue = "web/Widget-w.yaml size: expected an integer, found a string";
    assert_eq!(report.message(), format!("1 issue(s): {issue}; schemas: 1 checked, 0 not checked"));
}

#[test]
fn which_warnings_of_the_render_are_denied_depends_on_the_edition() {
    let denying = Options { deny_warnings: true, ..Options::default() };
    for (check_name, denied_in_1, denied_in_2) in [
        (Some("dropped"), true, true),
        (Some("empty-file"), false, true),
        (Some("unknown-option"), false, true),
        (Some("crds-left-out"), false, true),
        (Some("repeated-in-chart"), false, true),
        (Some("random-output"), false, true),
        (None, false, false),
    ] {
        for (edition, is_denied) in [(Edition::One, denied_in_1), (Edition::Two, denied_in_2)] {
            let named = check_name.map(|name| name.parse().unwrap());
            let warnings = [Warning { check: named, subject: "web".into(), message: "why".into() }].into();
            let rendered = Rendered { edition, warnings, ..render_of(object("ConfigMap", "c", json!({}))) };
            let severities =
                |options| check(&rendered, options).issues.iter().map(|it| it.severity).collect::<Vec<_>>();
            let denied = if is_denied { Severity::Error } else { Severity::Warning };
            assert_eq!(severities(&denying), [denied], "{check_name:?} in {edition:?}");
            assert_eq!(reason(&check(&rendered, &denying)), is_denied.then_some("WarningsDenied"));
            assert_eq!(check(&rendered, &Options::default()).with(Severity::Warning).count(), 1);
            if let Some(name) = check_name {
                let silenced = Options { silence: vec![format!("{name}:w*")], ..denying.clone() };
                assert_eq!(check(&rendered, &silenced).issues, []);
            }
        }
    }
}

/// These kinds are not served by default, or need a spec, so tests/konfig/names.rs cannot ask a server about them.
#[test]
fn a_name_must_have_the_form_of_its_kind_and_in_edition_2_fit_its_spec() {
    let bundle = "certificates.k8s.io/v1beta1 ClusterTrustBundle";
    let signed = || json!({"signerName": "example.com/ca"});
    let (error, warning) = (Some(Severity::Error), Some(Severity::Warning));
    for (kind, name, spec, in_1, in_2) in [
        (bundle, "example.com:ca:v1", signed(), None, None),
        (bundle, "roots", json!({}), None, None),
        (bundle, "example.com:ca:V1", signed(), error, error),
        (bundle, "roots", signed(), warning, error),
        (bundle, "example.com:ca:v1", json!({}), warning, error),
        ("coordination.k8s.io/v1beta1 LeaseCandidate", "Node_1", json!({}), None, None),
        ("coordination.k8s.io/v1beta1 LeaseCandidate", "node:1", json!({}), error, error),
        ("apiregistration.k8s.io/v1 APIService", "v1.", json!({"version": "v1"}), None, None),
        ("batch/v1 Job", &"a".repeat(64), json!({"manualSelector": true}), None, None),
        ("batch/v1 Job", &"a".repeat(64), json!({}), warning, error),
    ] {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        for (edition, expected) in [(Edition::One, in_1), (Edition::Two, in_2)] {
            let object = object(kind, name, json!({"apiVersion": api_version, "spec": spec}));
            let denying = Options { deny_warnings: true, ..Options::default() };
            let report = check(&Rendered { edition, ..render_of(object) }, &denying);
            assert_eq!(
                report.issues.iter().map(|it| it.severity).collect::<Vec<_>>(),
                Vec::from_iter(expected),
                "{name}"
            );
        }
    }
}
