//! `missing-secret`, where a Secret is made by a hook's Job or under an encrypted name.

use crate::support::manifests::{deployment, object, project_of, with_metadata};
use crate::support::project::{Project, Run};
use crate::support::sops::{age_key, decrypt};
use crate::support::tools;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const PRE_INSTALL: &str = "helm.sh/hook: 'pre-install, pre-upgrade'";
const MAY_CREATE: &str = "{resources: [secrets], verbs: [get, create]}";

fn mounting(secrets: &[&str]) -> String {
    let volumes: String = secrets.iter().map(|it| format!("{{name: {it}, secret: {{secretName: {it}}}}}, ")).collect();
    deployment("api", &format!("containers: [], volumes: [{volumes}]"))
}

/// The Secrets of those that a pod mounts that are reported as missing.
fn missing(project: &Project) -> Vec<String> {
    let report = project.run(&["validate", "prod", "--format", "json"]).succeeds().json();
    let issues = report["issues"].as_array().unwrap().iter().filter(|it| it["file"] == "main/Deployment-api.yaml");
    issues.map(|it| it["path"].as_str().unwrap().split(['[', ']']).nth(1).unwrap().to_owned()).collect()
}

/// A Job with the ServiceAccount `maker`. `container` is flow YAML for the members of its container.
fn job(annotation: &str, container: &str) -> String {
    let pod = format!(
        "serviceAccountName: maker, containers: [{{name: c, {container}}}], \
         volumes: [{{name: scripts, configMap: {{name: scripts}}}}]"
    );
    let job = object("batch/v1", "Job", "make", &format!("spec: {{template: {{spec: {{{pod}}}}}}}"));
    with_metadata(&job, &format!("annotations: {{{annotation}}}"))
}

fn binding(kind: &str, role_kind: &str, role: &str) -> String {
    let subjects = "subjects: [{kind: ServiceAccount, name: maker, namespace: shop}]";
    object(RBAC, kind, "maker", &format!("roleRef: {{kind: {role_kind}, name: {role}}}, {subjects}"))
}

fn granted(rules: &str) -> String {
    object(RBAC, "Role", "maker", &format!("rules: [{rules}]")) + &binding("RoleBinding", "Role", "maker")
}

#[test]
fn a_secret_that_a_hook_makes_is_not_missing_and_any_other_is() {
    let certgen = "args: [create, '--namespace=$(POD_NAMESPACE)', --secret-name=made]";
    let mention = "command: [setup, made]";
    let script = object("v1", "ConfigMap", "scripts", "data: {run.sh: 'store \"made\" < key'}");
    let by_name =
        "{resources: [secrets], resourceNames: [made], verbs: [get]}, {resources: [secrets], verbs: [create]}";
    let anything = object(RBAC, "ClusterRole", "all", "rules: [{resources: ['*'], verbs: ['*']}]");
    let elsewhere = with_metadata(&binding("RoleBinding", "ClusterRole", "edit"), "namespace: other");
    let needs_it = format!("{certgen}, envFrom: [{{secretRef: {{name: made}}}}]");
    for (is_made, annotation, container, others) in [
        (true, PRE_INSTALL, certgen, granted(MAY_CREATE)),
        (true, "argocd.argoproj.io/hook: PreSync", mention, granted(MAY_CREATE)),
        (true, PRE_INSTALL, "command: [init-password]", granted(by_name)),
        (true, PRE_INSTALL, "command: [sh, /scripts/run.sh]", granted(MAY_CREATE) + &script),
        (true, PRE_INSTALL, mention, anything + &binding("ClusterRoleBinding", "ClusterRole", "all")),
        (true, PRE_INSTALL, mention, binding("RoleBinding", "ClusterRole", "edit")),
        (true, PRE_INSTALL, "args: [--secret-name, made]", String::new()),
        (true, PRE_INSTALL, "env: [{name: TLS_SECRET, value: made}]", String::new()),
        (true, PRE_INSTALL, "args: ['kubectl create secret generic made']", String::new()),
        (true, PRE_INSTALL, certgen, binding("RoleBinding", "ClusterRole", "from-elsewhere")),
        (false, PRE_INSTALL, mention, binding("RoleBinding", "ClusterRole", "from-elsewhere")),
        (false, PRE_INSTALL, certgen, binding("RoleBinding", "ClusterRole", "view")),
        (false, PRE_INSTALL, mention, String::new()),
        (false, PRE_INSTALL, "args: [--secret-name=made-too]", granted(MAY_CREATE)),
        (false, PRE_INSTALL, certgen, granted("{resources: [secrets], verbs: [get]}")),
        (false, PRE_INSTALL, certgen, elsewhere),
        (false, PRE_INSTALL, &needs_it, granted(MAY_CREATE)),
        (false, "helm.sh/hook: pre-delete", certgen, granted(MAY_CREATE)),
        (false, "", certgen, granted(MAY_CREATE)),
    ] {
        let documents = mounting(&["made", "gone"]) + &job(annotation, container) + &others;
        let expected: &[&str] = if is_made { &["gone"] } else { &["made", "gone"] };
        assert_eq!(missing(&project_of(&documents)), expected, "{documents}");
    }
}

#[test]
fn the_secrets_of_templates_with_encrypted_names_are_not_missing() {
    let (key, recipient) = age_key();
    let spec = "spec: {secretTemplates: [{name: mail, stringData: {k: sesame}}, {name: database, stringData: {k: v}}]}";
    let folder = Project::empty();
    let file =
        folder.write("in.yaml", object("isindir.github.com/v1alpha3", "SopsSecret", "mail", spec)).path("in.yaml");
    let arguments = ["--encrypt", "--encrypted-suffix", "Templates", "--age", &recipient];
    let encrypted = Run::of(tools::command("sops").args(arguments).arg(file)).succeeds().stdout;
    let project = project_of(&(mounting(&["mail", "database", "gone"]) + "---\n" + &encrypted));
    assert_eq!(missing(&project), ["gone"]);
    project.run(&["build", "prod"]).succeeds();
    assert!(decrypt(&project.read("out/prod/main/SopsSecret-mail.yaml"), &key).contains("sesame"));
}
