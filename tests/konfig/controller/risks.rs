//! Small changes that are held for what they may lose, and what an approval covers.

use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure};
use crate::support::controller::{Controller, Env};
use crate::support::env::condition;

pub const APPROVE: &str = "konfig.dev/approve-deletions";

pub fn hold_risks() -> Value {
    json!({"guards": {"holdRisks": true}})
}

/// A manifest, as TypeScript.
pub fn named(api_version: &str, kind: &str, name: &str) -> String {
    format!("{{ apiVersion: '{api_version}', kind: '{kind}', metadata: {{ name: '{name}' }} }}")
}

/// The message of the hold at this commit.
#[track_caller]
pub fn await_hold(env: &Env, commit: &str) -> String {
    let (reason, message) = await_failure(env, commit);
    assert_eq!(reason, "DeletionHeld", "{message}");
    message
}

/// Annotates the env as the hold's message says, and gives the status once it is Ready.
#[track_caller]
pub fn approve(env: &Env, message: &str, commit: &str) -> Value {
    env.annotate(APPROVE, message.split_once(&format!("{APPROVE}=")).unwrap().1);
    env.await_ready(commit)
}

/// The notes of the Warning Events with this reason.
pub fn warnings(env: &Env, reason: &str) -> Vec<String> {
    let events = env.events().into_iter().filter(|event| event["reason"] == reason && event["type"] == "Warning");
    events.map(|event| event["note"].as_str().unwrap().to_owned()).collect()
}

/// Commits the env `prod`, with an app for each name and list of manifests.
fn commit_apps(scene: &Scene, apps: &[(&str, &[&str])]) -> String {
    let app = |(name, list): &(&str, &[&str])| {
        format!("Bundle.define({{ name: '{name}', build: () => [{}] }})", list.join(", "))
    };
    let modules = apps.iter().map(app).collect::<Vec<_>>().join(", ");
    let file = format!(
        "import {{ Bundle }} from '@konfig.ts/core'\nexport default Bundle.fromModules({{ modules: [{modules}] }})"
    );
    scene.repo.commit("main", &[("env/prod.ts", &file)])
}

fn application(destination: &str) -> String {
    format!(
        "{{ ...{}, spec: {{ destination: {{ {destination} }} }} }}",
        named("argoproj.io/v1alpha1", "Application", "web")
    )
}

/// As many ConfigMaps as the flag `count` or the variable `COUNT` says, and otherwise `count`.
fn counted_maps(count: usize) -> String {
    format!(
        "[Manifest.make((ctx) => Array.from({{ length: Number(ctx.flags?.get('count') ?? process.env.COUNT ?? {count}) }}, \
         (_, n) => ({{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: `m${{n}}` }} }})))]"
    )
}

#[test]
fn each_risk_is_held_until_it_is_approved() {
    let scene = Scene::start();
    let (map, other) = (named("v1", "ConfigMap", "stays"), named("v1", "ConfigMap", "other"));
    let risky = [
        (named("v1", "Namespace", "shop"), "Namespace shop"),
        (named("v1", "PersistentVolumeClaim", "data"), "PersistentVolumeClaim data"),
        (named("v1", "PersistentVolume", "disk"), "PersistentVolume disk"),
        (
            named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "kilns.example.com"),
            "CustomResourceDefinition kilns.example.com",
        ),
        (application("server: 'https://a'"), "Application web"),
    ];
    let from = |first: usize| -> Vec<_> { risky[first..].iter().map(|(object, _)| &**object).chain([&*map]).collect() };
    let first = commit_apps(&scene, &[("main", &from(0)), ("side", &[&other])]);
    let env = scene.apply("prod", hold_risks());
    env.await_ready(&first);

    let is_held_for = |commit: String, what: &str| {
        let message = await_hold(&env, &commit);
        assert_has(&message, &format!("the deletion of {what}"));
        assert!(message.ends_with(&format!("{APPROVE}={commit}")), "{message}");
        assert_ne!(scene.repo.log("rendered")[0].trailer("Konfig-Source-Commit"), Some(&*commit));
        assert_eq!(approve(&env, &message, &commit)["renderedCommit"], json!(scene.tip()));
    };
    for (index, (_, name)) in risky.iter().enumerate() {
        is_held_for(commit_apps(&scene, &[("main", &from(index + 1)), ("side", &[&other])]), name);
    }
    is_held_for(commit_apps(&scene, &[("main", &[&map])]), "the whole app `side`");
    is_held_for(commit_apps(&scene, &[("main", &[])]), "the whole env");
    assert_eq!(warnings(&env, "RiskPublished"), [""; 0]);
}

