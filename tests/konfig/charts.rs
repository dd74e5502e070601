//! Which of a chart's objects are written, and what konfig says about the others.

use serde_json::json;

use crate::diff::commit;
use crate::support::charts::Chart;
use crate::support::project::{Project, env_of};

fn config_map(name: &str, rest: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{rest}\n")
}

fn project(edition: u8, chart: &Chart, options: &str) -> Project {
    let project =
        Project::with_env(&env_of(&format!("[Helm.release({{ {}, ...{{ values: {{}} }}, {options} }})]", chart.pin())));
    let config = json!({"edition": edition, "root": ".", "envs": {}, "outDir": {"manifests": "out"}});
    project.write("konfig.json", config.to_string());
    project
}

/// The names of the files that a build writes, and what it prints.
fn build(project: &Project) -> (String, String) {
    let printed = project.run(&["build", "prod"]).succeeds().stderr;
    let names: Vec<_> = project.tree("out/prod/main").into_keys().map(|name| name.replace(".yaml", "")).collect();
    (names.join(" "), printed)
}

#[test]
fn crds_of_a_chart_and_its_subcharts_are_included_or_reported() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: kilns\n";
    let parent = "apiVersion: v2\nname: sample\nversion: 1.0.0\n\
                  dependencies: [{name: inner, version: 1.0.0, condition: inner.enabled}]\n";
    let chart = Chart::with_files(&[
        ("Chart.yaml", parent),
        ("templates/a.yaml", &config_map("a", "")),
        ("charts/inner/Chart.yaml", "apiVersion: v2\nname: inner\nversion: 1.0.0\n"),
        ("charts/inner/crds/kilns.yaml", crd),
    ]);
    // The edition, the options, whether the CRD is written, and whether its absence is reported.
    for row @ (edition, options, is_written, is_reported) in [
        (1, "", false, true),
        (1, "includeCrds: true", true, false),
        (1, "includeCrds: false", false, false),
        (1, "extraOpts: ['--include-crds']", true, false),
        (1, "values: { inner: { enabled: false } }", false, false),
        (2, "", true, false),
        (2, "includeCrds: false", false, false),
        (2, "extraOpts: ['--skip-crds']", false, false),
        (2, "values: { inner: { enabled: false } }", false, false),
    ] {
        let (files, printed) = build(&project(edition, &chart, options));
        assert_eq!(
            (files.contains("kilns"), printed.contains("[crds-left-out]")),
            (is_written, is_reported),
            "{row:?}"
        );
    }
}

#[test]
fn only_hooks_that_argo_cd_never_applies_are_left_out() {
    let hooks = [
        ("test", "helm.sh/hook: test"),
        ("old", "helm.sh/hook: test-success"),
        ("mixed", "helm.sh/hook: 'post-install,test'"),
        ("argo", "helm.sh/hook: test, argocd.argoproj.io/hook: PostSync"),
    ];
    let chart =
        Chart::with_template(&hooks.map(|(name, it)| config_map(name, &format!("  annotations: {{{it}}}"))).concat());
    let (all, applied) =
        ("ConfigMap-argo ConfigMap-mixed ConfigMap-old ConfigMap-test", "ConfigMap-argo ConfigMap-mixed");
    for (edition, options, expected) in
        [(1, "", all), (1, "skipTests: true", applied), (2, "", applied), (2, "skipTests: false", all)]
    {
        assert_eq!(build(&project(edition, &chart, options)).0, expected, "{edition} {options}");
    }
}

