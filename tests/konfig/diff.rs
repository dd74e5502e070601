//! `konfig diff`: the formats by field, risks, and `--against`. The conformance cases cover the other formats.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::git_repo::git;
use crate::support::manifests::{deployment, env_with_apps, object, project_of};
use crate::support::project::{KONFIG, Project, Run, checkout, env_of};
use crate::support::{sops, tools};

const CONFIG: &str = r#"{"root": ".", "envs": {}, "outDir": {"manifests": "out"}, "diff": {"baseline": "out"}}"#;

/// A project whose baseline is the render of `before`, and whose env is `after`.
fn changing_apps(before: &[(&str, &str)], after: &[(&str, &str)]) -> Project {
    let project = Project::with_env(&env_with_apps(before));
    project.write("konfig.json", CONFIG).run(&["build", "prod"]).succeeds();
    project.write("env/prod.ts", env_with_apps(after));
    project
}

fn changing(before: &str, after: &str) -> Project {
    changing_apps(&[("main", before)], &[("main", after)])
}

fn diff(project: &Project, format: &str) -> Run {
    project.run(&["diff", "prod", "--format", format])
}

pub fn commit(project: &Project) {
    for args in [&["init", "-q", "-b", "main"][..], &["add", "-A"], &["commit", "-qm", "Save"]] {
        Run::of(git().args(args).current_dir(project.root())).succeeds();
    }
}

fn api(tag: &str, more: &str) -> String {
    deployment("api", &format!("containers: [{more}{{name: api, image: '{tag}'}}]"))
}

