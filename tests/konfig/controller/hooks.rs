//! Files whose names are not simply those of their objects.

use serde_json::json;

use super::Scene;

#[test]
fn hooks_and_long_names_are_published_and_editing_hooks_deletes_nothing() {
    let manifests = |release: u8| {
        format!(
            "[map('x'.repeat(253)), Array.from({{ length: 12 }}, (_, step) => ({{
               apiVersion: 'v1', kind: 'ConfigMap', data: {{ step: `${{step >> 1}}`, release: '{release}' }},
               metadata: {{ generateName: 'migrate-', annotations: {{ 'argocd.argoproj.io/hook': 'PreSync' }} }}
             }}))]"
        )
    };
    let scene = Scene::start();
    let env = scene.publish(&manifests(1), json!({"validation": {"level": "Schema", "denyWarnings": true}}));
    assert_eq!(env.status()["files"], 13);
    // Each hook gets another file name, which would pass the limit on deletions if it counted as one.
    assert_eq!(env.await_ready(&scene.commit(&manifests(2)))["files"], 13);
}