#[test]
fn the_kubernetes_version_comes_from_the_release_then_the_context_then_konfig_json() {
    let chart = Chart::with_template(&config_map("a", "data: {minor: 'is {{ .Capabilities.KubeVersion.Minor }}'}"));
    let flag = ["--k8s-version", "1.29"];
    for row @ (edition, flags, options, minor) in [
        (1, &flag[..], "", 27),
        (2, &[], "", 27),
        (2, &flag, "", 29),
        (2, &flag, "extraOpts: ['--kube-version', '1.30.0']", 30),
    ] {
        let project = project(edition, &chart, options);
        project.write(
            "konfig.json",
            project.read("konfig.json").replacen('{', r#"{"helm": {"kubeVersion": "1.27.0"},"#, 1),
        );
        project.run(&[&["build", "prod"], flags].concat()).succeeds();
        assert!(project.read("out/prod/main/ConfigMap-a.yaml").contains(&format!("is {minor}")), "{row:?}");
    }
}

#[test]
fn of_an_object_that_a_chart_repeats_the_last_is_kept() {
    let copies = [("a", "first"), ("a", "last"), ("b", "same"), ("b", "same")];
    let chart =
        Chart::with_template(&copies.map(|(name, it)| config_map(name, &format!("data: {{v: {it}}}"))).concat());
    for edition in [1, 2] {
        let project = project(edition, &chart, "");
        let (files, printed) = build(&project);
        assert_eq!(files, "ConfigMap-a ConfigMap-b");
        assert!(project.read("out/prod/main/ConfigMap-a.yaml").contains("last"));
        for name in ["a", "b"] {
            assert!(printed.contains(&format!("gives ConfigMap {name} more than once")), "{printed}");
        }
    }
}

#[test]
fn random_fields_are_named_without_their_values_wherever_the_function_stands() {
    let template = config_map("a", "data:\n  fixed: x\n  own: '{{ tpl .Values.text . }}'");
    let random = "drawn-{{ randAlphaNum 12 }}";
    let in_values = (Chart::with_template(&template), format!("values: {{ text: '{random}' }}"));
    let in_chart =
        (Chart::with_template(&config_map("a", &format!("data:\n  fixed: x\n  own: {random}"))), String::new());
    for (chart, options) in [in_values, in_chart] {
        let (first, second) = (project(1, &chart, &options), project(2, &chart, &options));
        let deny = ["validate", "prod", "--deny-warnings"];
        first.run(&deny).succeeds().prints("change: data.own of ConfigMap a [random-output]").never_prints("drawn-");
        second.run(&deny).fails().prints("WarningsDenied");
        second.run(&[&deny[..], &["--silence", "random-output:sample"]].concat()).succeeds();
    }
    let fixed = Chart::with_template(&config_map("a", "# {{ if false }}{{ uuidv4 }}{{ end }}"));
    project(2, &fixed, "").run(&["validate", "prod"]).succeeds().never_prints("random-output");
}

#[test]
fn a_time_in_whole_seconds_is_named_however_fast_helm_is() {
    let chart = Chart::with_template(&config_map("a", "data: {made: 'at {{ now | unixEpoch }}'}"));
    for _ in 0..3 {
        project(1, &chart, "").run(&["validate", "prod"]).succeeds().prints("data.made of ConfigMap a [random-output]");
    }
}

#[test]
fn neither_a_new_edition_nor_a_hook_that_the_first_release_left_out_counts_as_a_renewal() {
    let hook = "---\napiVersion: batch/v1\nkind: Job\nmetadata: {generateName: setup-, annotations: {helm.sh/hook: pre-install}}";
    let chart = Chart::with_template(&(config_map("a", "data: {key: 'k{{ randAlphaNum 12 }}'}") + hook));
    let project = project(1, &chart, "");
    project.write("konfig.json", project.read("konfig.json").replacen('{', r#"{"diff": {"baseline": "out"},"#, 1));
    build(&project);
    std::fs::remove_file(project.path("out/prod/main/Job-setup-.yaml")).unwrap();
    project.run(&["diff", "prod", "--format=fields"]).fails().prints("setup-").never_prints("gets new random values");

    commit(&project);
    project.write("konfig.json", project.read("konfig.json").replace(r#""edition":1"#, r#""edition":2"#));
    project.run(&["diff", "prod", "--against", "HEAD"]).succeeds();
}

#[test]
fn a_diff_with_the_baseline_shows_random_values_only_when_their_release_changes() {
    let chart =
        Chart::with_template(&config_map("a", "data: {size: 'is {{ .Values.size }}', key: 'k{{ randAlphaNum 12 }}'}"));
    let project = project(2, &chart, "values: { size: 1 }");
    project.write("konfig.json", project.read("konfig.json").replacen('{', r#"{"diff": {"baseline": "out"},"#, 1));
    build(&project);
    project.run(&["diff", "prod"]).succeeds();
    project.write("env/prod.ts", project.read("env/prod.ts").replace("size: 1", "size: 2"));
    project.run(&["diff", "prod", "--format=fields"]).fails().prints("data.key").prints("gets new random values");
}