#[test]
fn the_fields_format_matches_items_by_name_and_text_by_line() {
    let map =
        |middle: &str| object("v1", "ConfigMap", "c", &format!(r#"data: {{app.conf: "a\nb\nc\n{middle}\ne\n"}}"#));
    let gone = object("v1", "ServiceAccount", "old", "secrets: []");
    let new = object("v1", "ServiceAccount", "new", "secrets: []");
    let project = changing_apps(
        &[("web", &api("1.0", "")), ("base", &(map("d") + &gone))],
        &[("web", &api("1.1", "{name: proxy}, ")), ("base", &(map("D") + &new))],
    );
    let expected = r#"base
  ~ ConfigMap c
  ~   data["app.conf"]:
        @@ -2,4 +2,4 @@
        b
        c
  -     d
  +     D
        e
  + ServiceAccount new
  +   apiVersion: v1
  +   kind: ServiceAccount
  +   metadata:
  +     name: new
  +   secrets: []
  - ServiceAccount old

web
  ~ Deployment api
  ~   spec.template.spec.containers[api].image: 1.0 → 1.1
  +   spec.template.spec.containers[proxy]:
  +     name: proxy

Objects: 1 added, 2 changed, 1 removed
"#;
    assert_eq!(diff(&project, "fields").fails().prints("DiffNonEmpty").stdout, expected);
}

#[test]
fn the_fields_format_has_colour_only_when_it_is_wanted() {
    let project = changing(&api("1.0", ""), &api("1.1", ""));
    let command = || {
        let mut command = project.command(&["diff", "prod", "--format", "fields"]);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    };
    Run::of(&mut command()).never_prints("\u{1b}");
    Run::of(command().env("CLICOLOR_FORCE", "1")).prints("\u{1b}[33m~   spec.template");
}

#[test]
fn markdown_and_json_carry_the_same_change() {
    let project = changing(&api("1.0", ""), &api("1.1", ""));
    let path = "spec.template.spec.containers[api].image";
    let markdown = format!(
        "### konfig: 0 added, 1 changed, 0 removed\n\n#### `main`\n\n```diff\n! Deployment api\n!   {path}: 1.0 → 1.1\n```\n"
    );
    assert_eq!(diff(&project, "markdown").fails().stdout, markdown);
    let report = diff(&project, "json").fails().json();
    assert_eq!(report["counts"], json!({"added": 0, "changed": 1, "removed": 0}));
    assert_eq!(
        report["objects"][0]["fields"],
        json!([{"path": path, "change": "changed", "left": "1.0", "right": "1.1"}])
    );
    assert_eq!(report["entries"][1]["_tag"], "Changed");
}

#[test]
fn a_secret_whose_values_changed_is_named_without_them() {
    let secret = |word: &str| object("v1", "Secret", "gate", &format!("stringData: {{word: {word}-sesame, same: x}}"));
    let project = changing(&secret("old"), &secret("new"));
    diff(&project, "summary").succeeds().prints("matches baseline");
    for format in ["fields", "markdown"] {
        let run = diff(&project, format).succeeds().prints("Secret gate").never_prints("sesame").never_prints("same");
        run.prints("stringData.word: value changed (not shown)");
    }
    let report = diff(&project, "json").succeeds().never_prints("sesame").json();
    assert_eq!(
        report["objects"][0]["fields"],
        json!([{"path": "stringData.word", "change": "changed", "hidden": true}])
    );
    assert_eq!(report["counts"]["changed"], 1);
}

#[test]
fn a_baseline_that_is_not_yaml_is_an_error() {
    let project = changing(&api("1.0", ""), &api("1.0", ""));
    project.write("out/prod/main/Deployment-api.yaml", "a: [");
    diff(&project, "summary").fails().prints("YamlParseError").prints("main/Deployment-api.yaml");
}

#[test]
fn deletions_that_lose_data_are_pointed_out() {
    let claim = object("v1", "PersistentVolumeClaim", "disk", "spec: {}");
    let others = object("v1", "Namespace", "shop", "spec: {}")
        + &object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "kilns.example.com", "spec: {}")
        + &object("v1", "ConfigMap", "harmless", "data: {}");
    let run = diff(&changing(&(others + &claim), ""), "markdown").prints("**Warning: 3 risk(s)**");
    run.prints("- `Namespace shop` in `main`: is deleted, and with it everything in it")
        .prints("- `PersistentVolumeClaim disk` in `main`: is deleted, and with it its data")
        .prints("- `CustomResourceDefinition kilns.example.com` in `main`: is deleted");

    let moved = changing_apps(&[("a", &claim), ("b", "")], &[("a", ""), ("b", &claim)]);
    diff(&moved, "fields")
        .prints("(moved from a)")
        .prints("Risk: PersistentVolumeClaim disk in b: moves to another app");
}

/// Each edit is the collection, an object, a text in it and what replaces that text.
fn edits(unique: &str) -> Vec<(&'static str, String, &'static str, &'static str)> {
    let pod = "metadata: {labels: {app: a, v: one}}, spec: {containers: [{name: c, image: old}]";
    let workload = format!("selector: {{matchLabels: {{app: a}}}}, template: {{{pod}}}}}");
    let claim = "spec: {accessModes: [ReadWriteOnce], storageClassName: slow, resources: {requests: {storage: 2Gi}}}";
    let set =
        format!("spec: {{serviceName: one, {workload}, volumeClaimTemplates: [{{metadata: {{name: d}}, {claim}}}]}}");
    let job = format!("spec: {{parallelism: 1, template: {{{pod}, restartPolicy: Never}}}}}}");
    let kinds: [(_, _, _, &str, &[_]); 10] = [
        (
            "deployments",
            "apps/v1",
            "Deployment",
            &format!("spec: {{{workload}}}"),
            &[("{app: a}", "{v: one}"), ("old", "new")],
        ),
        ("daemonsets", "apps/v1", "DaemonSet", &format!("spec: {{{workload}}}"), &[("{app: a}", "{v: one}")]),
        (
            "statefulsets",
            "apps/v1",
            "StatefulSet",
            &set,
            &[
                ("serviceName: one", "serviceName: two"),
                ("2Gi", "3Gi"),
                ("serviceName", "podManagementPolicy: Parallel, serviceName"),
                ("serviceName", "podManagementPolicy: OrderedReady, serviceName"),
            ],
        ),
        ("jobs", "batch/v1", "Job", &job, &[("old", "new"), ("parallelism: 1", "parallelism: 2")]),
        (
            "persistentvolumeclaims",
            "v1",
            "PersistentVolumeClaim",
            claim,
            &[("slow", "fast"), ("Once", "Many"), ("2Gi", "1500Mi"), ("2Gi", "2048Mi")],
        ),
        (
            "services",
            "v1",
            "Service",
            "spec: {ports: [{port: 80}]}",
            &[("ports", "clusterIP: None, ports"), ("80", "81")],
        ),
        (
            "secrets",
            "v1",
            "Secret",
            "stringData: {k: old}",
            &[("stringData", "type: other, stringData"), ("stringData", "type: Opaque, stringData"), ("old", "new")],
        ),
        ("configmaps", "v1", "ConfigMap", "immutable: true, data: {k: old}", &[("old", "new")]),
        (
            "rolebindings",
            "rbac.authorization.k8s.io/v1",
            "RoleBinding",
            "roleRef: {kind: Role, name: old}",
            &[("old", "new")],
        ),
        (
            "storageclasses",
            "storage.k8s.io/v1",
            "StorageClass",
            "provisioner: example.com/a, parameters: {k: old}",
            &[("old", "new")],
        ),
    ];
    let each = kinds.iter().flat_map(|kind| kind.4.iter().map(move |edit| (kind, edit))).enumerate();
    each.map(|(n, (kind, edit))| (kind.0, object(kind.1, kind.2, &format!("e{n}-{unique}"), kind.3), edit.0, edit.1))
        .collect()
}

#[test]
fn an_edit_is_a_risk_exactly_when_the_api_server_refuses_it() {
    let cluster = Cluster::shared();
    let namespace = cluster.namespace();
    let edits = edits(&namespace.replace(|c: char| !c.is_ascii_digit(), ""));
    let before: String = edits.iter().map(|(_, yaml, ..)| yaml.as_str()).collect();
    let after: String = edits.iter().map(|(_, yaml, from, to)| yaml.replace(from, to)).collect();
    let report = diff(&changing(&before, &after), "json").json();
    for (collection, yaml, from, to) in &edits {
        let [old, new] = [yaml, &yaml.replace(from, to)].map(|yaml| serde_yaml::from_str::<Value>(yaml).unwrap());
        let (version, name) = (old["apiVersion"].as_str().unwrap(), old["metadata"]["name"].as_str().unwrap());
        let scope = if *collection == "storageclasses" { String::new() } else { format!("/namespaces/{namespace}") };
        let path = format!("/{}/{version}{scope}/{collection}", if version == "v1" { "api" } else { "apis" });
        cluster.create(&path, &old);
        let mut patch = new.clone();
        if old["spec"]["selector"] != new["spec"]["selector"] {
            patch["spec"]["selector"]["matchLabels"]["app"] = Value::Null;
        }
        let (status, answer) = cluster.request(Method::PATCH, &format!("{path}/{name}?dryRun=All"), Some(&patch));
        let change = report["objects"].as_array().unwrap().iter().find(|object| object["name"] == name).unwrap();
        assert_eq!(change["risks"] != json!([]), status != 200, "{collection}, {from} to {to}: {change}\n{answer}");
    }
}

#[test]
fn against_compares_the_working_tree_with_a_revision() {
    let project = project_of(&api("1.0", ""));
    commit(&project);
    project.run(&["diff", "prod", "--against", "main"]).succeeds().prints("OK — env 'prod' matches main");
    project.write("env/prod.ts", env_with_apps(&[("main", &api("1.1", ""))]));
    commit(&project);
    project.write("env/prod.ts", env_with_apps(&[("main", &api("1.2", ""))]));
    let files = project.tree("");

    project.run(&["diff", "prod", "--against", "HEAD~1", "--format", "fields"]).fails().prints("image: 1.0 → 1.2");
    let from_below = Run::of(project.command(&["diff", "prod", "--against", "HEAD"]).current_dir(project.path("env")));
    assert_eq!(from_below.fails().prints("DiffNonEmpty").stdout, "~ main/Deployment-api.yaml\n");
    assert!(project.tree("") == files, "the diff wrote something");
}

#[test]
fn against_says_what_is_wrong_with_the_revision() {
    let project = Project::with_env("export default (");
    project.run(&["diff", "prod", "--against", "main"]).fails().prints("no git repository");
    commit(&project);
    let good = env_with_apps(&[("main", &api("1.0", ""))]);
    project.write("env/prod.ts", &good).write("env/fresh.ts", &good);
    project.run(&["diff", "prod", "--against", "nope"]).fails().prints("RefNotFound").prints("nope");
    project.run(&["diff", "prod", "--against", "main"]).fails().prints("cannot render main").prints("env/prod.ts:1:");
    project
        .run(&["diff", "fresh", "--against", "main"])
        .prints("main has no env 'fresh'")
        .prints("+ main/Deployment-api.yaml");
}

#[test]
fn against_does_not_take_an_error_of_project_code_for_a_missing_env() {
    let project = Project::with_env(&env_of("[Manifest.make(() => Effect.fail({ _tag: 'EnvEntryNotFound' }))]"));
    commit(&project);
    project.write("env/prod.ts", env_of("[]"));
    project.run(&["diff", "prod", "--against", "main"]).fails().prints("cannot render main").never_prints("has no env");
}

#[test]
fn against_sees_through_fresh_ciphertext() {
    let (key, recipient) = sops::age_key();
    let env = |word: &str| {
        let secret = "Secret.define({ name: 'gate', namespace: 'shop', env: { word: 'WORD' } })";
        let backend = format!("Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }})");
        let source = format!("SecretSource.literal({{ data: {{ word: '{word}-sesame' }} }})");
        "import { SecretSource } from '@konfig.ts/env'\nimport { Secret } from '@konfig.ts/k8s'\nimport { Sops } from '@konfig.ts/sops'\n"
            .to_owned()
            + &env_of(&format!("[Secret.bind({{ secret: {secret}, backend: {backend}, source: {source} }}).manifest]"))
    };
    let project = Project::with_env(&env("old"));
    commit(&project);
    let args = ["diff", "prod", "--against", "main", "--format", "fields"];
    let run = || Run::of(project.command(&args).env("PATH", tools::search_path()));
    run().succeeds().prints("matches main");
    project.write("env/prod.ts", env("new"));
    run().fails().prints("[gate].stringData.word: value changed").never_prints("sesame").never_prints("ENC[");
    project.run(&["build", "prod"]).succeeds();
    assert!(sops::decrypt(&project.read("out/prod/main/SopsSecret-gate.yaml"), &key).contains("new-sesame"));
}

#[test]
fn against_renders_charts_from_the_cache_of_the_working_tree() {
    let archive = std::fs::read(checkout("tests/conformance/cases/helm-release/chart-repo/hive-1.2.0.tgz")).unwrap();
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&archive));
    let env = |name: &str| {
        let chart = format!("repo: 'http://127.0.0.1:1', chart: 'hive', version: '1.2.0', digest: '{digest}'");
        env_of(&format!("[Helm.release({{ {chart}, releaseName: '{name}', values: {{}} }})]"))
    };
    let project = Project::with_env(&env("before"));
    commit(&project);
    project
        .write(&format!(".konfig/helm-cache/hive-1.2.0-{}.tgz", &digest[..12]), archive)
        .write("env/prod.ts", env("after"));
    let run = Run::of(project.command(&["diff", "prod", "--against", "main"]).env("PATH", tools::search_path()));
    run.prints("DiffNonEmpty").prints("-before").prints("-after");
}

