//! An Application's Helm source gives what helm prints when it is run as Argo CD runs it.

use serde_json::{Value, json};

use super::{build, built, estate_of, files_of, objects_in, objects_of};
use crate::support::charts::Chart;
use crate::support::project::{Project, Run};
use crate::support::tools;

const CHART: [(&str, &str); 6] = [
    ("Chart.yaml", "apiVersion: v2\nname: sample\nversion: 1.0.0\n"),
    ("values.yaml", "from: defaults\nprobe: {path: /}\n"),
    ("values-prod.yaml", "from: prod\nprod: true\n"),
    (
        "crds/kiln.yaml",
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: kilns.example.com}\n",
    ),
    ("templates/test.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: test, annotations: {helm.sh/hook: test}}\n"),
    (
        "templates/facts.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: facts\n  labels: null\ndata:\n  \
         values: {{ toJson .Values | quote }}\n  release: {{ .Release.Name }} in {{ .Release.Namespace }}\n  \
         cluster: {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has \"example.com/v1\" }}\n",
    ),
];

/// An estate whose app `web` has these sources, with the chart in `charts/web`.
fn with_chart(source: Value, files: &[(&str, &str)]) -> Project {
    let project = estate_of(source, files);
    for (path, content) in CHART {
        project.write(&format!("charts/web/{path}"), content);
    }
    project
}

fn local(options: Value, files: &[(&str, &str)]) -> Project {
    with_chart(json!({"path": "charts/web", "helm": options}), files)
}

/// Builds the project, and compares the app's objects with those of `helm template` with these arguments.
#[track_caller]
fn assert_as_helm(project: &Project, arguments: &str) {
    build(project).succeeds();
    let mut helm = tools::command("helm");
    helm.args(["template", "."]).args(arguments.split_whitespace()).current_dir(project.path("charts/web"));
    assert_eq!(objects_of(project, "web"), objects_in(&Run::of(&mut helm).succeeds().stdout));
}

fn values_of(project: &Project) -> Value {
    serde_json::from_str(built(project, "web/ConfigMap-facts.yaml")["data"]["values"].as_str().unwrap()).unwrap()
}

const USUAL: &str = "--name-template web --namespace shop --include-crds";

#[test]
fn a_chart_is_found_by_its_files_and_gets_the_names_of_the_application() {
    let project = with_chart(json!({"path": "charts/web", "directory": {"recurse": false}}), &[]);
    assert_as_helm(&project, USUAL);
    assert_eq!(files_of(&project, "web").len(), 3);
}

