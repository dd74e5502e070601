//! Output that someone else has changed, or taken off the branch.

use reqwest::Method;
use serde_json::{Value, json};

use super::risks::{APPROVE, approve, await_hold, hold_risks, named, warnings};
use super::{Scene, assert_has, await_failure};
use crate::support::controller::Env;
use crate::support::env::condition;
use crate::support::sops::age_key;
use crate::support::wait::until;

/// The status once the condition Drifted has this reason.
#[track_caller]
fn await_drift(env: &Env, reason: &str) -> Value {
    env.await_status(reason, |status| condition(status, "Drifted")["reason"] == reason)
}

fn ready_message(status: &Value) -> &str {
    condition(status, "Ready")["message"].as_str().unwrap()
}

/// Stops the controller, and leaves no copy of the branch `rendered` on the server or in the cache.
fn lose_the_branch(scene: &mut Scene) {
    scene.controller.stop();
    scene.repo.git(&["branch", "-D", "rendered"]);
    scene.repo.git(&["gc", "--quiet", "--prune=now"]);
    std::fs::remove_dir_all(scene.controller.cache_dir()).unwrap();
}

/// Makes the status what the first release would have written: it had two fields less, and `files` counted the last
/// valid render.
fn downgrade_status(scene: &Scene, env: &Env, files: usize) {
    let status = json!({"status": {"lastPublished": null, "approval": null, "files": files}});
    scene.controller.cluster.patch(&format!("{}/status", env.path()), &status);
}

/// Gives manifests with this many ConfigMaps and a sops secret, for which a marker needs records.
fn maps_and_ciphertext() -> impl Fn(usize) -> String {
    let backend = format!("Sops.backend({{ recipients: {{ age: ['{}'] }} }})", age_key().1);
    move |count| format!("[...maps({count}), secret('s', {backend}, SecretSource.literal({{ data: {{ key: 'v' }} }}))]")
}

/// Commits the marker as the first release wrote it, so that the upgrade needs a commit of its own.
fn downgrade_marker(scene: &Scene) -> String {
    let path = "out/prod/.konfig-env";
    let mut marker: Value = serde_json::from_str(&scene.repo.read("rendered", path)).unwrap();
    marker.as_object_mut().unwrap().retain(|name, _| !["renderer", "draws"].contains(&name.as_str()));
    scene.repo.commit("rendered", &[(path, &marker.to_string())])
}

/// Adds a commit with the tree of the tip's parent, as `git revert` does.
fn revert_tip(scene: &Scene) {
    let revert = scene.repo.git(&["commit-tree", "rendered^^{tree}", "-p", "rendered", "-m", "Revert"]);
    scene.repo.git(&["update-ref", "refs/heads/rendered", &revert]);
}

#[test]
fn a_held_deletion_stays_held_whatever_happens_to_the_branch() {
    let scene = Scene::start();
    let env = scene.publish("maps(3)", json!({}));
    let earlier = env.status();
    let published = env.await_ready(&scene.commit("maps(130)"));
    let (tip, held) = (scene.tip().unwrap(), scene.commit("maps(1)"));
    await_hold(&env, &held);

    let restore = || drop(scene.repo.git(&["branch", "--force", "rendered", &tip]));
    let losses: [(&dyn Fn(), &Value); 4] = [
        (&|| drop(scene.repo.git(&["branch", "-D", "rendered"])), &Value::Null),
        (&|| drop(scene.repo.remove("rendered", &["out"])), &Value::Null),
        (&|| drop(scene.repo.git(&["branch", "--force", "rendered", "rendered^"])), &earlier),
        (&|| revert_tip(&scene), &earlier),
    ];
    let output = |status: &Value| ["sourceCommit", "renderedCommit", "path", "files"].map(|key| status[key].clone());
    for (lose, left) in losses {
        lose();
        let status = await_drift(&env, "OutputGone");
        assert_eq!((&*env.reason(), output(&status)), ("DeletionHeld", output(left)));
        assert_has(ready_message(&status), &format!("published as {} is gone from `out/prod` on rendered", &tip[..7]));
        assert_has(ready_message(&status), "129 of 130 objects (100%) would be deleted: ConfigMap shop/m1, ");

        restore();
        let status = env.await_status("no drift", |status| condition(status, "Drifted").is_null());
        assert_eq!((&*env.reason(), output(&status)), ("DeletionHeld", output(&published)));
    }
    assert_eq!(scene.server.requests().pushes, 2);

    scene.repo.git(&["branch", "-D", "rendered"]);
    let status = approve(&env, ready_message(&await_drift(&env, "OutputGone")), &held);
    assert_eq!((&status["files"], condition(&status, "Drifted")), (&json!(1), &Value::Null));
}

