//! `Kustomize.build` in the controller.

use serde_json::json;

use super::{Scene, assert_has, await_failure};
use crate::support::project::env_of;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rates}\ndata: {vat: '25'}\n";
const OVERLAY: &str = "overlays/prod/kustomization.yaml";

fn commit_overlay(scene: &Scene) -> String {
    let manifests = "[Manifest.mapObjects(Kustomize.build({ path: 'overlays/prod' }), \
                     (map) => ({ ...map, immutable: true }))]";
    let env = format!("import {{ Kustomize }} from '@konfig.ts/core'\n{}", env_of(manifests));
    scene.repo.symlink("main", "current", "base");
    scene.repo.commit(
        "main",
        &[
            ("env/prod.ts", &env),
            (OVERLAY, "namespace: shop\nresources: [../../current]"),
            ("base/kustomization.yaml", "resources: [map.yaml]"),
            ("base/map.yaml", MAP),
        ],
    )
}

#[test]
fn an_edit_to_a_base_is_published_and_an_unrelated_file_is_not_even_rendered() {
    let scene = Scene::start();
    let commit = commit_overlay(&scene);
    let env = scene.apply("prod", json!({}));
    env.await_ready(&commit);
    assert_has(&scene.published("ConfigMap-rates.yaml"), "  namespace: shop\ndata:\n  vat: \"25\"\nimmutable: true\n");
    assert_has(&scene.repo.read("rendered", "out/prod/.konfig-env"), "kustomize");

    let (renders, tip) = (scene.controller.renders(), scene.tip());
    env.await_ready(&scene.repo.commit("main", &[("base/unused.yaml", MAP), ("overlays/prod/README.md", "notes")]));
    assert_eq!((scene.controller.renders(), scene.tip()), (renders, tip));

    env.await_ready(&scene.repo.commit("main", &[("base/map.yaml", &MAP.replace("25", "12"))]));
    assert_has(&scene.published("ConfigMap-rates.yaml"), "vat: \"12\"");
}

#[test]
fn a_bad_kustomization_publishes_nothing_and_says_why() {
    let scene = Scene::start();
    let commit = commit_overlay(&scene);
    let env = scene.apply("prod", json!({}));
    env.await_ready(&commit);
    let tip = scene.tip();
    scene.repo.symlink("main", "escape", "../outside");
    for (kustomization, cause) in [
        ("resources: [../../gone]", "cannot read gone: it does not exist"),
        ("resources: [../../../repo/base]", "it leads outside the repository"),
        ("resources: [../../escape]", "cannot read escape"),
        (&format!("resources: ['{}//base']", scene.repo.url()), "does not support remote bases"),
        ("resources: [../../base, ../../current]", "already registered id"),
    ] {
        let (reason, message) = await_failure(&env, &scene.repo.commit("main", &[(OVERLAY, kustomization)]));
        assert_eq!(reason, "KustomizeRenderError");
        assert_has(&message, cause);
        assert_has(&message, "env/prod.ts:4:");
        assert!(!message.contains("excerpt"), "{message}");
    }
    let secret = "secretGenerator: [{name: mail, literals: [password=open-sesame]}]\nresources: [../../base]";
    assert_eq!(await_failure(&env, &scene.repo.commit("main", &[(OVERLAY, secret)])).0, "PlaintextSecret");
    assert_eq!(scene.tip(), tip);
}