#[test]
fn the_ci_recipe_passes_with_or_without_differences_and_fails_on_a_broken_render() {
    let docs = std::fs::read_to_string(checkout("docs/previews.md")).unwrap();
    let step = docs.lines().find_map(|line| line.trim().strip_prefix("run: konfig ")).unwrap();
    let project = project_of(&api("1.0", ""));
    commit(&project);
    let after_committing = |path: &str, text: &str| {
        commit(project.write(path, text));
        let mut shell = std::process::Command::new("sh");
        Run::of(shell.args(["-ec", &format!("\"$0\" {step}"), KONFIG]).current_dir(project.root()))
    };
    after_committing("README.md", "Nothing that renders").succeeds();
    assert_eq!(project.read("diff.md"), "### konfig: no changes to any object\n");
    after_committing("env/prod.ts", &env_with_apps(&[("main", &api("1.1", ""))])).succeeds();
    assert!(project.read("diff.md").contains("image: 1.0 → 1.1"));
    after_committing("env/prod.ts", "export default (").fails();
}

#[test]
fn against_sees_the_same_paths_and_the_files_that_git_does_not_hold() {
    let elsewhere = Project::empty();
    elsewhere.write("shared.txt", "outside");
    let read = format!(
        "[{:?}, 'local/key.txt', 'kept.txt'].map((path) => readFileSync(path, 'utf8'))",
        elsewhere.path("shared.txt")
    );
    let data = format!("{{ files: {read}.join(), here: import.meta.url, cwd: process.cwd() }}");
    let env = env_of(&format!("[{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: 'c' }}, data: {data} }}]"));
    let project = Project::with_env(&format!("import {{ readFileSync }} from 'node:fs'\n{env}"));
    commit(project.write(".gitignore", "local/").write("local/key.txt", "ignored").write("kept.txt", "old"));
    project.write("kept.txt", "new");
    let report = project.run(&["diff", "prod", "--against", "main", "--format", "json"]).fails().json();
    let change = json!({"path": "data.files", "change": "changed", "left": "outside,ignored,old", "right": "outside,ignored,new"});
    assert_eq!(report["objects"][0]["fields"], json!([change]));
}