#[test]
fn status_alone_is_enough_to_guard_and_to_see_that_nothing_is_deleted() {
    let mut scene = Scene::start();
    let claim = named("v1", "PersistentVolumeClaim", "data");
    let env = scene.publish(&format!("[...maps(30), {claim}]"), hold_risks());
    lose_the_branch(&mut scene);
    let renamed = scene.commit(&format!("[...Array.from({{ length: 30 }}, (_, n) => map(`new${{n}}`)), {claim}]"));
    scene.controller.restart();
    assert_has(&await_hold(&env, &renamed), "30 of 31 objects");
    assert_has(&await_hold(&env, &scene.commit("maps(31)")), "the deletion of PersistentVolumeClaim data");
    assert_eq!(scene.tip(), None);

    assert_eq!(env.await_ready(&scene.commit(&format!("[...maps(31), {claim}]")))["files"], 32);
    assert_eq!(warnings(&env, "DriftCorrected").len(), 1);
}

#[test]
fn a_status_of_the_first_release_guards_by_its_source_commit_or_else_by_its_counts() {
    let mut scene = Scene::start();
    let env = scene.publish(&format!("[...maps(129), {}]", named("v1", "Namespace", "shop")), hold_risks());
    let held = scene.commit("maps(1)");
    await_hold(&env, &held);
    lose_the_branch(&mut scene);
    downgrade_status(&scene, &env, 1);
    scene.controller.restart();
    let status = await_drift(&env, "OutputGone");
    assert_has(ready_message(&status), "129 of 130 objects");
    assert_has(ready_message(&status), "the deletion of Namespace shop");

    // The history of the source is lost too.
    scene.controller.stop();
    let squashed = scene.repo.git(&["commit-tree", "main^{tree}", "-m", "Start over"]);
    scene.repo.git(&["update-ref", "refs/heads/main", &squashed]);
    scene.repo.git(&["gc", "--quiet", "--prune=now"]);
    std::fs::remove_dir_all(scene.controller.cache_dir()).unwrap();
    scene.controller.restart();
    assert_has(&await_hold(&env, &squashed), "129 of 130 objects (100%) would be deleted; to go ahead");
    assert_eq!(scene.tip(), None);
    env.await_ready(&scene.commit("maps(130)"));
}

#[test]
fn after_an_upgrade_a_hold_counts_the_branch_and_an_old_annotation_approves_nothing() {
    let mut scene = Scene::start();
    let env = scene.publish("maps(100)", json!({}));
    let approved = scene.commit("maps(40)");
    approve(&env, &await_hold(&env, &approved), &approved);
    env.await_ready(&scene.commit("maps(130)"));
    scene.controller.stop();
    downgrade_status(&scene, &env, 130);
    scene.repo.grow("rendered", 3);
    let again = scene.commit("maps(40)");
    scene.controller.restart();
    await_hold(&env, &again);

    scene.controller.stop();
    downgrade_status(&scene, &env, 40);
    scene.controller.restart();
    let status = env.reconcile();
    assert_eq!((&status["files"], condition(&status, "Drifted")), (&json!(130), &Value::Null));
    env.annotate(APPROVE, &again);
    assert_eq!(env.await_ready(&again)["files"], 40);
}

#[test]
fn a_held_deletion_stays_held_when_the_branch_is_reverted_to_output_from_before_an_upgrade() {
    let (mut scene, manifests) = (Scene::start(), maps_and_ciphertext());
    let env = scene.publish(&manifests(3), json!({}));
    let (released, grown) = scene.restart_afresh(|scene| (downgrade_marker(scene), scene.commit(&manifests(130))));
    env.await_ready(&grown);
    await_hold(&env, &scene.commit(&manifests(1)));

    let revert = scene.repo.git(&["commit-tree", &format!("{released}^{{tree}}"), "-p", "rendered", "-m", "Revert"]);
    scene.repo.git(&["update-ref", "refs/heads/rendered", &revert]);
    let status = env.reconcile();
    assert_has(ready_message(&status), "129 of 131 objects");
    assert_eq!((&condition(&status, "Drifted")["reason"], scene.tip()), (&json!("OutputGone"), Some(revert)));
}

