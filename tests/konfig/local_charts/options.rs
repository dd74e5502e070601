//! The options that both forms of `Helm.release` have, and calls that are of neither form.

use serde_json::json;

use super::{ECHO, assert_refused, build, built, chart, configure, project, release};
use crate::support::charts::Chart;
use crate::support::project::Run;

#[test]
fn values_files_start_at_konfig_json_and_come_before_values_and_extra_opts() {
    let pulled = Chart::with_template(ECHO);
    for source in ["path: 'web'".to_owned(), pulled.pin()] {
        let options =
            "valuesFiles: ['v/first, one.yaml', 'v/second.yaml'], values: { c: 3, d: 3 }, extraOpts: ['--set=d=4']";
        let project = project(&format!("{source}, {options}"));
        chart(&project, "web", "1.0.0", &[]);
        project.write("v/first, one.yaml", "{a: 1, b: 1, c: 1, d: 1}").write("v/second.yaml", "{b: 2, c: 2, d: 2}");
        Run::of(project.command(&["build", "prod"]).current_dir(project.path("src/env"))).succeeds();
        assert_eq!(built(&project)[0]["data"]["values"], r#"{"a":1,"b":2,"c":3,"d":4}"#);
    }
}

#[test]
fn a_pulled_chart_needs_neither_digest_nor_values() {
    let pulled = Chart::with_files(&[("templates/echo.yaml", ECHO), ("values.yaml", "size: 1")]);
    let project = project(&format!("repo: '{}', chart: 'sample', version: '1.0.0'", pulled.server.url()));
    build(&project).succeeds().prints("[unpinned-chart]");
    assert_eq!(built(&project)[0]["data"]["values"], r#"{"size":1}"#);
}

#[test]
fn a_release_adds_its_api_versions_to_those_of_konfig_json() {
    let project = project("path: 'web'");
    chart(&project, "web", "1.0.0", &[]);
    let template = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data: {apis: "{{ range list "apps/v1" "a.io/v1" "b.io/v1/Kiln" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}{{ .Capabilities.KubeVersion }}"}
"#;
    project.write("web/templates/echo.yaml", template);
    // Each build has the caches of the one before.
    for (helm, options, expected) in [
        (json!({"kubeVersion": "1.28.0"}), "", "true false false v1.28.0"),
        (json!({"kubeVersion": "1.29.0"}), "", "true false false v1.29.0"),
        (json!({"kubeVersion": "1.29.0", "apiVersions": ["a.io/v1"]}), "", "true true false v1.29.0"),
        (
            json!({"kubeVersion": "1.29.0", "apiVersions": ["a.io/v1"]}),
            "apiVersions: ['b.io/v1/Kiln']",
            "true true true v1.29.0",
        ),
    ] {
        configure(&project, json!({"helm": helm}));
        release(&project, &format!("path: 'web', {options}"));
        assert_eq!(built(&project)[0]["data"]["apis"], expected);
    }
}

#[test]
fn mixed_missing_and_mistyped_options_are_named() {
    let project = project("");
    chart(&project, "web", "1.0.0", &[]);
    for (options, cause) in [
        ("", r#"the option "repo" is missing; give either `path`, or `repo`, `chart` and `version`"#),
        ("repo: 'r', chart: 'c'", r#"the option "version" is missing"#),
        ("path: 'web', version: '1.0.0'", r#"the options "path" and "version" exclude each other"#),
        ("path: 'web', repo: 'r', chart: 'c', version: '1', digest: 'd'", r#""path" has no effect beside "repo""#),
        ("repo: 'r', chart: 'c', version: 1.2", r#"the option "version" must be a string"#),
        ("path: 'web', valuesFiles: 'a.yaml'", r#"the option "valuesFiles" must be a list of strings"#),
        ("path: 'web', valueFiles: []", r#"did you mean "valuesFiles"?"#),
        ("path: 'web', valuesFiles: ['absent.yaml']", "cannot read absent.yaml: it does not exist"),
        ("path: 'web', valuesFiles: ['../a.yaml']", "cannot read ../a.yaml: it leads outside the repository"),
        ("path: 'web', valuesFiles: ['https://example.invalid/a.yaml']", "cannot read values from a URL"),
        ("path: 'web', extraOpts: ['--description']", r#"extraOpts ends in "--description", which needs a value"#),
    ] {
        release(&project, options);
        assert_refused(&project, cause);
    }
}

#[test]
fn members_that_edition_1_ignored_still_change_nothing() {
    let pulled = Chart::with_template(ECHO);
    let project = project(&format!("{}, values: {{ a: 1 }}, path: 'absent', valuesText: 'a: 2'", pulled.pin()));
    configure(&project, json!({"edition": 1}));
    build(&project).succeeds().prints(r#""path" has no effect"#).prints(r#""valuesText" is unknown"#);
    assert_eq!(built(&project)[0]["data"]["values"], r#"{"a":1}"#);
}
