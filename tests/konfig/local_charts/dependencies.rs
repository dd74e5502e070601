//! A local chart's dependencies, against what `helm dependency` makes of the same chart.

use std::fs;

use serde_json::Value;

use super::{ECHO, assert_refused, build, built, chart, chart_yaml, helm, names, project, templated};
use crate::support::charts::serve_folder;
use crate::support::http_server::HttpServer;
use crate::support::project::Project;

/// A chart repository that has versions of the chart `db`.
struct Shelf {
    folder: Project,
    server: HttpServer,
}

impl Shelf {
    fn with(versions: &[&str]) -> Self {
        let folder = Project::empty();
        let shelf = Shelf { server: serve_folder(folder.root().to_owned()), folder };
        versions.iter().for_each(|version| shelf.publish(version));
        shelf
    }

    fn publish(&self, version: &str) {
        chart(&self.folder, "db", version, &[]);
        helm(&self.folder, &["package", "db"]);
        helm(&self.folder, &["repo", "index", "."]);
    }

    fn dependency(&self, rest: &str) -> String {
        format!("name: db, repository: '{}', {rest}", self.server.url())
    }
}

/// Has helm write the lock of `web`, and gives what it then renders. The archives that it fetched are removed again.
fn lock(project: &Project) -> Vec<Value> {
    helm(project, &["dependency", "update", "web"]);
    let expected = templated(project, &["web", "web"]);
    for archive in project.tree("web/charts").keys().filter(|path| !path.contains('/')) {
        fs::remove_file(project.path(&format!("web/charts/{archive}"))).unwrap();
    }
    expected
}

fn versions(objects: &[Value]) -> Vec<String> {
    let versions = objects.iter().map(|it| it["data"]["version"].as_str().unwrap());
    names(objects).into_iter().zip(versions).map(|(name, version)| format!("{name} {version}")).collect()
}

#[test]
fn every_kind_of_dependency_comes_at_its_locked_version_and_nothing_is_written_to_the_chart() {
    let (shelf, project) = (Shelf::with(&["1.0.0", "1.1.0", "2.0.0"]), project("path: 'web'"));
    let dependencies = [
        &shelf.dependency("version: '>=1.0.0 <2.0.0', import-values: [{parent: from, child: x}], tags: [data]"),
        &shelf.dependency("version: ^1.0, alias: copy, enabled: true"),
        &shelf.dependency("version: 2.0.0, alias: next"),
        &shelf.dependency("version: 2.0.0, alias: unused, condition: unused.enabled"),
        "name: lib, version: 0.1, repository: 'file://../libs/lib'",
        "name: own, version: '*'",
    ];
    chart(&project, "web", "1.0.0", &dependencies);
    chart(&project, "libs/lib", "0.1.3", &[]);
    chart(&project, "web/charts/own", "3.0.0", &[]);
    project.write("web/values.yaml", "unused: {enabled: false}\ncopy: {size: 2}").write("web/.helmignore", "*.txt");
    project.write("libs/lib/.helmignore", "*.md").write("libs/lib/a.txt", "").write("libs/lib/a.md", "");
    let expected = lock(&project);
    shelf.publish("1.2.0");

    let before = (project.tree("web"), project.tree("libs"));
    assert_eq!(built(&project), expected);
    let all = ["web-copy 1.1.0", "web-db 1.1.0", "web-lib 0.1.3", "web-next 2.0.0", "web-own 3.0.0", "web-web 1.0.0"];
    assert_eq!(versions(&expected), all);
    assert_eq!((project.tree("web"), project.tree("libs")), before);
}

#[test]
fn without_a_lock_the_newest_version_in_the_range_is_taken() {
    let (shelf, project) = (Shelf::with(&["1.0.0", "1.1.0", "2.0.0"]), project("path: 'web'"));
    chart(&project, "web", "1.0.0", &[&shelf.dependency("version: 1.x")]);
    assert_eq!(versions(&built(&project)), ["web-db 1.1.0", "web-web 1.0.0"]);
    build(&project).prints("[unpinned-chart]");
}

#[test]
fn a_chart_of_api_version_1_has_its_dependencies_in_requirements() {
    let (shelf, project) = (Shelf::with(&["1.0.0"]), project("path: 'web'"));
    project.write("web/Chart.yaml", "apiVersion: v1\nname: web\nversion: 1.0.0").write("web/templates/echo.yaml", ECHO);
    project.write("web/requirements.yaml", format!("dependencies:\n- {{{}}}", shelf.dependency("version: 1.x")));
    let expected = lock(&project);
    shelf.publish("1.1.0");
    assert_eq!(built(&project), expected);
    assert!(project.path("web/requirements.lock").exists() && expected.len() == 2);
}

