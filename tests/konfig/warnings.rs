//! The warnings of `konfig validate`: broken references, and output that Argo CD would misread.

use crate::support::manifests::{deployment, env_with_apps, env_with_options, object, project_of, with_metadata};
use crate::support::project::{Project, checkout, env_of};

/// Each issue as `<check> <file> <path>`.
fn found_with(project: &Project, options: &[&str]) -> Vec<String> {
    let report = project.run(&[&["validate", "prod", "--format", "json"], options].concat()).succeeds().json();
    let line = |issue: &serde_json::Value| ["check", "file", "path"].map(|key| issue[key].as_str().unwrap()).join(" ");
    report["issues"].as_array().unwrap().iter().map(|issue| line(issue).trim().to_owned()).collect()
}

fn found(project: &Project) -> Vec<String> {
    found_with(project, &[])
}

fn reading(secret: &str, key: &str) -> String {
    let variable = format!("{{name: V, valueFrom: {{secretKeyRef: {{name: {secret}, key: {key}}}}}}}");
    deployment(&format!("reads-{secret}-{key}"), &format!("containers: [{{name: c, env: [{variable}]}}]"))
}

fn service(name: &str, selector: &str) -> String {
    object("v1", "Service", name, &format!("spec: {{selector: {{{selector}}}}}"))
}

fn in_wave(wave: i32, document: &str) -> String {
    with_metadata(document, &format!("annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}"))
}

#[test]
fn each_reference_of_a_pod_to_something_absent_is_reported() {
    let pod = "serviceAccountName: robot, imagePullSecrets: [{name: pull}],
        initContainers: [{name: init, envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: bulk}}]}],
        containers: [{name: c, env: [{name: V, valueFrom: {configMapKeyRef: {name: flags, key: k}}}]}],
        volumes: [{name: data, persistentVolumeClaim: {claimName: disk}}, {name: tls, secret: {secretName: tls}},
                  {name: mix, projected: {sources: [{configMap: {name: bundle}}]}}]";
    let mut issues = found(&project_of(&deployment("api", pod)));
    issues.sort();
    let expected = [
        "missing-claim volumes[data]",
        "missing-configmap containers[c].env[V]",
        "missing-configmap initContainers[init].envFrom",
        "missing-configmap volumes[mix]",
        "missing-secret imagePullSecrets[pull]",
        "missing-secret initContainers[init].envFrom",
        "missing-secret volumes[tls]",
        "missing-serviceaccount serviceAccountName",
    ];
    assert_eq!(issues, expected.map(|issue| issue.replace(' ', " main/Deployment-api.yaml spec.template.spec.")));
}

#[test]
fn pods_are_found_in_cron_jobs_and_on_their_own() {
    let spec = "spec: {serviceAccountName: robot, containers: []}";
    let cron =
        object("batch/v1", "CronJob", "c", &format!("spec: {{jobTemplate: {{spec: {{template: {{{spec}}}}}}}}}"));
    assert_eq!(
        found(&project_of(&(cron + &object("v1", "Pod", "p", spec)))),
        [
            "missing-serviceaccount main/CronJob-c.yaml spec.jobTemplate.spec.template.spec.serviceAccountName",
            "missing-serviceaccount main/Pod-p.yaml spec.serviceAccountName"
        ]
    );
}

#[test]
fn plain_sops_sealed_and_external_secrets_all_supply_their_keys() {
    let secrets = [
        object("v1", "Secret", "plain", "stringData: {here: x}"),
        object(
            "isindir.github.com/v1alpha3",
            "SopsSecret",
            "s",
            "spec: {secretTemplates: [{name: sops, data: {here: x}}]}",
        ),
        object("bitnami.com/v1alpha1", "SealedSecret", "sealed", "spec: {encryptedData: {here: x}}"),
        object(
            "external-secrets.io/v1",
            "ExternalSecret",
            "e",
            "spec: {target: {name: vault}, data: [{secretKey: here}]}",
        ),
    ];
    let names = ["plain", "sealed", "sops", "vault"];
    let readers = names.map(|name| reading(name, "here") + &reading(name, "gone")).concat();
    let project = Project::with_env(&env_with_apps(&[("secrets", &secrets.concat()), ("main", &readers)]));
    let path = "spec.template.spec.containers[c].env[V]";
    assert_eq!(found(&project), names.map(|name| format!("missing-key main/Deployment-reads-{name}-gone.yaml {path}")));
}

