//! Charts in the source repository.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{Scene, assert_has, await_failure};
use crate::local_charts::{ECHO, chart_yaml};
use crate::support::charts::{Chart, sha256};
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::Project;

const RELEASE: &str = "[Helm.release({ path: 'charts/web', valuesFiles: ['values/prod.yaml'] })]";

impl Scene<'_> {
    /// Commits the chart `charts/web` with these dependencies, and its values file.
    fn commit_chart(&self, template: &str, dependencies: &[&str]) -> String {
        self.repo.commit(
            "main",
            &[
                ("charts/web/Chart.yaml", &chart_yaml("web", "1.0.0", dependencies)),
                ("charts/web/templates/all.yaml", template),
                ("values/prod.yaml", "size: 1"),
            ],
        )
    }
}

#[test]
fn a_commit_is_rendered_only_if_it_changes_what_a_chart_reads() {
    let (scene, pulled) = (Scene::start(), Chart::with_template(ECHO));
    let sample = format!("name: sample, version: 1.0.0, repository: '{}'", pulled.server.url());
    scene.commit_chart(ECHO, &["name: db, version: 1.x, repository: 'file://../db'", &sample]);
    let db = chart_yaml("db", "1.0.0", &[]);
    scene.repo.commit("main", &[("charts/db/Chart.yaml", &db), ("shared/echo.yaml", ECHO)]);
    scene.repo.commit("main", &[("charts/web/.helmignore", "*.md"), ("charts/web/README.md", "")]);
    scene.repo.symlink("main", "charts/db/templates", "../../shared");
    let digest = format!("sha256:{}", sha256(&pulled.archive));
    let entry = json!({"chart": "sample", "repo": pulled.server.url(), "version": "1.0.0", "digest": digest});
    scene.repo.commit("main", &[("konfig.lock", &json!({"lockVersion": 1, "charts": [entry]}).to_string())]);
    let env = scene.publish(RELEASE, json!({}));
    assert_has(&scene.published("ConfigMap-web-sample.yaml"), "version: 1.0.0");

    let added = ECHO.replace(".Release.Name", "\"added\"");
    for (file, content, changed) in [
        ("charts/web/README.md", "Read me", &[][..]),
        ("values/dev.yaml", "size: 0", &[]),
        ("values/prod.yaml", "size: 2", &["ConfigMap-web-web.yaml"]),
        ("shared/echo.yaml", &format!("{ECHO}  more: x\n"), &["ConfigMap-web-db.yaml"]),
        ("charts/web/templates/added.yaml", &added, &["ConfigMap-added-web.yaml"]),
    ] {
        let (tip, renders) = (scene.tip().unwrap(), scene.controller.renders());
        env.await_ready(&scene.repo.commit("main", &[(file, content)]));
        assert_eq!(scene.changed(&tip, "rendered"), changed, "{file}");
        assert_eq!(scene.controller.renders() > renders, !changed.is_empty(), "{file}");
    }
    env.await_ready(&scene.repo.remove("main", &["charts/web/templates/added.yaml"]));
    assert_eq!(scene.repo.files("rendered", "out/prod/main").len(), 3);
}

#[test]
fn a_local_charts_password_outlasts_a_restart_and_edits_that_the_chart_cannot_see() {
    let mut scene = Scene::start();
    scene.commit_chart(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: drawn}\ndata: {key: 'k{{ randAlphaNum 12 }}'}",
        &[],
    );
    let env = scene.publish(RELEASE, json!({}));
    let first = scene.published("ConfigMap-drawn.yaml");
    let harmless =
        [("values/prod.yaml", "size: 1 # Enough"), ("charts/web/README.md", ""), ("charts/web/values-dev.yaml", "")];
    env.await_ready(&scene.restart_afresh(|scene| scene.repo.commit("main", &harmless)));
    assert_eq!(scene.published("ConfigMap-drawn.yaml"), first);

    env.await_ready(&scene.repo.commit("main", &[("values/prod.yaml", "size: 2")]));
    assert_ne!(scene.published("ConfigMap-drawn.yaml"), first);
}

#[test]
fn a_chart_that_reaches_outside_the_commit_publishes_nothing() {
    let (scene, outside) = (Scene::start(), Project::empty());
    outside.write("db/Chart.yaml", chart_yaml("db", "1.0.0", &[]));
    scene.commit_chart(ECHO, &[]);
    let env = scene.publish(RELEASE, json!({}));
    let tip = scene.tip();
    let assert_refused = |commit: String, cause: &str| {
        let (reason, message) = await_failure(&env, &commit);
        assert_eq!((reason.as_str(), scene.tip()), ("HelmRenderError", tip.clone()));
        [cause, "env/prod.ts:"].iter().for_each(|part| assert_has(&message, part));
    };
    let db = outside.path("db").display().to_string();
    let dependency = format!("name: db, version: 1.0.0, repository: 'file://{db}'");
    assert_refused(scene.commit_chart(ECHO, &[&dependency]), "it leads outside the repository");
    assert_refused(scene.commit_chart("{{ broken", &[]), "(charts/web/templates/all.yaml:1)");
    assert_refused(scene.repo.symlink("main", "charts/web/linked", &db), "charts/web/linked: the path leads outside");
}

#[test]
fn a_schema_is_used_unless_it_would_make_helm_read_a_file_or_a_url() {
    let (scene, outside) = (Scene::start(), Project::empty());
    let refuses_all = r#"{"const": "from outside the commit"}"#;
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let server = HttpServer::start(false, move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        Response::new(200, "Content-Type: application/json", refuses_all)
    });
    outside.write("schema.json", refuses_all);
    let referring_to = |target: &str| json!({"$ref": target, "$defs": {"own": {"required": ["colour"]}}}).to_string();
    let commit_schema =
        |target: &str| scene.repo.commit("main", &[("charts/web/values.schema.json", &referring_to(target))]);

    scene.commit_chart(ECHO, &[]);
    let env = scene.publish(RELEASE, json!({}));
    assert_has(&await_failure(&env, &commit_schema("#/$defs/own")).1, "missing property 'colour'");
    for target in [format!("file://{}", outside.path("schema.json").display()), server.url()] {
        let status = env.await_ready(&commit_schema(&target)).to_string();
        assert_has(&status, "without checking its values, since values.schema.json refers to another file or a URL");
    }

    let pulled = Chart::with_files(&[
        ("templates/echo.yaml", ECHO),
        ("values.yaml", "db: {size: 1}"),
        ("charts/db/Chart.yaml", &chart_yaml("db", "1.0.0", &[])),
        ("charts/db/values.schema.json", &referring_to(&server.url())),
    ]);
    let commit = scene.commit(&format!("[...{RELEASE}, Helm.release({{ {} }})]", pulled.pin()));
    assert_has(&env.await_ready(&commit).to_string(), "since charts/db/values.schema.json refers");
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}