#[test]
fn vendored_dependencies_are_taken_as_they_are_until_one_is_missing() {
    let (shelf, project) = (Shelf::with(&["1.0.0", "1.1.0"]), project("path: 'web'"));
    let (db, lib) = (shelf.dependency("version: 1.x"), "name: lib, version: 1.0.0, repository: 'file://../lib'");
    chart(&project, "web", "1.0.0", &[&db, lib]);
    chart(&project, "web/charts/lib", "1.0.0", &[]);
    project.write("web/charts/db-1.0.0.tgz", fs::read(shelf.folder.path("db-1.0.0.tgz")).unwrap());
    let vendored = built(&project);
    assert_eq!(vendored, templated(&project, &["web", "web"]));
    assert_eq!(versions(&vendored), ["web-db 1.0.0", "web-lib 1.0.0", "web-web 1.0.0"]);
    assert!(!project.path(".konfig/helm-cache").exists(), "nothing was fetched");

    fs::rename(project.path("web/charts/lib"), project.path("lib")).unwrap();
    let rebuilt = built(&project);
    assert_eq!(versions(&rebuilt)[0], "web-db 1.1.0");
    assert_eq!(rebuilt, lock(&project));
}

#[test]
fn a_file_dependency_gets_its_own_dependencies_unless_they_go_in_a_circle() {
    let (shelf, project) = (Shelf::with(&["1.0.0"]), project("path: 'web'"));
    let on = |name: &str| format!("name: {name}, version: 1.0.0, repository: 'file://../{name}'");
    chart(&project, "web", "1.0.0", &[&on("api")]);
    chart(&project, "api", "1.0.0", &[&on("base"), &shelf.dependency("version: 1.0.0")]);
    chart(&project, "base", "1.0.0", &[&on("api")]);
    assert_refused(&project, "these charts depend on one another: api -> base -> api").prints("base/Chart.yaml:5:");

    chart(&project, "base", "1.0.0", &[]);
    let objects = built(&project);
    assert_eq!(names(&objects), ["web-api", "web-base", "web-db", "web-web"]);
    helm(&project, &["dependency", "update", "api"]);
    assert_eq!(objects, lock(&project));
}

#[test]
fn a_lock_that_is_out_of_step_is_an_error_with_its_cause_and_line() {
    let (shelf, project) = (Shelf::with(&["1.0.0"]), project("path: 'web'"));
    let (db, lib) = (shelf.dependency("version: 1.x"), "name: lib, version: 1.x, repository: 'file://../lib'");
    chart(&project, "web", "1.0.0", &[lib, &db]);
    chart(&project, "lib", "1.0.0", &[]);
    lock(&project);
    for (dependencies, cause, place) in [
        (&[lib, &db.replace("1.x", "2.x")][..], "it has db 1.0.0, and the chart asks for 2.x", "web/Chart.yaml:6:6"),
        (&[lib, &db.replace("', v", "/new', v")], "it has db from another repository", "web/Chart.yaml:6:6"),
        (&[lib, &db, "name: cache, version: 1.0.0"], "it lacks cache", "web/Chart.yaml:7:6"),
        (&[lib], "it has db, which the chart does not ask for", "web/Chart.lock:5:3"),
        (&[lib, &format!("{db}, alias: b")], "the list of dependencies was edited", "web/Chart.lock:8:1"),
    ] {
        project.write("web/Chart.yaml", chart_yaml("web", "1.0.0", dependencies));
        let cause = format!("web/Chart.lock is out of step: {cause}");
        assert_refused(&project, &cause).prints(place).prints("helm dependency update");
    }
    chart(&project, "web", "1.0.0", &[lib, &db]);
    chart(&project, "lib", "1.1.0", &[]);
    assert_refused(&project, r#"lib holds lib 1.1.0, and not lib "1.0.0""#).prints("web/Chart.yaml:5:6");
}

#[test]
fn a_repository_that_is_given_by_name_comes_from_the_lock() {
    let (shelf, project) = (Shelf::with(&["1.0.0"]), project("path: 'web'"));
    chart(&project, "web", "1.0.0", &["name: db, version: 1.x, repository: '@konfig-test-shelf'"]);
    assert_refused(&project, r#"no repository named "konfig-test-shelf""#).prints("web/Chart.yaml:5:6");

    let settings = ["--repository-config", "helm/repositories.yaml", "--repository-cache", "helm"];
    helm(&project, &[&["repo", "add", "konfig-test-shelf", &shelf.server.url()][..], &settings].concat());
    helm(&project, &[&["dependency", "update", "web"][..], &settings].concat());
    fs::remove_dir_all(project.path("web/charts")).unwrap();
    assert_eq!(names(&built(&project)), ["web-db", "web-web"]);
}

#[test]
fn a_dependency_that_cannot_be_had_is_an_error_at_its_line() {
    let (shelf, project) = (Shelf::with(&["1.0.0"]), project("path: 'web'"));
    chart(&project, "lib", "1.0.0", &[]);
    for (dependency, cause) in [
        ("name: db, version: 1.0.0", "it names no repository, and is not in charts/"),
        ("name: db, version: 1.0.0, repository: 'file://../db'", "cannot read db: it does not exist"),
        (
            "name: db, version: 1.0.0, repository: 'file://../../db'",
            "cannot read ../db: it leads outside the repository",
        ),
        ("name: db, version: 1.0.0, repository: 'file:///db'", "it leads outside the repository"),
        ("name: db, version: 1.0.0, repository: 'file://../lib'", r#"lib holds lib 1.0.0, and not db "1.0.0""#),
        (&shelf.dependency("version: 9.0.0"), "9.0.0"),
    ] {
        chart(&project, "web", "1.0.0", &[dependency]);
        assert_refused(&project, cause).prints("cannot get the dependency db of web").prints("web/Chart.yaml:5:6");
    }
}