#[test]
fn a_new_destination_is_held_but_a_move_or_a_namesake_of_another_group_is_not() {
    let scene = Scene::start();
    let (claim, namesake) =
        (named("v1", "PersistentVolumeClaim", "data"), named("bus.example.com/v1", "Namespace", "queue"));
    let web = application("server: 'https://a', namespace: 'a'");
    let first = commit_apps(&scene, &[("old", &[&claim, &namesake, &web])]);
    let env = scene.apply("prod", hold_risks());
    env.await_ready(&first);
    env.await_ready(&commit_apps(&scene, &[("new", &[&claim, &web])]));

    let tip = scene.tip();
    for destination in
        ["server: 'https://b', namespace: 'a'", "name: 'b', namespace: 'a'", "server: 'https://a', namespace: 'b'"]
    {
        let commit = commit_apps(&scene, &[("new", &[&claim, &application(destination)])]);
        assert_has(&await_hold(&env, &commit), "a new destination for Application web");
        assert_has(&scene.controller.get(&env.route("diff?format=fields")).1, "gets a new destination");
    }
    assert_eq!(scene.tip(), tip);
}

#[test]
fn without_hold_risks_a_risk_is_published_with_one_warning() {
    let mut scene = Scene::start();
    let env = scene.publish(&format!("[map('a'), map('b'), {}]", named("v1", "Namespace", "shop")), json!({}));
    env.await_ready(&scene.commit("[map('a'), map('b')]"));
    env.reconcile();
    scene.controller.restart();
    env.reconcile();
    env.await_ready(&scene.commit("[map('a')]"));
    let [note] = &warnings(&env, "RiskPublished")[..] else { panic!("{:?}", env.events()) };
    assert_has(note, "the deletion of Namespace shop");
}

#[test]
fn a_risk_whose_push_never_reached_status_is_warned_of_later() {
    let mut scene = Scene::start();
    let env = scene.publish(&format!("[map('a'), {}]", named("v1", "Namespace", "shop")), json!({}));
    let outdated = env.status();
    let commit = scene.commit("[map('a')]");
    env.await_ready(&commit);
    scene.controller.stop();
    scene.controller.cluster.patch(&format!("{}/status", env.path()), &json!({"status": outdated}));
    scene.controller.restart();
    env.await_ready(&commit);
    // The first warning is one that a controller which died after its push would not have given.
    assert_eq!((warnings(&env, "RiskPublished").len(), warnings(&env, "DriftCorrected").len()), (2, 0));
}

#[test]
fn any_deletion_is_held_while_the_render_drops_something() {
    let scene = Scene::start();
    let env = scene.publish("[map('a'), map('b')]", json!({}));
    let misspelt = |name| format!("object({})", named("v1", "ConfigMap", name).replace("kind", "Kind"));
    env.await_ready(&scene.commit(&format!("[map('a'), map('b'), map('c'), {}]", misspelt("new"))));

    let (tip, commit) = (scene.tip(), scene.commit(&format!("[map('a'), map('c'), {}]", misspelt("b"))));
    let message = await_hold(&env, &commit);
    assert_has(&message, "would be deleted: ConfigMap shop/b");
    assert_has(&message, "[dropped]");
    assert_eq!(scene.tip(), tip);
    assert_eq!(approve(&env, &message, &commit)["files"], 2);

    env.patch(json!({"spec": {"validation": {"silence": ["dropped"]}}}));
    assert_eq!(env.await_ready(&scene.commit(&format!("[map('a'), {}]", misspelt("c"))))["files"], 1);
}

