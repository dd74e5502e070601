//! Today's controller, started on what a release stored.

use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Scene, assert_has};
use crate::support::controller::Env;
use crate::support::project::{Project, checkout};
use crate::support::sops::{age_key, decrypt};

const MARKER: &str = "out/prod/.konfig-env";

/// How the source stands when the new controller starts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    AsPublished,
    /// A commit has changed a comment, and so left the marker behind.
    Commented,
    Edited,
    /// It has been edited, and the commit that the marker names is gone.
    Rewritten,
}

/// Puts the stored files in place. Only the ids that tie them to one cluster and one repository are replaced.
fn install<'a>(scene: &Scene<'a>, stored: &Project, source: Source) -> Env<'a> {
    let Scene { controller, repo, .. } = scene;
    let commit = repo.commit_tree("main", &stored.tree("source"));
    let mut marker: Value = serde_json::from_str(&stored.read(&format!("rendered/{MARKER}"))).unwrap();
    marker["owner"]["clusterId"] = controller.cluster.get("/api/v1/namespaces/kube-system")["metadata"]["uid"].take();
    marker["owner"]["namespace"] = json!(controller.namespace);
    if source != Source::Rewritten {
        marker["sourceCommit"] = json!(commit);
    }
    let mut rendered = stored.tree("rendered");
    rendered.insert(MARKER.to_owned(), marker.to_string().into());
    let rendered = repo.commit_tree("rendered", &rendered);

    // The source names a fixed port for its chart. With the archive in the cache, nothing connects to it.
    let charts = controller.cache_dir().join("charts").join(&controller.namespace);
    fs::create_dir_all(&charts).unwrap();
    fs::copy(stored.path("charts/sample-1.0.0.tgz"), charts.join("sample-1.0.0-0d955b2c022e.tgz")).unwrap();

    let mut object: Value = serde_json::from_str(&stored.read("konfigenv.json")).unwrap();
    object["spec"]["source"]["url"] = json!(repo.url());
    let env = controller.apply("prod", object["spec"].take());
    let status = &mut object["status"];
    (status["sourceCommit"], status["renderedCommit"]) = (marker["sourceCommit"].clone(), json!(rendered));
    let mut whole = env.object();
    whole["status"] = status.take();
    assert_eq!(controller.cluster.request(Method::PUT, &format!("{}/status", env.path()), Some(&whole)).0, 200);
    env
}

#[test]
fn the_upgrade_from_991c11b_changes_no_manifest_and_the_next_edit_only_its_own() {
    let stored = Project::copy_of(&checkout("tests/released/991c11b"));
    let text = stored.read("source/env/prod.ts");
    for source in [Source::AsPublished, Source::Commented, Source::Edited, Source::Rewritten] {
        let mut scene = Scene::start();
        let edit = |scene: &Scene, text: &str| scene.repo.commit("main", &[("env/prod.ts", text)]);
        let (env, released) = scene.restart_afresh(|scene| {
            let env = install(scene, &stored, source);
            match source {
                Source::AsPublished => String::new(),
                Source::Commented => edit(scene, &format!("// a comment\n{text}")),
                Source::Edited | Source::Rewritten => edit(scene, &text.replace("first", "second")),
            };
            (env, scene.tip().unwrap())
        });
        env.reconcile();
        env.await_ready(&scene.repo.tip("main").unwrap());
        if source == Source::AsPublished {
            let digest =
                |commit| serde_json::from_str::<Value>(&scene.repo.read(commit, MARKER)).unwrap()["inputDigest"].take();
            assert_eq!(digest("rendered"), digest(&released));
            assert_has(&scene.repo.read("rendered", MARKER), "/stringData/password");
        }
        let is_edited = matches!(source, Source::Edited | Source::Rewritten);
        assert_eq!(
            scene.changed(&released, "rendered"),
            Vec::from_iter(is_edited.then_some("ConfigMap-web.yaml")),
            "{source:?}"
        );

        env.await_ready(&edit(&scene, &text.replace("first", "third")));
        assert_eq!(scene.changed(&released, "rendered"), ["ConfigMap-web.yaml"], "{source:?}");
        assert_has(&scene.repo.read("rendered", "out/prod/web/ConfigMap-web.yaml"), "third");
        assert_eq!(scene.repo.read("rendered", "out/prod/idle/.gitkeep"), "");
    }
}

#[test]
fn ciphertext_under_a_marker_without_records_stays_unless_its_plaintext_has_changed() {
    let (mut scene, (key, recipient)) = (Scene::start(), age_key());
    let manifests = |value: &str| {
        let secret = |name: &str, value: &str| {
            let backend = format!("Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }})");
            format!("secret('{name}', {backend}, SecretSource.literal({{ data: {{ key: '{value}' }} }}))")
        };
        format!("[{}, {}]", secret("still", "unchanged"), secret("moving", value))
    };
    let env = scene.publish(&manifests("first"), json!({}));
    let (released, edit) = scene.restart_afresh(|scene| {
        // This leaves the marker as 991c11b wrote it.
        let mut marker: Value = serde_json::from_str(&scene.repo.read("rendered", MARKER)).unwrap();
        marker.as_object_mut().unwrap().retain(|name, _| !["renderer", "draws"].contains(&name.as_str()));
        (scene.repo.commit("rendered", &[(MARKER, &marker.to_string())]), scene.commit(&manifests("second")))
    });
    env.await_ready(&edit);
    assert_eq!(scene.changed(&released, "rendered"), ["SopsSecret-moving.yaml"]);
    assert_has(&decrypt(&scene.published("SopsSecret-moving.yaml"), &key), "second");
    assert_has(&decrypt(&scene.published("SopsSecret-still.yaml"), &key), "unchanged");
}