#[test]
fn each_switch_reaches_helm() {
    let options = json!({
        "releaseName": "shopfront", "namespace": "other", "kubeVersion": "v1.30.2-eks-1", "apiVersions": ["example.com/v1"],
        "skipCrds": true, "skipTests": true, "skipSchemaValidation": true, "version": "v3", "passCredentials": true,
    });
    let project = local(options, &[("charts/web/values.schema.json", r#"{"required": ["absent"]}"#)]);
    let arguments = "--name-template shopfront --namespace other --kube-version 1.30.2 --api-versions example.com/v1";
    assert_as_helm(&project, &format!("{arguments} --skip-tests --skip-schema-validation"));
    assert_eq!(built(&project, "web/ConfigMap-facts.yaml")["data"]["cluster"], "v1.30.2 true");
}

#[test]
fn files_come_first_then_the_inline_values_and_parameters_win() {
    let options = json!({
        "valueFiles": ["values-prod.yaml", "/envs/$ARGOCD_APP_NAME.yaml", "absent.yaml"],
        "ignoreMissingValueFiles": true,
        "values": "ignored: true",
        "valuesObject": {"inline": "yes", "replicas": 1000000, "probe": null, "tag": "inline"},
        "parameters": [
            {"name": "tag", "value": "007", "forceString": true},
            {"name": "hosts", "value": "a,b"},
            {"name": "ports", "value": "{80,443}"},
            {"name": "owner", "value": "${ARGOCD_APP_NAMESPACE}-$$5"},
        ],
        "fileParameters": [{"name": "script", "path": "../../envs/run.sh"}],
    });
    let project = local(
        options,
        &[
            ("envs/web.yaml", "from: env\ninline: no\n"),
            ("envs/run.sh", "echo a,b\n"),
            ("inline.yaml", "{inline: 'yes', replicas: 1000000, probe: null, tag: inline}\n"),
        ],
    );
    let files = "-f values-prod.yaml -f ../../envs/web.yaml -f ../../inline.yaml --set-file script=../../envs/run.sh";
    assert_as_helm(
        &project,
        &format!(r"{USUAL} {files} --set-string tag=007 --set hosts=a\,b --set ports={{80,443}} --set owner=shop-$5"),
    );
    let expected = json!({
        "from": "env", "prod": true, "inline": "yes", "replicas": 1000000, "tag": "007", "hosts": "a,b", "ports": [80, 443],
        "owner": "shop-$5", "script": "echo a,b\n",
    });
    assert_eq!(values_of(&project), expected);
}

#[test]
fn a_glob_gives_its_files_in_order_and_a_named_file_keeps_its_own_place() {
    let project = local(
        json!({"valueFiles": ["/envs/c.yaml", "/envs/**/*.yaml"]}),
        &[("envs/b.yaml", "{bc: b, ab: b}"), ("envs/c.yaml", "{bc: c}"), ("envs/a/deep.yaml", "{ab: deep}")],
    );
    build(&project).succeeds();
    assert_eq!([&values_of(&project)["bc"], &values_of(&project)["ab"]], ["b", "deep"]);
    build(project.write("envs/a/later.yaml", "{ab: later}")).succeeds();
    assert_eq!(values_of(&project)["ab"], "later");
}

#[test]
fn override_files_patch_the_options_and_cannot_move_the_source() {
    let project = local(
        json!({"releaseName": "kept", "values": "text: 010", "parameters": [{"name": "gone", "value": "1"}]}),
        &[
            (
                "charts/web/.argocd-source.yaml",
                "path: elsewhere\nhelm: {skipCrds: true, parameters: [{name: tag, value: all}]}\n",
            ),
            ("charts/web/.argocd-source-web.yaml", "helm: {parameters: [{name: tag, value: own}]}\n"),
            ("charts/web/.argocd-source-api.yaml", "helm: {releaseName: api}\n"),
        ],
    );
    assert_as_helm(&project, "--name-template kept --namespace shop --set tag=own --set text=8");
}

#[test]
fn a_chart_from_a_repository_reads_values_from_its_archive_and_from_another_source() {
    let chart = Chart::with_files(&CHART);
    let helm = json!({"valueFiles": ["values-prod.yaml", "absent.yaml", "$values/envs/web.yaml"], "ignoreMissingValueFiles": true});
    let sources = json!([
        {"repoURL": chart.server.url(), "chart": "sample", "targetRevision": "1.*", "helm": helm},
        {"ref": "values", "targetRevision": "main"},
    ]);
    let project = with_chart(sources, &[("envs/web.yaml", "from: env\n")]);
    assert_as_helm(&project, &format!("{USUAL} -f values-prod.yaml -f ../../envs/web.yaml"));
    project.run(&["validate", "prod"]).succeeds().prints("[unpinned-chart]");
    project.run(&["lock"]).succeeds();
    project.run(&["validate", "prod"]).succeeds().never_prints("[unpinned-chart]");
}

#[test]
fn the_capabilities_of_the_project_apply_unless_the_application_has_its_own() {
    let project = local(json!({}), &[]);
    let helm = r#"{"helm": {"kubeVersion": "1.29.0", "apiVersions": ["example.com/v1"]}, "#;
    project.write("konfig.json", project.read("konfig.json").replacen('{', helm, 1));
    assert_as_helm(&project, &format!("{USUAL} --kube-version 1.29.0 --api-versions example.com/v1"));
}
