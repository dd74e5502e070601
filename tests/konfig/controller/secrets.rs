//! `envFrom`, and where secret values may and may not end up.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Scene, assert_has, await_failure};
use crate::support::charts::{Chart, counting_helm};
use crate::support::controller::Controller;
use crate::support::env::condition;
use crate::support::project::{Project, Run, checkout, read_tree};
use crate::support::sops::{age_key, decrypt};
use crate::support::tools;
use crate::support::wait::until;

const VALUE: &str = "correct-horse-battery";

fn sops_secret(name: &str, recipient: &str, source: &str) -> String {
    format!("secret('{name}', Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }}), {source})")
}

#[test]
fn env_from_gives_the_variables_and_a_change_to_them_is_published_at_once() {
    let scene = Scene::start();
    let commit =
        scene.commit("[map('seen', { all: Object.entries(process.env).map((it) => it.join('=')).join(' ') })]");
    scene.controller.config_map("plain", &[("A", "1"), ("B", "2")]);
    let sources = json!([
        {"configMapRef": {"name": "plain"}},
        {"secretRef": {"name": "private"}},
        {"configMapRef": {"name": "extra", "optional": true}, "prefix": "X_"},
    ]);
    let env = scene.apply("prod", json!({"envFrom": sources, "interval": "1h"}));
    assert_has(&env.await_reason("SecretNotFound"), "/private does not exist");

    let await_seen =
        |all: &str| until(all, || scene.published("ConfigMap-seen.yaml").contains(&format!("all: {all}\n")));
    scene.controller.secret("private", &[("B", "3")]);
    env.await_ready(&commit);
    await_seen("A=1 B=3");
    scene.controller.secret("private", &[("C", "4")]);
    await_seen("A=1 B=2 C=4");
    scene.controller.config_map("extra", &[("D", "5")]);
    await_seen("A=1 B=2 C=4 X_D=5");
    scene.controller.cluster.delete(&format!("/api/v1/namespaces/{}/configmaps/plain", env.namespace));
    env.await_reason("ConfigMapNotFound");
}

#[test]
fn a_secret_value_shows_nowhere_whatever_the_code_does_with_it() {
    let scene = Scene::with(Controller::setup().variable("RUST_LOG", "konfig=trace"));
    scene.controller.secret("private", &[("KEY", VALUE)]);
    let spec = json!({"envFrom": [{"secretRef": {"name": "private"}}], "guards": {"allowPlaintextSecrets": ["*/*"]}});
    let env = scene.publish(
        "[secret('s', NativeSecret.backend(), SecretSource.fromConfig({ keys: ['key'], envName: () => 'KEY' }))]",
        spec,
    );
    let mut seen = String::new();
    let mut look = || {
        let status = env.status();
        // The server's copy of the env comes from a watch, so it may still describe the commit before.
        until("the server to see the commit", || {
            scene.controller.get("/api/v1/konfigenvs").1.contains(status["attemptedCommit"].as_str().unwrap())
        });
        let has_rendered = condition(&status, "Rendered")["status"] == "True";
        for route in ["diff", "diff?format=detail", "diff?format=markdown", "validation", "graph"] {
            let (code, body) = scene.controller.get(&env.route(route));
            // Only a report, or the error of the render, could hold the value. Any other answer proves nothing.
            assert!(code == 200 || (code == 422 && !has_rendered), "{route} gave {code}: {body}");
            seen.push_str(&body);
        }
        seen.push_str(&status.to_string());
    };
    look();
    for failing in [
        "{ console.log(process.env.KEY); throw new Error(`${process.env.KEY} ${Buffer.from(process.env.KEY).toString('base64')}`) }",
        "[Manifest.make(() => Effect.fail({ _tag: process.env.KEY }))]",
        "[map(`${process.env.KEY}!`)]",
    ] {
        assert_has(&await_failure(&env, &scene.commit(failing)).1, "redacted");
        look();
    }
    env.await_ready(
        &scene.commit("Array.from({ length: 12 }, (_, n) => map(`${process.env.KEY}-${n}`, { v: process.env.KEY }))"),
    );
    look();
    assert_eq!(await_failure(&env, &scene.commit("[]")).0, "DeletionHeld");
    look();
    env.await_event("DeletionHeld");

    let messages = scene.repo.log("rendered").into_iter().map(|commit| commit.message);
    seen.extend(messages.chain([
        json!(env.events()).to_string(),
        scene.controller.log(),
        scene.controller.get("/metrics").1,
    ]));
    for form in [VALUE, &VALUE.replace('-', ""), &BASE64_STANDARD.encode(VALUE)] {
        assert!(!seen.contains(form), "{form} shows in:\n{seen}");
    }
}

