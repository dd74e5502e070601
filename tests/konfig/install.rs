//! The Helm chart and deploy/, on a real API server. It has no kubelet, so pods are admitted but never run.

use std::fs;

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::cluster::{Cluster, RELEASE_NAMESPACE};
use crate::support::controller::{Controller, spec};
use crate::support::git_server::GitServer;
use crate::support::project::{CONFIG, Project, Run, checkout, env_of};
use crate::support::tools;
use crate::support::wait::until;

const CRD: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/konfigenvs.konfig.dev";
const CHART_CRD: &str = "files/konfigenvs.konfig.dev.yaml";

fn template(args: &[&str]) -> Run {
    let mut helm = tools::command("helm");
    Run::of(helm.args(["template", "konfig", "--namespace", "konfig"]).arg(checkout("charts/konfig")).args(args))
}

fn documents(yaml: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(yaml).map(|document| Value::deserialize(document).unwrap()).collect()
}

fn of_kind(objects: &[Value], kind: &str) -> Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind}")).clone()
}

fn read(path: &str) -> String {
    fs::read_to_string(checkout(path)).unwrap()
}

/// Whether the ServiceAccount of the release in `release` may do this. `resource` is `group/plural[/subresource]`.
fn may(release: &str, verb: &str, resource: &str, namespace: &str) -> bool {
    let mut parts = resource.split('/');
    let attributes = json!({
        "group": parts.next(), "resource": parts.next(), "subresource": parts.next(), "verb": verb, "namespace": namespace,
    });
    let spec = json!({"user": format!("system:serviceaccount:{release}:konfig"), "resourceAttributes": attributes});
    let review = Cluster::shared().create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &json!({"spec": spec}));
    review["status"]["allowed"] == true
}

#[test]
fn the_chart_and_deploy_are_up_to_date() {
    let stale = "is out of date: run scripts/generate";
    let crd = read("crds/konfigenvs.konfig.dev.yaml");
    assert!(read(&format!("charts/konfig/{CHART_CRD}")) == crd, "the chart's CRD {stale}");
    let from_chart = documents(&template(&[]).succeeds().stdout);
    assert!(documents(&read("deploy/konfig.yaml")) == from_chart, "deploy/konfig.yaml {stale}");
    assert_eq!(documents(&read("charts/konfig/Chart.yaml"))[0]["appVersion"], env!("CARGO_PKG_VERSION"));
    Run::of(tools::command("helm").args(["lint", "--strict"]).arg(checkout("charts/konfig"))).succeeds();
}

#[test]
fn the_values_schema_refuses_mistakes() {
    template(&["--set", "replicas=2"]).fails().prints("replicas");
    template(&["--set", "controller.gitTimeout=soon"]).fails().prints("gitTimeout");
    template(&["--set", "controller.concurrency=0"]).fails().prints("concurrency");
    template(&["--set", "replicaCount=2,controller.leaderElect=false"]).fails().prints("needs controller.leaderElect");
}

