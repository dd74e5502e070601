//! One env for many clusters, each with a KonfigEnv.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure};
use crate::support::env::condition;
use crate::support::project::{Project, checkout};
use crate::support::sdk::yaml;

const DOCUMENTED_URL: &str = "https://git.example.com/acme/infra.git";

/// The first block of this language in docs/clusters.md, for the scene's repository.
fn documented(scene: &Scene, language: &str) -> String {
    let page = std::fs::read_to_string(checkout("docs/clusters.md")).unwrap();
    let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.replace(DOCUMENTED_URL, &scene.repo.url())
}

fn validated(status: &Value) -> &str {
    condition(status, "Validated")["message"].as_str().unwrap()
}

/// Does what Argo CD does: reads the Application `web` in `folder`, and then the Deployment at its source.
fn replicas_synced_by(scene: &Scene, branch: &str, folder: &str) -> Value {
    let source = &yaml(&scene.repo.read(branch, &format!("{folder}apps/Application-web.yaml")))["spec"]["source"];
    assert_eq!(source["repoURL"], scene.repo.url());
    let [branch, path] = ["targetRevision", "path"].map(|field| source[field].as_str().unwrap());
    yaml(&scene.repo.read(branch, &format!("{path}/Deployment-web.yaml")))["spec"]["replicas"].take()
}

#[test]
fn the_documented_example_publishes_each_cluster_as_konfig_build_writes_it() {
    let (scene, project) = (Scene::start(), Project::empty());
    project.run(&["init"]).succeeds();
    project.write("env/prod.ts", documented(&scene, "ts"));
    let files = ["konfig.json", "env/prod.ts"].map(|path| (path, project.read(path)));
    let commit = scene.repo.commit("main", &files.each_ref().map(|(path, text)| (*path, text.as_str())));
    let manifests = documented(&scene, "yaml");
    let apply = |document| {
        let mut object = Value::deserialize(document).unwrap();
        object["spec"]["validation"] = json!({"denyWarnings": true});
        let spec = object["spec"].take();
        scene.controller.apply(object["metadata"]["name"].as_str().unwrap(), spec)
    };
    let envs: Vec<_> = serde_yaml::Deserializer::from_str(&manifests).map(apply).collect();
    for (index, (cluster, replicas)) in [("eu", 6), ("us", 2)].into_iter().enumerate() {
        envs[index].await_ready(&commit);
        let folder = format!("manifests/prod/{cluster}");
        assert_eq!(replicas_synced_by(&scene, "rendered", &format!("{folder}/")), replicas);
        project.run(&["build", "prod", "--cluster", cluster]).succeeds();
        let mut published = scene.repo.files("rendered", &folder);
        published.remove(".konfig-env");
        assert_eq!(published, project.tree(&folder));
    }

    let tip = scene.tip();
    let (reason, message) = await_failure(&scene.apply("prod", json!({"cluster": "mars"})), &commit);
    assert_eq!((&*reason, scene.tip()), ("EnvLoadError", tip));
    assert_has(&message, "the cluster must be one of eu, us");
    assert_has(&message, "env/prod.ts:");
}

#[test]
fn the_applications_follow_a_target_path_that_root_path_names() {
    let scene = Scene::start();
    let target = "branch: `rendered-${cluster}`, rootPath: cluster === 'eu' ? './' : `clusters/${cluster}`";
    let env = documented(&scene, "ts").replace(r#"branch: "rendered", rootPath: "manifests/prod""#, target);
    let commit = scene.repo.commit("main", &[("env/prod.ts", &env)]);
    for (cluster, path, folder, replicas) in [("eu", ".", "", 6), ("us", "clusters/us", "clusters/us/", 2)] {
        let branch = format!("rendered-{cluster}");
        let source = json!({"url": scene.repo.url()});
        let spec =
            json!({"source": source, "env": "prod", "cluster": cluster, "target": {"branch": branch, "path": path}});
        let status = scene.controller.apply(cluster, spec).await_ready(&commit);
        assert!(!validated(&status).contains("warning"), "{status:#}");
        assert_eq!(replicas_synced_by(&scene, &branch, folder), replicas);
    }
}

#[test]
fn an_application_that_misses_the_clusters_folder_is_reported() {
    let scene = Scene::start();
    let source = json!({"repoURL": scene.repo.url(), "targetRevision": "rendered", "path": "out/prod/web"});
    let env = documented(&scene, "ts").replace(r#"name: "web","#, &format!(r#"name: "web", source: {source},"#));
    let commit = scene.repo.commit("main", &[("env/prod.ts", &env)]);
    let status = scene.apply("prod", json!({"cluster": "eu"})).await_ready(&commit);
    assert_has(validated(&status), "will read 'out/prod/web', but konfig pushes this app to 'out/prod/eu/web'");
}
