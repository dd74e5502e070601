//! What is refused or held before anything is pushed.

use serde_json::json;

use super::{Scene, assert_has, await_failure};
use crate::support::env::condition;

const APPROVE: &str = "konfig.dev/approve-deletions";

#[test]
fn a_plaintext_secret_is_refused_until_it_is_allowed_by_name() {
    let scene = Scene::start();
    let native = |name| {
        format!(
            "secret('{name}', NativeSecret.backend({{ silenceWarning: true }}), SecretSource.literal({{ data: {{ key: 'hunter2' }} }}))"
        )
    };
    let commit = scene.commit(&format!("[{}, {}]", native("grafana-admin"), native("database")));
    let env = scene.apply("prod", json!({"guards": {"allowPlaintextSecrets": ["shop/grafana-*"]}}));
    let (reason, message) = await_failure(&env, &commit);
    assert_eq!((&*reason, scene.tip()), ("PlaintextSecret", None));
    assert_has(&message, "shop/database");
    assert!(!message.contains("hunter2") && !message.contains("shop/grafana-admin"), "{message}");
    assert_eq!(condition(&env.status(), "Validated")["reason"], "PlaintextSecret");

    env.patch(json!({"spec": {"guards": {"allowPlaintextSecrets": ["shop/grafana-*", "*/database"]}}}));
    assert_eq!(env.await_ready(&commit)["files"], 2);
}

#[test]
fn a_mass_deletion_is_held_until_it_is_approved_for_those_inputs() {
    let scene = Scene::start();
    let env = scene.publish("maps(40)", json!({}));
    let (first, tip) = (scene.repo.tip("main").unwrap(), scene.tip());

    let held = scene.commit("maps(19)");
    let (reason, message) = await_failure(&env, &held);
    assert_eq!(reason, "DeletionHeld");
    assert_has(&message, "21 of 40");
    assert_has(&message, &format!("{APPROVE}={held}"));
    assert_eq!(env.status()["diff"]["removed"], 21);
    assert_has(&scene.controller.get(&env.route("diff?format=summary")).1, "ConfigMap-m39.yaml");

    for wrong in [&first, "yes", &"0".repeat(40)] {
        env.annotate(APPROVE, wrong);
        assert_eq!(condition(&env.reconcile(), "Ready")["reason"], "DeletionHeld", "{wrong}");
    }
    let renders = scene.controller.renders();
    scene.await_poll();
    assert_eq!((scene.tip(), scene.controller.renders()), (tip, renders));

    let later = scene.repo.commit("main", &[("README.md", "no input")]);
    await_failure(&env, &later);
    env.annotate(APPROVE, &held);
    assert_eq!(env.await_ready(&later)["files"], 19);

    // The approval is still there, and covers no other inputs.
    let next = scene.commit("maps(1)");
    assert_eq!(await_failure(&env, &next).0, "DeletionHeld");
    env.annotate(APPROVE, &next[..7]);
    assert_eq!(env.await_ready(&next)["files"], 1);
}

#[test]
fn the_hold_begins_at_ten_deletions_and_above_the_percentage() {
    let scene = Scene::start();
    let env = scene.publish("maps(40)", json!({}));
    env.await_ready(&scene.commit("maps(20)"));
    env.patch(json!({"spec": {"guards": {"maxDeletionPercent": 0}}}));
    env.await_ready(&scene.commit("maps(11)"));
    let emptied = scene.commit("[]");
    assert_eq!(await_failure(&env, &emptied).0, "DeletionHeld");

    env.patch(json!({"spec": {"guards": {"maxDeletionPercent": 100}}}));
    env.await_ready(&emptied);
    assert!(scene.repo.files("rendered", "out/prod").keys().eq([".konfig-env", "main/.gitkeep"]));
}

#[test]
fn output_that_argo_cd_would_misread_is_not_published() {
    let scene = Scene::start();
    let commit = scene.commit("[map('notes', { text: '# +argocd:skip-file-rendering' })]");
    let (_, message) = await_failure(&scene.apply("prod", json!({})), &commit);
    assert_has(&message, "+argocd:skip-file-rendering");
    assert_eq!(scene.tip(), None);
}