#[test]
fn the_pod_is_locked_down_probed_and_bounded() {
    let pod = &of_kind(&documents(&read("deploy/konfig.yaml")), "Deployment")["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
    assert_eq!(container["livenessProbe"]["httpGet"]["path"], "/healthz");
    assert_eq!(container["readinessProbe"]["httpGet"]["path"], "/readyz");
    assert!(container["resources"]["limits"]["memory"].is_string());
    assert!(container["args"].as_array().unwrap().contains(&json!("--leader-elect")));
}

#[test]
fn the_service_account_can_change_nothing_but_status_events_and_its_lease() {
    Cluster::shared().controller_kubeconfig();
    let may = |verb, resource, namespace| may(RELEASE_NAMESPACE, verb, resource, namespace);
    assert!(may("patch", "konfig.dev/konfigenvs/status", "default"));
    assert!(may("patch", "coordination.k8s.io/leases", RELEASE_NAMESPACE));
    assert!(!may("patch", "coordination.k8s.io/leases", "kube-system"));
    for resource in ["konfig.dev/konfigenvs", "/secrets", "/configmaps", "/pods", "apps/deployments"] {
        for verb in ["create", "update", "patch", "delete"] {
            assert!(!may(verb, resource, "default"), "may {verb} {resource}");
        }
    }
}

#[test]
fn every_option_installs_and_a_release_for_one_namespace_reads_only_its_secrets() {
    let cluster = Cluster::shared();
    let (release, served) = (cluster.namespace(), cluster.namespace());
    let values = json!({
        "crd": {"install": false},
        "replicaCount": 2,
        "image": {"digest": format!("sha256:{}", "0".repeat(64))},
        "controller": {
            "namespace": served, "selector": "shard in (a, b)", "allowedHosts": ["git.example.com", "*.example.org"],
            "schemaLocations": ["/schemas/{{ .ResourceKind }}.json"],
        },
        "webhook": {"secretName": "hooks"},
        "networkPolicy": {"enabled": true},
        "extraEnv": [{"name": "RUST_LOG", "value": "debug"}],
        "extraVolumes": [{"name": "schemas", "configMap": {"name": "schemas"}}],
        "extraVolumeMounts": [{"name": "schemas", "mountPath": "/schemas"}],
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "podLabels": {"team": "platform"},
    });
    let folder = Project::empty();
    folder.write("values.json", values.to_string());
    cluster.install_chart(&release, &["--values", folder.path("values.json").to_str().unwrap()]).succeeds();

    until("the Role to take effect", || may(&release, "get", "/secrets", &served));
    assert!(!may(&release, "get", "/secrets", "default") && !may(&release, "get", "/secrets", &release));
    cluster.get(&format!("/apis/networking.k8s.io/v1/namespaces/{release}/networkpolicies/konfig"));
    let deployment = cluster.get(&format!("/apis/apps/v1/namespaces/{release}/deployments/konfig"));
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    let mut args: Vec<_> = container["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
    assert!(args.contains(&"--allowed-hosts=git.example.com,*.example.org"), "{args:?}");
    // With no cluster to find, the controller gets as far as accepting its flags.
    args.retain(|arg| !arg.starts_with("--listen") && !arg.starts_with("--cache-dir"));
    let mut controller = folder.command(&args);
    controller.args(["--listen=127.0.0.1:0", "--cache-dir=cache"]).env_clear().env("KUBECONFIG", "missing");
    Run::of(&mut controller).fails().prints("kubeconfig");
}

#[test]
fn the_service_monitor_scrapes_the_service() {
    let objects =
        documents(&template(&["--set", "serviceMonitor.enabled=true,serviceMonitor.labels.team=a"]).succeeds().stdout);
    let (monitor, service) = (of_kind(&objects, "ServiceMonitor"), of_kind(&objects, "Service"));
    assert_eq!(monitor["metadata"]["labels"]["team"], "a");
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    let selector = monitor["spec"]["selector"]["matchLabels"].as_object().unwrap();
    assert!(!selector.is_empty(), "an empty selector matches every Service");
    for (label, value) in selector {
        assert_eq!(&service["metadata"]["labels"][label], value);
    }
}

#[test]
fn the_crd_upgrades_with_the_chart_and_outlives_it_and_then_deploy_applies() {
    let cluster = Cluster::start();
    let older = Project::copy_of(&checkout("charts/konfig"));
    older.write(CHART_CRD, older.read(CHART_CRD).replace("name: Diff\n", "name: OldColumn\n"));
    Run::of(cluster.command("helm").args(["install", "konfig", "--namespace", "default"]).arg(older.root())).succeeds();
    assert!(cluster.get(CRD).to_string().contains("OldColumn"));
    let envs = "/apis/konfig.dev/v1alpha1/namespaces/default/konfigenvs";
    let spec = json!({"source": {"url": "https://git.example.com/a/b.git"}, "target": {"branch": "rendered"}});
    let env =
        json!({"apiVersion": "konfig.dev/v1alpha1", "kind": "KonfigEnv", "metadata": {"name": "prod"}, "spec": spec});
    until("the env to be accepted", || cluster.request(Method::POST, envs, Some(&env)).0 == 201);

    cluster.install_chart("default", &[]).succeeds();
    assert!(!cluster.get(CRD).to_string().contains("OldColumn"));

    Run::of(cluster.command("helm").args(["uninstall", "konfig", "--namespace", "default"])).succeeds();
    assert_eq!(cluster.request(Method::GET, "/apis/apps/v1/namespaces/default/deployments/konfig", None).0, 404);
    assert!(cluster.get(CRD)["metadata"]["deletionTimestamp"].is_null());
    cluster.get(&format!("{envs}/prod"));

    cluster.kubectl(&["apply", "-k", checkout("deploy").to_str().unwrap()]).succeeds();
    // The namespace enforces the restricted Pod Security Standard.
    let pod = &cluster.get("/apis/apps/v1/namespaces/konfig/deployments/konfig")["spec"]["template"]["spec"];
    cluster.create("/api/v1/namespaces/konfig/pods", &json!({"metadata": {"name": "konfig"}, "spec": pod}));
}

#[test]
fn the_root_application_points_at_the_examples_applications() {
    let example = Project::copy_of(&checkout("examples/bookshop"));
    example.run(&["build", "prod"]).succeeds();
    let root = &documents(&read("deploy/argocd/root-application.yaml"))[0]["spec"]["source"];
    let child =
        &documents(&example.read(&format!("{}/Application-storefront.yaml", root["path"].as_str().unwrap())))[0];
    for field in ["repoURL", "targetRevision"] {
        assert_eq!(root[field], child["spec"]["source"][field]);
    }
}

fn lua_literal(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".to_owned(),
        Value::Array(items) => table(items.iter().map(lua_literal).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(key, value)| format!("[{key:?}]={}", lua_literal(value))).collect())
        }
        scalar => scalar.to_string(),
    }
}