#[test]
fn what_is_optional_or_made_in_the_cluster_raises_no_alarm() {
    let pod = "serviceAccountName: default, containers: [{name: c, envFrom: [{secretRef: {name: maybe, optional: true}}]}],
        volumes: [{name: ca, configMap: {name: kube-root-ca.crt}}, {name: d, persistentVolumeClaim: {claimName: data-db-main-0}}]";
    let set = "spec: {volumeClaimTemplates: [{metadata: {name: data}}], template: {metadata: {labels: {app: db}},
        spec: {containers: [], volumes: [{name: data, persistentVolumeClaim: {claimName: replaced}}]}}}";
    let documents = [
        deployment("api", pod),
        object("apps/v1", "StatefulSet", "db-main", set),
        service("first", "app: db, statefulset.kubernetes.io/pod-name: db-main-0"),
        object("v1", "Service", "manual", "spec: {clusterIP: None}"),
        with_metadata(&service("dns", "k8s-app: kube-dns"), "namespace: kube-system"),
        object("cert-manager.io/v1", "Certificate", "c", "spec: {secretName: tls}") + &reading("tls", "any"),
        object("external-secrets.io/v1", "ExternalSecret", "all", "spec: {dataFrom: [{}]}") + &reading("all", "any"),
        object("postgresql.cnpg.io/v1", "Cluster", "pg", "spec: {}") + &reading("pg-app", "uri"),
    ];
    let monitoring = object("monitoring.coreos.com/v1", "Prometheus", "p", "spec: {}") + &service("p", "prometheus: p");
    let (database, rest) = documents.split_last().unwrap();
    let apps = [("main", &*rest.concat()), ("database", database), ("monitoring", &monitoring)];
    assert_eq!(found(&Project::with_env(&env_with_apps(&apps))), [""; 0]);
}

#[test]
fn a_secret_or_pod_in_another_namespace_does_not_count() {
    let elsewhere = |document: String| with_metadata(&document, "namespace: other");
    let documents = [
        elsewhere(object("v1", "Secret", "db", "stringData: {k: x}")),
        reading("db", "k"),
        elsewhere(deployment("far", "containers: []")),
        service("far", "app: far"),
    ];
    let run = project_of(&documents.concat()).run(&["validate", "prod"]).succeeds();
    run.prints("Secret 'shop/db' is not in this env [missing-secret]").prints("Service 'far' selects no pod");
}

#[test]
fn an_object_whose_namespace_is_unknown_matches_any() {
    let yaml = object("v1", "Secret", "a", "stringData: {k: x}")
        + &with_metadata(&reading("a", "k"), "namespace: one")
        + &with_metadata(&object("v1", "Secret", "b", "stringData: {k: x}"), "namespace: two")
        + &reading("b", "k")
        + &reading("c", "k");
    let project = Project::with_env(&env_of(&format!("[Manifest.embedYaml({{ literal: {yaml:?} }})]")));
    assert_eq!(
        found(&project),
        ["missing-secret main/Deployment-reads-c-k.yaml spec.template.spec.containers[c].env[V]"]
    );
}

#[test]
fn a_service_must_match_one_pod_with_all_its_labels() {
    let documents =
        deployment("api", "containers: []") + &service("good", "app: api") + &service("bad", "app: api, tier: web");
    assert_eq!(found(&project_of(&documents)), ["selects-no-pod main/Service-bad.yaml spec.selector"]);
}

#[test]
fn a_provided_secret_that_nothing_emits_is_reported_once() {
    let provides = "provides: Layer.mergeAll(Dep.provideSecret('ghost'), Dep.provideConfigMap('vapour'), Dep.provideSecret('real'))";
    let real = object("bitnami.com/v1alpha1", "SealedSecret", "real", "spec: {}");
    let env = env_with_options(&[("base", &real, provides), ("main", &reading("ghost", "k"), "")]);
    let project = Project::with_env(&env);
    assert_eq!(found(&project), ["not-emitted base", "not-emitted base"]);
    project.run(&["validate", "prod"]).prints("provides Secret 'ghost'").prints("provides ConfigMap 'vapour'");

    project.write("env/prod.ts", env.replace("defaults: {},", "defaults: {}, provides: Dep.provideSecret('ghost'),"));
    project.run(&["validate", "prod"]).succeeds().never_prints("ghost");
}

#[test]
fn one_object_in_two_places_is_reported() {
    let map = object("v1", "ConfigMap", "c", "data: {}");
    let role = |namespace: &str| {
        with_metadata(&object("rbac.authorization.k8s.io/v1", "ClusterRole", "r", "rules: []"), namespace)
    };
    let (here, there) = (with_metadata(&map, "namespace: shop"), with_metadata(&map, "namespace: other"));
    let apps =
        [("a", &*(map.clone() + &role("namespace: x"))), ("b", &(here.clone() + &role("namespace: z"))), ("c", &there)];
    let project = Project::with_env(&env_with_apps(&apps));
    assert_eq!(found(&project), ["shared-object b/ClusterRole-r.yaml", "shared-object b/ConfigMap-c.yaml"]);
    project.run(&["validate", "prod"]).prints("ConfigMap shop/c is owned by two apps, 'a' and 'b'");

    assert_eq!(found(&project_of(&(map + &here))), ["repeated-object main/ConfigMap-c.shop.yaml"]);
}