#[test]
fn a_change_to_one_app_keeps_all_other_ciphertext_and_random_chart_values() {
    let (bin, (key, recipient)) = (Project::empty(), age_key());
    let scene = Scene::with(Controller::setup().variable("PATH", &counting_helm(bin.root())));
    let chart = Chart::with_template(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  v: x{{ randAlphaNum 20 }}\n",
    );
    let certificate =
        std::fs::read_to_string(checkout("tests/conformance/cases/secret-sealed/project/controller.crt")).unwrap();
    scene.repo.commit("main", &[("sealing.crt", &certificate)]);
    scene.controller.secret("private", &[("KEY", VALUE)]);
    let from_variable = "SecretSource.fromConfig({ keys: ['key'], envName: () => 'KEY' })";
    let manifests = |version: u8| {
        let release = |name, version| {
            format!("Helm.release({{ {}, releaseName: '{name}', values: {{ version: {version} }} }})", chart.pin())
        };
        let sealed = format!("secret('sealed', SealedSecrets.backend({{ certPath: 'sealing.crt' }}), {from_variable})");
        let all = [
            sops_secret("encrypted", &recipient, from_variable),
            sealed,
            release("still", 0),
            release("moving", version),
        ];
        format!("[{}]", all.join(","))
    };
    let env = scene.publish(&manifests(1), json!({"envFrom": [{"secretRef": {"name": "private"}}]}));
    let changed = || scene.repo.git(&["diff", "--name-only", "--relative=out/prod/main", "rendered~", "rendered"]);
    assert_has(&decrypt(&scene.published("SopsSecret-encrypted.yaml"), &key), VALUE);

    bin.write("calls", "");
    env.await_ready(&scene.commit(&manifests(2)));
    assert_eq!(changed(), "ConfigMap-moving.yaml");
    // The second run shows which fields are random.
    assert!(bin.read("calls").lines().map(|call| &call[..15]).eq(["template moving"; 2]), "{}", bin.read("calls"));
    let (_, preview) = scene.controller.get(&env.route("diff?ref=main"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&preview).unwrap()["objects"], json!([]), "{preview}");

    let tip = scene.tip();
    scene.controller.secret("private", &[("KEY", "a-rotated-value")]);
    until("the rotation", || scene.tip() != tip);
    assert_eq!(changed(), "SealedSecret-sealed.yaml\nSopsSecret-encrypted.yaml");
    assert_has(&decrypt(&scene.published("SopsSecret-encrypted.yaml"), &key), "a-rotated-value");

    // What is kept for this is one entry for each use, unreadable, and goes with the env.
    let kept = || read_tree(&scene.controller.cache_dir().join("work"));
    until("only the tool cache to be left", || kept().len() == 4);
    assert!(kept().values().all(|bytes| !String::from_utf8_lossy(bytes).contains("apiVersion")));
    env.delete();
    until("the tool cache to go", || kept().is_empty());
}

#[test]
fn sops_gets_its_key_from_env_from_and_never_from_the_controller() {
    let (key, recipient) = age_key();
    let scene = Scene::with(Controller::setup().variable("SOPS_AGE_KEY", &key));
    let folder = Project::empty();
    let plain = folder.write("values.yaml", format!("key: {VALUE}\n")).path("values.yaml");
    let encrypted =
        Run::of(tools::command("sops").args(["--encrypt", "--age", &recipient]).arg(plain)).succeeds().stdout;
    scene.repo.commit("main", &[("values.yaml", &encrypted)]);
    let source = "Sops.source({ file: 'values.yaml', keys: ['key'] })";
    let commit = scene.commit(&format!("[{}]", sops_secret("s", &recipient, source)));
    let env = scene.apply("prod", json!({}));
    assert_has(&await_failure(&env, &commit).1, "sops --decrypt");

    scene.controller.secret("keys", &[("SOPS_AGE_KEY", &key)]);
    env.patch(json!({"spec": {"envFrom": [{"secretRef": {"name": "keys"}}]}}));
    env.await_ready(&commit);
    assert_has(&decrypt(&scene.published("SopsSecret-s.yaml"), &key), VALUE);
}