#[test]
fn status_during_a_hold_or_a_refused_push_describes_the_branch() {
    let scene = Scene::start();
    let env = scene.publish("maps(40)", json!({}));
    let published = env.status();
    let output = |status: &Value| {
        let places = ["/sourceCommit", "/renderedCommit", "/path", "/files", "/columns/source", "/columns/rendered"];
        places.map(|place| status.pointer(place).unwrap().clone())
    };
    scene.repo.hook("pre-receive", "exit 1");
    for (count, reason) in [(1, "DeletionHeld"), (39, "PushRejected")] {
        assert_eq!(await_failure(&env, &scene.commit(&format!("maps({count})"))).0, reason);
        let status = env.status();
        assert_eq!((output(&status), &status["diff"]["removed"]), (output(&published), &json!(40 - count)));
    }

    // A new KonfigEnv of the same name has no status yet, and learns it from the branch.
    let held = scene.commit("maps(2)");
    env.delete();
    let env = scene.apply("prod", json!({}));
    await_hold(&env, &held);
    assert_eq!(output(&env.status()), output(&published));
}

#[test]
fn an_approval_that_has_served_covers_no_edit_of_the_spec_or_the_variables_even_after_a_restart() {
    let mut scene = Scene::start();
    scene.controller.config_map("tuning", &[]);
    let env = scene.publish(&counted_maps(200), json!({"envFrom": [{"configMapRef": {"name": "tuning"}}]}));
    let commit = scene.commit(&counted_maps(90));
    assert_eq!(approve(&env, &await_hold(&env, &commit), &commit)["files"], 90);

    scene.controller.stop();
    env.patch(json!({"spec": {"flags": {"count": "40"}}}));
    scene.controller.restart();
    let message = await_hold(&env, &commit);
    assert_has(&message, "50 of 90");
    assert_eq!(approve(&env, &message, &commit)["files"], 40);

    // The same deletion, once more.
    env.patch(json!({"spec": {"flags": {"count": "90"}}}));
    env.await_ready(&commit);
    env.patch(json!({"spec": {"flags": {"count": "40"}}}));
    await_hold(&env, &commit);

    env.patch(json!({"spec": {"flags": null}}));
    env.await_ready(&commit);
    scene.controller.config_map("tuning", &[("COUNT", "5")]);
    let message = env.await_reason("DeletionHeld");
    assert_has(&message, "85 of 90");
    assert_eq!(approve(&env, &message, &commit)["files"], 5);
}

#[test]
fn an_approval_that_has_served_does_not_cover_the_same_files_in_a_later_commit() {
    let scene = Scene::start();
    let env = scene.publish("maps(40)", json!({}));
    let commit = scene.commit("maps(1)");
    approve(&env, &await_hold(&env, &commit), &commit);
    env.await_ready(&scene.commit("maps(40)"));
    await_hold(&env, &scene.commit("maps(1)"));
}

#[test]
fn an_approval_of_a_hold_does_not_cover_an_edit_that_the_controller_sees_along_with_it() {
    let mut scene = Scene::start();
    let env = scene.publish(&counted_maps(40), json!({}));
    let commit = scene.commit(&counted_maps(15));
    await_hold(&env, &commit);
    scene.controller.stop();
    env.annotate(APPROVE, &commit);
    env.patch(json!({"spec": {"flags": {"count": "1"}}}));
    scene.controller.restart();
    assert_has(&await_hold(&env, &commit), "39 of 40");

    // It still covers the change that it was given for, also for another process.
    scene.controller.stop();
    env.patch(json!({"spec": {"flags": null}}));
    let _next = Controller::setup().namespace(&scene.controller.namespace).start();
    assert_eq!(env.await_ready(&commit)["files"], 15);
}

#[test]
fn an_approval_can_be_given_before_its_commit_or_together_with_an_edit() {
    let scene = Scene::start();
    let env = scene.publish(&counted_maps(100), json!({}));
    let main = scene.repo.tip("main").unwrap();
    scene.repo.git(&["branch", "proposal", &main]);
    let file = super::env_file(&counted_maps(40));
    let proposed = scene.repo.commit("proposal", &[("env/prod.ts", &file)]);
    env.annotate(APPROVE, &proposed);
    assert_eq!(env.reconcile()["files"], 100);
    env.await_ready(&scene.commit(&counted_maps(101)));
    assert_eq!(env.await_ready(&scene.commit(&counted_maps(40)))["files"], 40);

    let commit = scene.repo.tip("main").unwrap();
    env.patch(json!({"metadata": {"annotations": {APPROVE: &commit[..7]}}, "spec": {"flags": {"count": "1"}}}));
    let status = env.await_ready(&commit);
    assert_eq!((&status["files"], condition(&status, "Stalled")), (&json!(1), &Value::Null));
    assert_eq!(warnings(&env, "DeletionHeld"), [""; 0]);
}