#[test]
fn a_provider_in_a_later_wave_is_reported() {
    let secret = object("v1", "Secret", "db", "stringData: {k: x}");
    let with_waves = |provider: i32, consumer: i32| {
        let provider = format!("provides: Dep.provideSecret('db'), annotations: Sync.wave({provider})");
        let consumer = format!("build: Effect.map(Dep.Secret('db'), () => []), annotations: Sync.wave({consumer})");
        found(&Project::with_env(&env_with_options(&[("base", &secret, &provider), ("api", "", &consumer)])))
    };
    assert_eq!(with_waves(0, -1), ["late-provider apps/Application-api.yaml metadata.annotations"]);
    assert_eq!([with_waves(1, 1), with_waves(2, 10)].concat(), [""; 0]);

    let by_reference = ["late-provider main/Deployment-reads-db-k.yaml spec.template.spec.containers[c].env[V]"];
    assert_eq!(found(&project_of(&(in_wave(1, &secret) + &reading("db", "k")))), by_reference);
    assert_eq!(found(&project_of(&(in_wave(-1, &secret) + &reading("db", "k")))), [""; 0]);
    let apps = [("base", &*secret, "annotations: Sync.wave(3)"), ("main", &reading("db", "k"), "")];
    assert_eq!(found(&Project::with_env(&env_with_options(&apps))), by_reference);
}

#[test]
fn output_that_argo_cd_would_misread_is_a_warning_with_its_cause() {
    let documents = [
        object("v1", "ConfigMap", "notes", "data: {text: 'use +argocd:skip-file-rendering to skip'}"),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "myChart", "rules: []"),
        object("example.com/v1", "Menu", "m", "items: [soup]"),
    ];
    let project = project_of(&documents.concat());
    let expected = [
        "read-as-chart main/ClusterRole-myChart.yaml metadata.name",
        "skipped-file main/ConfigMap-notes.yaml",
        "read-as-list main/Menu-m.yaml items",
    ];
    assert_eq!(found(&project), expected);
    project
        .run(&["validate", "prod"])
        .prints("takes the app for a Helm chart")
        .prints("skips it and prunes its object");
}

#[test]
fn sizes_past_the_limits_of_argo_cd_are_reported() {
    let build = |count: usize, size: usize| {
        let map = format!(
            "{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: `c${{n}}` }}, data: {{ k: 'x'.repeat({size}) }} }}"
        );
        format!("build: () => Array.from({{ length: {count} }}, (_, n) => ({map}))")
    };
    let server_side = "syncPolicy: { syncOptions: ['ServerSideApply=true'] }";
    let (large, small, many) = (build(1, 270_000), build(1, 250_000), format!("{}, {server_side}", build(11, 950_000)));
    let project =
        Project::with_env(&env_with_options(&[("large", "", &large), ("small", "", &small), ("many", "", &many)]));
    let sizes = found_with(&project, &["--silence", "shared-object"]);
    assert_eq!(sizes, ["object-too-large large/ConfigMap-c0.yaml", "app-too-large many"]);
}

#[test]
fn warnings_pass_unless_denied() {
    let project = project_of(&service("lonely", "app: nobody"));
    let run = project.run(&["validate", "prod"]).succeeds();
    assert_eq!(run.stdout, "OK — env 'prod': 2 file(s) pass structural validation\n");
    assert!(run.stderr.starts_with("warning: ") && run.stderr.ends_with("[selects-no-pod]\n"), "{}", run.stderr);
    project
        .run(&["validate", "prod", "--deny-warnings"])
        .fails()
        .prints("WarningsDenied")
        .prints("lonely")
        .never_prints("OK");
    project
        .run(&["validate", "prod", "--deny-warnings", "--silence", "selects-no-pod"])
        .succeeds()
        .never_prints("lonely");
}

#[test]
fn a_check_is_silenced_by_subject_file_or_annotation() {
    let annotated =
        with_metadata(&reading("c", "k"), "annotations: {konfig.dev/silence: 'missing-key, missing-secret'}");
    let project = project_of(&(reading("a", "k") + &reading("b", "k") + &annotated));
    let left = |silence: &str| found_with(&project, &["--silence", silence]).concat();
    assert_eq!(found(&project).len(), 2);
    assert!(left("missing-secret:a").contains("reads-b") && !left("missing-secret:a").contains("reads-a"));
    assert_eq!(left("missing-secret:main/*"), "");
    assert_eq!(left("missing-claim"), found(&project).concat());
    project.run(&["validate", "prod", "--silence", "missing-secrets"]).fails().prints("did you mean 'missing-secret'?");
}

#[test]
fn the_example_project_has_no_warning() {
    let project = Project::copy_of(&checkout("examples/bookshop"));
    for env in ["prod", "staging"] {
        project.run(&["validate", env, "--deny-warnings", "--schema"]).succeeds().never_prints("warning");
    }
}