fn health(env: &Value) -> String {
    health_by("deploy/argocd/health.lua", env)
}

/// What a health check says of an object, given only those globals that Argo CD offers and it may need.
fn health_by(check: &str, object: &Value) -> String {
    let script = format!(
        "local health = assert(loadfile({:?}, 't', {{obj = {}, ipairs = ipairs, pairs = pairs, table = table}}))()\n\
         io.write(health.status, ' ', health.message)",
        checkout(check),
        lua_literal(object)
    );
    Run::of(tools::command("lua").args(["-e", &script])).succeeds().stdout
}

#[test]
fn the_health_check_trusts_only_the_conditions_of_the_current_generation() {
    let condition = |kind, status, reason| json!({"type": kind, "status": status, "reason": reason, "message": "text"});
    let ready = json!([condition("Ready", "True", "Succeeded")]);
    let stalled = json!([condition("Ready", "False", "EnvLoadError"), condition("Stalled", "True", "EnvLoadError")]);
    let retrying = json!([condition("Ready", "False", "GitUnavailable"), condition("Reconciling", "True", "Retry")]);
    let waiting = "Progressing Waiting for the controller";
    for (status, suspend, expected) in [
        (json!({"observedGeneration": 2, "conditions": ready}), false, "Healthy Succeeded: text"),
        (json!({"observedGeneration": 2, "conditions": stalled}), false, "Degraded EnvLoadError: text"),
        (json!({"observedGeneration": 2, "conditions": retrying}), false, "Progressing GitUnavailable: text"),
        (json!({"observedGeneration": 2, "conditions": ready}), true, "Suspended spec.suspend is set"),
        (json!({"observedGeneration": 1, "conditions": ready}), false, waiting),
        (json!({"observedGeneration": 1, "conditions": stalled}), false, waiting),
        (json!({"observedGeneration": -1}), false, waiting),
        (Value::Null, false, waiting),
    ] {
        assert_eq!(
            health(&json!({"metadata": {"generation": 2}, "spec": {"suspend": suspend}, "status": status})),
            expected
        );
    }
}

#[test]
fn an_application_is_healthy_only_once_its_sync_has_gone_well() {
    let status = |health, sync, phase: Option<&str>| {
        let operation = phase.map(|phase| json!({"phase": phase, "message": "of the sync"}));
        json!({"health": {"status": health}, "sync": {"status": sync}, "operationState": operation})
    };
    for (status, expected) in [
        (Value::Null, "Progressing Waiting for Argo CD to assess the app"),
        (json!({"health": {}}), "Progressing Waiting for Argo CD to assess the app"),
        (json!({"health": {"status": "Degraded", "message": "of the app"}}), "Degraded of the app"),
        (status("Healthy", "OutOfSync", None), "Progressing Waiting for the first sync"),
        (status("Healthy", "Unknown", None), "Progressing Waiting for the first sync"),
        (status("Healthy", "Synced", None), "Healthy "),
        (status("Healthy", "Synced", Some("Running")), "Progressing of the sync"),
        (status("Healthy", "OutOfSync", Some("Failed")), "Degraded of the sync"),
        (status("Missing", "OutOfSync", Some("Error")), "Degraded of the sync"),
        (status("Healthy", "Synced", Some("Failed")), "Healthy "),
        (status("Healthy", "OutOfSync", Some("Succeeded")), "Healthy "),
        (status("Progressing", "Synced", Some("Succeeded")), "Progressing "),
    ] {
        let application = json!({"status": status});
        assert_eq!(health_by("deploy/argocd/application-health.lua", &application), expected, "{status}");
    }
}

#[test]
fn the_health_check_reads_what_the_controller_writes() {
    let (controller, git) = (Controller::start(), GitServer::start());
    let repo = git.create("infra");
    repo.commit("main", &[("konfig.json", CONFIG), ("env/prod.ts", "throw new Error('broken')")]);
    let env = controller.apply("prod", spec(&repo));
    env.await_reason("EnvLoadError");
    assert!(health(&env.object()).starts_with("Degraded EnvLoadError: "), "{}", env.object());
    env.await_ready(&repo.commit("main", &[("env/prod.ts", &env_of("[]"))]));
    assert!(health(&env.object()).starts_with("Healthy "), "{}", env.object());
}
