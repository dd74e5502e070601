//! `Helm.release({path})` and `valuesFiles` with the real helm, on the command line.

mod dependencies;
mod inputs;
mod options;

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::project::{Project, Run, env_of};
use crate::support::sdk::yaml;
use crate::support::tools;

/// A ConfigMap that is named after its chart, and tells what the chart sees.
pub const ECHO: &str = r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
  files: "{{ range $path, $_ := .Files }}{{ $path }} {{ end }}"
"#;

/// The Chart.yaml of a chart with these `dependencies`, the inside of a YAML list.
pub fn chart_yaml(name: &str, version: &str, dependencies: &[&str]) -> String {
    let list: String = dependencies.iter().map(|it| format!("  - {{{it}}}\n")).collect();
    format!("apiVersion: v2\nname: {name}\nversion: {version}\ndependencies:\n{list}")
}

/// A project in edition 2 whose sources are in `src/`, so that the build cache knows of a chart only by its reads.
fn project(options: &str) -> Project {
    let project = Project::empty();
    configure(&project, json!({}));
    release(&project, options);
    project
}

fn configure(project: &Project, changes: Value) {
    let mut config = json!({"edition": 2, "root": "src", "envs": {}, "outDir": {"manifests": "out"}});
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    project.write("konfig.json", config.to_string());
}

/// The call is on line 4 of the env.
fn release(project: &Project, options: &str) {
    project.write("src/env/prod.ts", env_of(&format!("[\nHelm.release({{ {options} }})]")));
}

/// Writes a chart that has the template [`ECHO`]. It is named after its folder.
fn chart(project: &Project, folder: &str, version: &str, dependencies: &[&str]) {
    let name = folder.rsplit('/').next().unwrap();
    project.write(&format!("{folder}/Chart.yaml"), chart_yaml(name, version, dependencies));
    project.write(&format!("{folder}/templates/echo.yaml"), ECHO);
}

#[track_caller]
fn helm(project: &Project, args: &[&str]) -> String {
    let home = Project::empty();
    let mut helm = tools::command("helm");
    for variable in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
        helm.env(variable, home.root());
    }
    Run::of(helm.args(args).current_dir(project.root())).succeeds().stdout
}

fn build(project: &Project) -> Run {
    project.run(&["build", "prod"])
}

/// The objects that a build writes, sorted by kind and name.
#[track_caller]
fn built(project: &Project) -> Vec<Value> {
    build(project).succeeds();
    sorted(project.tree("src/out/prod/main").values().map(|text| yaml(str::from_utf8(text).unwrap())).collect())
}

/// The objects of a plain `helm template`, in the order of [`built`].
#[track_caller]
fn templated(project: &Project, args: &[&str]) -> Vec<Value> {
    let output = helm(project, &[&["template"], args].concat());
    sorted(format!("\n{output}").split("\n---\n").map(yaml).filter(|it| !it.is_null()).collect())
}

fn sorted(mut objects: Vec<Value>) -> Vec<Value> {
    objects.sort_by_key(|it| format!("{} {}", it["kind"], it["metadata"]["name"]));
    objects
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|it| it["metadata"]["name"].as_str().unwrap()).collect()
}

/// The build fails with this cause and the line of the call, names no scratch folder, and writes nothing.
#[track_caller]
fn assert_refused(project: &Project, cause: &str) -> Run {
    let run = build(project).fails().prints(cause).prints("env/prod.ts:4:").never_prints("/excerpt");
    assert!(!project.path("src/out").exists());
    run
}

#[test]
fn a_folder_and_its_package_give_what_helm_gives_under_the_name_of_the_chart() {
    let project = project("path: 'charts/web', values: { size: 2 }");
    chart(&project, "charts/web", "1.0.0", &[]);
    project.write("charts/web/Chart.yaml", chart_yaml("shop", "1.0.0", &[]));
    project.write("charts/web/values.yaml", "size: 1\ncolour: red\n").write("charts/web/files/ü b.txt", "");
    project.write(&format!("charts/web/files/{}.txt", "long".repeat(40)), "");
    let expected = templated(&project, &["shop", "charts/web", "--set", "size=2"]);
    let before = project.tree("charts");
    assert_eq!(built(&project), expected);
    assert_eq!(names(&expected), ["shop-shop"]);
    assert_eq!(project.tree("charts"), before);

    helm(&project, &["package", "charts/web"]);
    release(&project, "path: 'shop-1.0.0.tgz', values: { size: 2 }");
    assert_eq!(built(&project), expected);
}

#[test]
fn helmignore_is_read_as_helm_reads_it() {
    let project = project("path: 'web'");
    chart(&project, "web", "1.0.0", &[]);
    chart(&project, "web/charts/inner", "1.0.0", &[]);
    for path in ["a.txt", "b.md", "docs/a.txt", "docs/deep/b.md", "conf/docs", "{a,b}", "charts/inner/a.txt"] {
        project.write(&format!("web/{path}"), "");
    }
    project.write("web/templates/.swap.yaml", "{{ broken").write("web/charts/inner/.helmignore", "a.txt");
    for rules in ["", "*.txt", "/*.txt\r\n#b.md", "\u{FEFF}docs/", "docs/*", "{a,b}\n[^a].md", "![a-zC.]*"] {
        project.write("web/.helmignore", rules);
        assert_eq!(built(&project), templated(&project, &["web", "web"]), "{rules}");
    }
    fs::remove_dir_all(project.path("src/out")).unwrap();
    project.write("web/.helmignore", "a.txt\n**/b.md\n");
    assert_refused(&project, "helm does not support `**`").prints("web/.helmignore:2:1");
}

