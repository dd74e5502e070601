//! How `konfig validate` and `konfig build` show the warnings of the render itself.

use serde_json::json;

use crate::support::manifests::project_of;
use crate::support::project::{Project, Run, env_of};
use crate::support::sdk::in_edition_2;

const NAMELESS: &str = "{ apiVersion: 'v1', kind: 'ConfigMap' }";

fn dropping() -> Project {
    Project::with_env(&env_of(&format!("[{NAMELESS}]")))
}

fn lines_of_dropped(run: &Run) -> Vec<String> {
    run.output().lines().filter(|line| line.contains("gives no file")).map(str::to_owned).collect()
}

#[test]
fn validate_prints_a_warning_once_as_what_it_is() {
    let project = dropping();
    for (options, code, start) in [
        (&[][..], 0, Some("warning: app 'main'")),
        (&["--strict", "--schema-location", "schemas"], 0, Some("warning: app 'main'")),
        (&["--silence", "dropped:other"], 0, Some("warning: app 'main'")),
        (&["--deny-warnings"], 1, Some("error: app 'main'")),
        (&["--silence", "dropped"], 0, None),
        (&["--deny-warnings", "--silence", "dropped:ma*"], 0, None),
    ] {
        let run = project.run(&[&["validate", "prod"], options].concat());
        let lines = lines_of_dropped(&run);
        assert_eq!((run.code, lines.len()), (Some(code), start.iter().count()), "{run:?}");
        assert!(lines.iter().all(|line| line.starts_with(start.unwrap()) && line.ends_with(" [dropped]")), "{run:?}");

        let run = project.run(&[&["validate", "prod", "--format", "json"], options].concat());
        let issues: Vec<_> = run.json()["issues"].as_array().unwrap().clone();
        let found: Vec<_> = issues.iter().map(|issue| json!([issue["severity"], issue["check"]])).collect();
        let expected = start.map(|start| json!([start.split(':').next(), "dropped"]));
        assert_eq!((run.code, found), (Some(code), Vec::from_iter(expected)));
        assert!(!run.stderr.contains("gives no file"), "{run:?}");
    }
}

#[test]
fn the_warnings_of_a_render_that_fails_are_still_printed_unless_silenced() {
    let failing = "Manifest.embedYaml({ literal: ']' })";
    let project = Project::with_env(&env_of(&format!("[{NAMELESS}, {failing}]")));
    assert_eq!(lines_of_dropped(&project.run(&["validate", "prod"]).fails()).len(), 1);
    project.run(&["validate", "prod", "--silence", "dropped"]).fails().never_prints("gives no file");
}

#[test]
fn a_finding_in_a_hook_with_a_generated_name_is_denied_only_in_edition_2() {
    let project = project_of(
        "{apiVersion: batch/v1, kind: Job, metadata: {generateName: m-, annotations: {helm.sh/hook: pre-install}}, \
         spec: {template: {spec: {serviceAccountName: gone, containers: []}}}}",
    );
    let args = ["validate", "prod", "--deny-warnings"];
    project.run(&args).succeeds().prints("[missing-serviceaccount]");
    in_edition_2(&project).run(&args).fails().prints("WarningsDenied");
}

#[test]
fn a_build_from_the_cache_repeats_the_warnings() {
    let project = dropping();
    let first = lines_of_dropped(&project.run(&["build", "prod"]).succeeds());
    assert_eq!(first.len(), 1);
    assert_eq!(lines_of_dropped(&project.run(&["build", "prod"]).succeeds().prints("Cached")), first);
}