#[test]
fn an_upgrades_own_commit_is_no_drift_although_history_was_squashed() {
    let (mut scene, manifests) = (Scene::start(), maps_and_ciphertext());
    let env = scene.publish(&manifests(20), json!({}));
    let held = scene.restart_afresh(|scene| {
        scene.repo.git(&["branch", "unsquashed", &downgrade_marker(scene)]);
        downgrade_status(scene, &env, 21);
        let squashed = scene.repo.git(&["commit-tree", "rendered^{tree}", "-m", "Start over"]);
        let status = json!({"status": {"renderedCommit": scene.tip()}});
        scene.controller.cluster.patch(&format!("{}/status", env.path()), &status);
        scene.repo.git(&["update-ref", "refs/heads/rendered", &squashed]);
        scene.commit(&manifests(1))
    });
    let message = await_hold(&env, &held);
    let status = env.status();
    assert_eq!((scene.repo.log("rendered").len(), condition(&status, "Drifted")), (2, &Value::Null));
    assert_eq!((&status["renderedCommit"], &status["files"]), (&json!(scene.tip()), &json!(21)));
    approve(&env, &message, &held);
    assert_eq!(warnings(&env, "DriftCorrected"), [""; 0]);
}

#[test]
fn each_env_that_cannot_publish_says_that_its_output_is_gone_from_a_branch_that_another_has_made_again() {
    let scene = Scene::start();
    scene.controller.config_map("tuning", &[]);
    let names = ["healthy", "held", "invalid", "broken", "unfetched"];
    let commit = names.map(|name| scene.commit_env(name, "maps(20)"))[4].clone();
    let variables = |name| if name == "unfetched" { json!([{"configMapRef": {"name": "tuning"}}]) } else { json!([]) };
    let [healthy, others @ ..] = names.map(|name| scene.apply(name, json!({"envFrom": variables(name)})));
    others.iter().chain([&healthy]).for_each(|env| drop(env.await_ready(&commit)));

    scene.commit_env("held", "maps(1)");
    scene.commit_env("invalid", "[map('Not A Name')]");
    scene.commit_env("broken", "= =");
    let tuning = format!("/api/v1/namespaces/{}/configmaps/tuning", scene.controller.namespace);
    assert_eq!(scene.controller.cluster.request(Method::DELETE, &tuning, None).0, 200);
    let reasons = ["DeletionHeld", "StructuralValidationFailed", "EnvLoadError", "ConfigMapNotFound"];
    others.iter().zip(reasons).for_each(|(env, reason)| drop(env.await_reason(reason)));

    scene.repo.git(&["branch", "-D", "rendered"]);
    healthy.await_event("DriftCorrected");
    for (env, reason) in others.iter().zip(reasons) {
        let status = await_drift(env, "OutputGone");
        assert_eq!((&*env.reason(), &status["renderedCommit"]), (reason, &Value::Null));
        assert_has(ready_message(&status), &format!("is gone from `out/{}`", env.name));
        until("an Event", || warnings(env, reason).iter().any(|note| note.contains("is gone")));
    }
    assert!(scene.repo.tree("rendered").keys().all(|path| path.starts_with("out/healthy/")));
}

#[test]
fn a_new_branch_or_path_in_the_spec_is_no_loss_of_output() {
    let scene = Scene::start();
    let env = scene.publish("maps(20)", hold_risks());
    let commit = scene.commit("maps(1)");
    await_hold(&env, &commit);
    for target in [json!({"path": "elsewhere"}), json!({"branch": "elsewhere"})] {
        env.patch(json!({"spec": {"target": target}}));
        env.await_ready(&commit);
    }
    assert_eq!((scene.repo.files("rendered", "out/prod/main").len(), warnings(&env, "DriftCorrected").len()), (20, 0));
}

