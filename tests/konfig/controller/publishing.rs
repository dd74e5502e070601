//! From an applied KonfigEnv to a rendered branch, and what makes it move.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure, conditions};
use crate::support::charts::serve_folder;
use crate::support::env::{condition, spec_with};
use crate::support::http_server::HttpServer;
use crate::support::project::{CONFIG, Project, Tree, checkout, env_of};
use crate::support::wait::until;

/// The project, and the server of its chart.
fn shop() -> (Project, HttpServer) {
    let case = checkout("tests/conformance/cases/project-shop");
    let (shop, charts) = (Project::copy_of(&case.join("project")), serve_folder(case.join("chart-repo")));
    shop.write("deploy/apps/cache.ts", shop.read("deploy/apps/cache.ts").replace("{{CHART_REPO}}", &charts.url()));
    (shop, charts)
}

fn documents(files: &Tree) -> impl Iterator<Item = Value> {
    let manifests = files.iter().filter(|(path, _)| path.ends_with(".yaml"));
    manifests
        .flat_map(|(_, bytes)| serde_yaml::Deserializer::from_slice(bytes).map(|it| Value::deserialize(it).unwrap()))
}

#[test]
fn the_shop_is_published_with_the_bytes_that_konfig_build_writes() {
    let (scene, (shop, _charts)) = (Scene::start(), shop());
    let commit = scene.repo.commit_tree("main", &shop.tree(""));
    let envs = ["staging", "production"].map(|name| scene.apply(name, json!({})));
    let namespace = &scene.controller.namespace;
    let wait = ["wait", "--for=condition=Ready", "--timeout=120s", "konfigenv", "--all", "-n", namespace];
    scene.controller.cluster.kubectl(&wait).succeeds();

    let table = scene.controller.cluster.kubectl(&["get", "konfigenv", "-n", namespace]).succeeds().stdout;
    let words = |start: &str| table.lines().find(|line| line.starts_with(start)).unwrap().split_whitespace();
    assert!(words("NAME").eq(["NAME", "ENV", "READY", "SOURCE", "RENDERED", "DIFF", "MESSAGE", "AGE"]), "{table}");
    for env in envs {
        shop.run(&["build", &env.name]).succeeds();
        let folder = format!("deploy/rendered/{}", env.name);
        let (built, mut published) = (shop.tree(&folder), scene.repo.files("rendered", &folder));
        assert!(published.remove(".konfig-env").is_some());
        published.retain(|path, _| !path.ends_with("/.gitkeep"));
        assert!(built.len() > 30 && published == built, "{:?}", published.keys());

        let status = env.status();
        assert_eq!((&status["sourceCommit"], &status["files"]), (&json!(commit), &json!(built.len())));
        let (rendered, added) = (status["renderedCommit"].as_str().unwrap(), format!("+{}", built.len()));
        let row = [&env.name, &env.name, "True", &commit[..7], &rendered[..7], &added, "~0", "-0", "published"];
        assert!(words(&env.name).take(row.len()).eq(row), "{table}");
    }
}

/// What Argo CD does with each Application: read the manifests in its path, and apply them.
#[test]
fn the_path_of_each_application_exists_and_applies_to_the_api_server() {
    let (scene, (shop, _charts)) = (Scene::start(), shop());
    let site = shop.read("deploy/site.ts").replace("https://git.example/teapot/shop.git", &scene.repo.url());
    scene.repo.commit_tree("main", &shop.write("deploy/site.ts", site).tree(""));
    let env = scene.apply("production", json!({"target": {"branch": "main"}, "validation": {"level": "Schema"}}));
    env.await_reason("Succeeded");
    let (_, report) = scene.controller.get(&env.route("validation"));
    assert!(report.contains("\"valid\":true") && !report.contains("application-source"), "{report}");

    let applications: Vec<_> = documents(&scene.repo.files("main", "deploy/rendered/production/shop-apps")).collect();
    assert_eq!(applications.len(), 8);
    let manifests = Project::empty();
    let mut count = 0;
    for source in applications.iter().map(|application| &application["spec"]["source"]) {
        assert_eq!(source["repoURL"], scene.repo.url());
        let files = scene.repo.files(source["targetRevision"].as_str().unwrap(), source["path"].as_str().unwrap());
        assert!(!files.is_empty(), "nothing at {source}");
        for object in documents(&files) {
            count += 1;
            let order = if object["kind"] == "Namespace" { "first" } else { "then" };
            manifests.write(&format!("{order}-{count}.json"), object.to_string());
        }
    }
    let cluster = scene.controller.cluster;
    for (group, version, kind) in
        [("isindir.github.com", "v1alpha3", "SopsSecret"), ("external-secrets.io", "v1", "ExternalSecret")]
    {
        super::validation::install_crd(
            cluster,
            group,
            version,
            kind,
            json!({"x-kubernetes-preserve-unknown-fields": true}),
        );
    }
    let applied =
        cluster.kubectl(&["apply", "--server-side", "--validate=strict", "-f", manifests.root().to_str().unwrap()]);
    assert_eq!(applied.succeeds().stdout.matches("serverside-applied").count(), count);
    assert_eq!(cluster.request(Method::GET, "/apis/apps/v1/namespaces/shop/deployments/storefront", None).0, 200);
}