#[test]
fn links_are_followed_inside_the_repository_only() {
    let (project, outside) = (project("path: 'web'"), Project::empty());
    chart(&project, "web", "1.0.0", &[]);
    project.write("shared/a.txt", "");
    outside.write("private.txt", "");
    let link = project.path("web/linked");
    let out = "cannot read web/linked: it leads outside the repository";
    for (target, cause) in [
        (outside.path("private.txt"), out),
        (outside.root().to_owned(), out),
        (".".into(), "cannot read web/linked: a link leads back to a folder that holds it"),
        ("linked".into(), "cannot read web/linked: Too many levels of symbolic links"),
        ("absent".into(), "cannot read web/linked: it does not exist"),
    ] {
        symlink(target, &link).unwrap();
        assert_refused(&project, cause);
        fs::remove_file(&link).unwrap();
    }
    symlink("../shared", &link).unwrap();
    symlink("../shared", project.path("web/again")).unwrap();
    assert_eq!(built(&project)[0]["data"]["files"], "again/a.txt linked/a.txt ");

    symlink(outside.root(), project.path("web/ignored")).unwrap();
    project.write("web/.helmignore", "ignored");
    build(&project).succeeds();
}

#[test]
fn what_is_no_chart_is_refused_with_its_path() {
    let project = project("");
    project
        .write("empty/a.txt", "")
        .write("nameless/Chart.yaml", "version: 1.0.0")
        .write("broken/Chart.yaml", "a: b\nc: [");
    chart(&project, "web", "1.0.0", &[]);
    project.write("web/charts/db-1.0.0.tgz", "no archive");
    for (path, cause) in [
        ("absent", "cannot read absent: it does not exist"),
        ("../elsewhere", "cannot read ../elsewhere: it leads outside the repository"),
        ("empty", "cannot read empty: it is no folder with a Chart.yaml"),
        ("empty/a.txt", "cannot read empty/a.txt as a chart's archive"),
        ("web/Chart.yaml", "cannot read web/Chart.yaml as a chart's archive"),
        ("nameless", "nameless/Chart.yaml has no `name`"),
        ("broken", "broken/Chart.yaml, line 3"),
        ("web", "cannot read web/charts/db-1.0.0.tgz as a chart's archive"),
    ] {
        release(&project, &format!("path: '{path}'"));
        assert_refused(&project, cause);
    }
}

#[test]
fn errors_of_helm_name_the_files_of_the_repository() {
    let project = project("path: 'charts/web', valuesFiles: ['values/prod.yaml']");
    chart(
        &project,
        "charts/web",
        "1.0.0",
        &["name: db, version: 1.0.0, repository: 'file://../../libs/db', alias: store"],
    );
    chart(&project, "libs/db", "1.0.0", &[]);
    project.write("values/prod.yaml", "a: [");
    assert_refused(&project, "failed to parse values/prod.yaml").prints("helm template web charts/web ");
    project.write("values/prod.yaml", "");
    for (folder, content, cause) in [
        ("charts/web", "\n{{ broken", "(charts/web/templates/bad.yaml:2)"),
        ("charts/web", "a: b: c", "YAML parse error on charts/web/templates/bad.yaml"),
        ("libs/db", "{{ fail \"no size\" }}", "(libs/db/templates/bad.yaml:1:3): no size"),
    ] {
        let path = format!("{folder}/templates/bad.yaml");
        project.write(&path, content);
        assert_refused(&project, cause);
        fs::remove_file(project.path(&path)).unwrap();
    }
}

#[test]
fn crds_test_hooks_and_repeated_objects_are_treated_as_those_of_a_pulled_chart() {
    let project = project("path: 'web', namespace: 'shop'");
    chart(&project, "web", "1.0.0", &[]);
    let hook = "apiVersion: v1\nkind: Pod\nmetadata: {name: probe, annotations: {helm.sh/hook: test}}";
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: kilns}";
    project
        .write("web/templates/twice.yaml", ECHO)
        .write("web/templates/hook.yaml", hook)
        .write("web/crds/kilns.yaml", crd);
    let objects = built(&project);
    assert_eq!((names(&objects), &objects[0]["metadata"]["namespace"]), (vec!["web-web", "kilns"], &json!("shop")));
    build(&project)
        .prints("chart web (release 'web') gives ConfigMap shop/web-web more than once")
        .never_prints("crds-left-out");

    configure(&project, json!({"edition": 1}));
    assert_eq!(names(&built(&project)), ["web-web", "probe"]);
    build(&project).prints("[crds-left-out]");
}

#[test]
fn a_file_that_is_too_large_for_helm_is_named() {
    let project = project("path: 'web'");
    chart(&project, "web", "1.0.0", &[]);
    assert_refused(project.write("web/big.bin", vec![b'x'; 6 << 20]), "put big.bin in .helmignore");
}