#[test]
fn an_env_that_cannot_publish_to_its_new_branch_stops_describing_the_old_one() {
    let scene = Scene::start();
    let env = scene.publish("maps(2)", json!({}));
    await_failure(&env, &scene.commit("= ="));
    scene.repo.commit("rendered", &[("out/prod/main/extra.yaml", "a: 1")]);
    await_drift(&env, "OutputEdited");
    env.patch(json!({"spec": {"target": {"branch": "elsewhere"}}}));
    let status = env.reconcile();
    assert_eq!([&status["renderedCommit"], condition(&status, "Drifted")], [&Value::Null; 2]);
}

#[test]
fn a_hand_edit_that_the_source_has_caught_up_with_is_no_warning() {
    let scene = Scene::start();
    let env = scene.publish("[map('a', { v: 'old' })]", json!({}));
    env.patch(json!({"spec": {"suspend": true}}));
    env.await_reason("Suspended");
    let fixed = scene.published("ConfigMap-a.yaml").replace("old", "new");
    let edit = scene.repo.commit("rendered", &[("out/prod/main/ConfigMap-a.yaml", &fixed)]);
    let commit = scene.commit("[map('a', { v: 'new' })]");
    env.patch(json!({"spec": {"suspend": false}}));
    env.await_ready(&commit);
    assert_eq!(scene.repo.git(&["diff", "--name-only", &edit, "rendered"]), "out/prod/.konfig-env");
    assert_eq!(warnings(&env, "DriftCorrected"), [""; 0]);
}

#[test]
fn putting_the_branch_right_is_one_warning_that_says_how_to_roll_back() {
    let scene = Scene::start();
    let env = scene.publish("[map('a', { v: 'old' })]", json!({}));
    env.await_ready(&scene.commit("[map('a', { v: 'new' })]"));
    let edits: [(&dyn Fn(), &str); 3] = [
        (&|| revert_tip(&scene), "a revert"),
        (&|| drop(scene.repo.commit("rendered", &[("out/prod/main/ConfigMap-a.yaml", "v: mine")])), "a hand edit"),
        (&|| drop(scene.repo.remove("rendered", &["out"])), "a deletion"),
    ];
    for (count, (edit, cause)) in (1..).zip(edits) {
        edit();
        until("the warning", || warnings(&env, "DriftCorrected").len() >= count);
        scene.repo.commit("rendered", &[("README.md", cause)]);
        env.reconcile();
        let notes = warnings(&env, "DriftCorrected");
        assert_eq!(notes.len(), count);
        assert_has(&notes[count - 1], &format!("has undone {cause}"));
        assert_has(&notes[count - 1], "To roll back, revert the commit in the source");
        assert_has(&scene.published("ConfigMap-a.yaml"), "v: new");
    }

    await_failure(&env, &scene.commit("= ="));
    scene.repo.commit("rendered", &[("out/prod/main/extra.yaml", "a: 1")]);
    assert_eq!(await_drift(&env, "OutputEdited")["files"], 2);
}

#[test]
fn reverting_an_approved_deletion_on_the_branch_needs_a_new_approval_to_be_undone() {
    let scene = Scene::start();
    let env = scene.publish("maps(40)", json!({}));
    let commit = scene.commit("maps(1)");
    approve(&env, &await_hold(&env, &commit), &commit);
    revert_tip(&scene);
    let status = await_drift(&env, "OutputGone");
    assert_eq!((&*env.reason(), &status["files"]), ("DeletionHeld", &json!(40)));
    assert_eq!(approve(&env, ready_message(&status), &commit)["files"], 1);
}

#[test]
fn pinning_an_earlier_commit_rolls_back() {
    let scene = Scene::start();
    let env = scene.publish("[map('a', { v: 'old' })]", json!({}));
    let good = scene.repo.tip("main").unwrap();
    env.await_ready(&scene.commit("[map('a', { v: 'new' })]"));
    env.patch(json!({"spec": {"source": {"ref": {"branch": null, "commit": good}}}}));
    env.await_ready(&good);
    assert_has(&scene.published("ConfigMap-a.yaml"), "v: old");
    assert_eq!(warnings(&env, "DriftCorrected"), [""; 0]);
}
