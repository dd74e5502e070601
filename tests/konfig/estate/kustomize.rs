//! An Application's Kustomize source gives what kustomize builds after Argo CD's edits.

use serde_json::json;

use super::{build, built, config_map, estate_of, objects_in, objects_of};
use crate::support::project::{Project, Run};
use crate::support::tools;

const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n\
                          spec: {template: {spec: {containers: [{name: web, image: 'web:1'}]}}}\n";
const FILES: [(&str, &str); 4] = [
    ("base/kustomization.yaml", "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\n"),
    ("base/web.yaml", DEPLOYMENT),
    ("overlays/prod/kustomization.yml", "resources: [../../base]\n"),
    (
        "extra/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n",
    ),
];

fn kustomize(project: &Project, arguments: &str) -> String {
    let mut command = tools::command("kustomize");
    Run::of(command.args(arguments.split(' ')).current_dir(project.path("overlays/prod"))).succeeds().stdout
}

#[test]
fn a_kustomization_is_found_by_its_file() {
    let project = estate_of(json!({"path": "overlays/prod"}), &FILES);
    build(&project).succeeds().never_prints("warning");
    assert_eq!(objects_of(&project, "web"), objects_in(&kustomize(&project, "build")));
}

#[test]
fn the_options_are_edits_of_a_copy_with_the_variables_expanded() {
    let options = json!({
        "namePrefix": "p-", "nameSuffix": "-s", "namespace": "other", "images": ["web:old"],
        "commonLabels": {"app": "$ARGOCD_APP_NAME"}, "labelWithoutSelector": true,
        "commonAnnotations": {"note": "$ARGOCD_APP_NAME"},
        "replicas": [{"name": "web", "count": 3}], "components": ["../../extra"],
    });
    let project = estate_of(json!({"path": "overlays/prod", "kustomize": options}), &FILES);
    project.write("extra/a.yaml", config_map("a", "x"));
    project.write("overlays/prod/.argocd-source-web.yaml", "kustomize: {images: ['web=mirror/$ARGOCD_APP_NAME:2']}\n");
    let before = project.tree("overlays");
    build(&project).succeeds();
    assert_eq!(project.tree("overlays"), before);

    for edit in [
        "set nameprefix p-",
        "set namesuffix -- -s",
        "set image web=mirror/web:2",
        "set replicas web=3",
        "add label --without-selector app:web",
        "add annotation note:$ARGOCD_APP_NAME",
        "set namespace other",
        "add component ../../extra",
    ] {
        kustomize(&project, &format!("edit {edit}"));
    }
    assert_eq!(objects_of(&project, "web"), objects_in(&kustomize(&project, "build")));
}

#[test]
fn patches_apply_and_annotations_are_expanded_on_request() {
    let patch = json!({"target": {"kind": "Deployment"}, "patch": "- {op: add, path: /spec/paused, value: true}"});
    let options = json!({"patches": [patch], "commonAnnotations": {"in": "$ARGOCD_APP_NAMESPACE"}, "commonAnnotationsEnvsubst": true});
    let project = estate_of(json!({"path": "overlays/prod", "kustomize": options}), &FILES);
    build(&project).succeeds();
    let deployment = built(&project, "web/Deployment-web.yaml");
    assert_eq!(
        [&deployment["spec"]["paused"], &deployment["metadata"]["annotations"]["in"]],
        [&json!(true), &json!("shop")]
    );
}
