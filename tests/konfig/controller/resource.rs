//! The CRD as the API server enforces it, and the controller's flags.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::project::{Project, Run, checkout};

/// What the API server answers to the least spec, with the JSON pointer `place` set to `value`.
fn submit(place: &str, value: Value) -> (u16, Value) {
    let cluster = Cluster::shared();
    cluster.controller_kubeconfig();
    let mut spec = json!({"source": {"url": "https://git.example.com/infra.git"}, "target": {"branch": "rendered"}});
    *place.split('/').fold(&mut spec, |object, key| &mut object[key]) = value;
    let object =
        json!({"apiVersion": "konfig.dev/v1alpha1", "kind": "KonfigEnv", "metadata": {"name": "prod"}, "spec": spec});
    cluster.request(Method::POST, "/apis/konfig.dev/v1alpha1/namespaces/default/konfigenvs?dryRun=All", Some(&object))
}

#[test]
fn the_crd_in_the_checkout_is_the_one_that_the_types_give() {
    let file = std::fs::read_to_string(checkout("crds/konfigenvs.konfig.dev.yaml")).unwrap();
    assert!(Project::empty().run(&["crd"]).succeeds().stdout == file, "crds/ is out of date: run scripts/generate");
}

#[test]
fn every_field_is_described_and_in_the_reference() {
    fn check(name: &str, schema: &Value, reference: &str) {
        assert!(schema["description"].is_string(), "{name} has no description");
        assert!(
            reference.contains(&format!("{name}`")) || reference.contains(&format!("{name}.")),
            "{name} is not in the docs"
        );
        let fields = schema["properties"].as_object().or(schema["items"]["properties"].as_object());
        let own = fields.into_iter().flatten().filter(|_| !["conditions", "columns"].contains(&name));
        own.for_each(|(name, field)| check(name, field, reference));
    }
    let crd: Value = serde_yaml::from_str(&Project::empty().run(&["crd"]).succeeds().stdout).unwrap();
    let reference = std::fs::read_to_string(checkout("docs/konfigenv.md")).unwrap();
    for part in ["spec", "status"] {
        check(part, &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part], &reference);
    }
}

#[test]
fn the_api_server_fills_in_the_defaults() {
    let (code, object) = submit("cluster", Value::Null);
    assert_eq!(code, 201, "{object}");
    let expected = json!({
        "source": {"url": "https://git.example.com/infra.git", "path": "."},
        "target": {"branch": "rendered"},
        "interval": "1m",
        "suspend": false,
        "mode": "Publish",
        "validation": {"level": "Structural", "ignoreMissingSchemas": false, "denyWarnings": false},
        "guards": {"maxDeletionPercent": 50, "holdRisks": false},
        "previews": {"envFrom": false},
    });
    assert_eq!(object["spec"], expected);
}

#[test]
fn the_api_server_refuses_a_spec_that_cannot_work() {
    for (place, value, complaint) in [
        ("source/url", Value::Null, "spec.source.url: Required"),
        ("target/branch", Value::Null, "spec.target.branch: Required"),
        ("target/branch", json!("two words"), "spec.target.branch"),
        ("source/ref", json!({"branch": "main", "tag": "v1"}), "only one of branch, tag and commit"),
        ("source/ref/commit", json!("abc1234"), "spec.source.ref.commit"),
        ("source/path", json!("a/../.."), "with no `..`"),
        ("target/path", json!("/etc"), "relative to the repository root"),
        ("source/secretRef/name", json!("../other"), "spec.source.secretRef.name"),
        ("interval", json!("999ms"), "at least 1s"),
        ("interval", json!("soon"), "spec.interval"),
        ("interval", json!("99999999999999h"), "spec.interval"),
        ("envFrom", json!([{}]), "exactly one of secretRef and configMapRef"),
        ("mode", json!("Apply"), "spec.mode"),
        ("validation/level", json!("strict"), "spec.validation.level"),
        ("guards/maxDeletionPercent", json!(101), "spec.guards.maxDeletionPercent"),
        ("target/commit/authorName", json!("A\nKonfig-Env: x"), "spec.target.commit.authorName"),
    ] {
        let (code, answer) = submit(place, value);
        assert!(code == 422 && answer["message"].as_str().unwrap().contains(complaint), "{place}: {answer}");
    }
    for (place, value) in
        [("interval", "1h30m"), ("interval", "1.5s"), ("target/path", "a..b/c"), ("source/path", "./x/")]
    {
        assert_eq!(submit(place, json!(value)).0, 201, "{place}: {value}");
    }
}

#[test]
fn every_flag_has_its_variable_and_is_in_the_reference() {
    let help = Project::empty().run(&["controller", "--help"]).succeeds().stdout;
    let reference = std::fs::read_to_string(checkout("docs/konfigenv.md")).unwrap();
    let flags: Vec<_> = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next()).collect();
    assert!(flags.len() >= 12, "{help}");
    for flag in flags {
        assert!(help.contains(&format!("KONFIG_{}=", flag.to_uppercase().replace('-', "_"))), "{flag}");
        assert!(reference.contains(&format!("`--{flag}")), "--{flag} is not in the docs");
    }
}

#[test]
fn a_setting_that_makes_no_sense_is_refused_by_name() {
    let project = Project::empty();
    let run = |name: &str, value: &str| {
        let mut command = project.command(&["controller", "--listen", "127.0.0.1:0"]);
        command
            .env("KUBECONFIG", Cluster::shared().controller_kubeconfig())
            .env("KONFIG_CACHE_DIR", project.path("cache"));
        Run::of(command.env(name, value)).fails()
    };
    run("KONFIG_RENDER_MEMORY", "512MB").prints("--render-memory");
    run("KONFIG_RENDER_TIMEOUT", "60").prints("--render-timeout");
    run("KONFIG_CONCURRENCY", "0").prints("--concurrency");
    run("KONFIG_SELECTOR", "team in (").prints("--selector");
    run("KONFIG_CACHE_DIR", "/dev/null/cache").prints("cannot use /dev/null/cache");
}