#[test]
fn a_change_and_a_removal_are_one_commit_each() {
    let scene = Scene::start();
    let env = scene.publish("[map('a', { v: '1' }), map('b')]", json!({}));

    let change = scene.commit("[map('a', { v: '2' }), map('b'), map('c')]");
    assert_eq!(env.await_ready(&change)["diff"], json!({"added": 1, "changed": 1, "removed": 0}));
    assert_has(&scene.published("ConfigMap-a.yaml"), "v: \"2\"");

    let removal = scene.commit("[map('c')]");
    let status = env.await_ready(&removal);
    assert_eq!(status["diff"], json!({"added": 0, "changed": 0, "removed": 2}));
    assert!(scene.repo.files("rendered", "out/prod").keys().eq([".konfig-env", "main/ConfigMap-c.yaml"]));
    let log = scene.repo.log("rendered");
    assert_eq!((log.len(), log[0].trailer("Konfig-Source-Commit")), (3, Some(&*removal)));
    assert_eq!(status["renderedCommit"], log[0].id);
}

#[test]
fn a_commit_that_leaves_the_output_alone_moves_only_the_source_commit() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    let before = env.status();

    let unread = scene.repo.commit("main", &[("README.md", "new"), ("env/other.ts", "new")]);
    assert_eq!(env.await_ready(&unread)["sourceCommit"], unread);
    assert_eq!(scene.controller.renders(), 1, "no input changed");

    let comment = scene.commit("[map('a') /* the same */]");
    let status = env.await_ready(&comment);
    assert_eq!((&status["sourceCommit"], scene.controller.renders()), (&json!(comment), 2));
    assert_eq!([&status["renderedCommit"], &status["diff"]], [&before["renderedCommit"], &before["diff"]]);
    assert_eq!(scene.repo.log("rendered").len(), 1);
}

#[test]
fn a_new_file_in_a_folder_that_the_code_lists_is_an_input() {
    let scene = Scene::start();
    scene.repo.commit("main", &[("boards/a", "")]);
    let env = scene.publish("fs.readdirSync('boards').map((name) => map(name))", json!({}));
    assert_eq!(env.await_ready(&scene.repo.commit("main", &[("boards/b", "")]))["files"], 2);
}

#[test]
fn a_broken_commit_leaves_the_branch_alone_and_the_next_one_heals() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    let good = env.status();

    let broken = scene.repo.commit("main", &[("env/prod.ts", "const fine = 1\nconst broken = = 2\n")]);
    let (reason, message) = await_failure(&env, &broken);
    assert_eq!(reason, "EnvLoadError");
    assert_has(&message, "(at env/prod.ts:2:16)");
    let status = env.status();
    let expected = [
        "Fetched=True/Succeeded",
        "Published=Unknown/NotReached",
        "Ready=False/EnvLoadError",
        "Rendered=False/EnvLoadError",
        "Stalled=True/EnvLoadError",
        "Validated=Unknown/NotReached",
    ];
    assert_eq!(conditions(&status), expected);
    assert_eq!([&status["sourceCommit"], &status["renderedCommit"]], [&good["sourceCommit"], &good["renderedCommit"]]);
    scene.await_poll();
    assert_eq!((json!(scene.tip()), scene.controller.renders()), (good["renderedCommit"].clone(), 2));

    let healed = env.await_ready(&scene.commit("[map('a'), map('b')]"));
    assert_eq!((condition(&healed, "Stalled"), &healed["files"]), (&Value::Null, &json!(2)));
}

#[test]
fn a_restart_commits_and_writes_nothing_and_catches_up() {
    let mut scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    scene.await_poll();
    let (object, events) = (env.object(), env.events());

    scene.controller.restart();
    until("the first render", || scene.controller.renders() == 1);
    scene.await_poll();
    assert_eq!((env.object(), env.events()), (object, events));

    scene.controller.stop();
    let missed = scene.commit("[map('b')]");
    scene.controller.restart();
    env.await_ready(&missed);
    assert_eq!(scene.repo.log("rendered").len(), 2);
}

#[test]
fn the_spec_reaches_the_code_and_a_change_of_it_is_published_at_once() {
    let scene = Scene::start();
    let seen = "[Manifest.make((ctx) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'seen' }, \
        data: { all: [ctx.env, ctx.cluster, ctx.k8sVersion, ctx.flags.get('canary')].join(' ') } }))]";
    let files = [("team/konfig.json", CONFIG), ("team/env/live.ts", &env_of(seen)), ("team/deep/file", "")];
    let commit = scene.repo.commit("main", &files);
    let spec = json!({"source": {"path": "team/deep"}, "cluster": "north", "k8sVersion": "1.34.0", "flags": {"canary": "yes"}});
    let mut spec = spec_with(&scene.repo, spec);
    (spec["env"], spec["interval"]) = (Value::Null, json!("1h"));
    let env = scene.controller.apply("live", spec);
    env.await_ready(&commit);
    let seen = || scene.repo.read("rendered", "team/out/live/north/main/ConfigMap-seen.yaml");
    assert_has(&seen(), "all: live north 1.34.0 yes");

    env.patch(json!({"spec": {"flags": {"canary": "no"}}}));
    env.await_ready(&commit);
    assert_has(&seen(), "all: live north 1.34.0 no");

    env.patch(json!({"spec": {"source": {"path": "taem"}}}));
    assert_has(&env.await_reason("ConfigNotFound"), "`taem`");
}

#[test]
fn deleting_a_konfigenv_leaves_its_branch_and_stops_its_polls() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    let tip = scene.tip();
    env.delete();
    scene.assert_not_polled();

    let witness = scene.apply("witness", json!({"target": {"branch": "elsewhere"}}));
    witness.await_ready(&scene.commit_env("witness", "[]"));
    witness.await_ready(&scene.commit("[map('b')]"));
    scene.await_poll();
    assert_eq!(scene.tip(), tip);
}
