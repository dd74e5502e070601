//! Hooks that have a `generateName` and no name.

use serde_json::json;

use super::{built_files, coded, embedding, in_edition_2};
use crate::support::charts::Chart;
use crate::support::manifests::{env_with_apps, object};
use crate::support::project::Project;

fn hook(annotation: &str, image: &str) -> String {
    let pod = format!("{{restartPolicy: Never, containers: [{{name: main, image: '{image}'}}]}}");
    format!(
        "---\napiVersion: batch/v1\nkind: Job\nmetadata: {{generateName: migrate-, annotations: {{{annotation}}}}}\n\
         spec: {{template: {{spec: {pod}}}}}\n"
    )
}

fn pre_sync(image: &str) -> String {
    hook("argocd.argoproj.io/hook: PreSync", image)
}

#[test]
fn a_hook_is_written_from_yaml_from_code_and_from_a_chart() {
    assert_eq!(built_files(&embedding(&pre_sync("a"))), ["Job-migrate-.yaml"]);
    let metadata = "{ name: '', generateName: 'migrate-', annotations: { 'argocd.argoproj.io/hook': 'Sync' } }";
    let project = in_edition_2(coded(&format!("[{{ kind: 'Job', metadata: {metadata} }}]")));
    assert_eq!(built_files(&project), ["Job-migrate-.yaml"]);

    let chart = Chart::with_template(&["a", "a", "b"].map(|image| hook("helm.sh/hook: pre-install", image)).concat());
    let project = coded(&format!("[Helm.release({{ {}, values: {{}}, namespace: 'shop' }})]", chart.pin()));
    assert_eq!(built_files(&project).len(), 3);
}

#[test]
fn hooks_that_share_a_prefix_keep_their_files_whatever_happens_to_the_others() {
    let tree_of = |images: &[&str]| {
        let project = embedding(&images.iter().map(|image| pre_sync(image)).collect::<String>());
        assert_eq!(built_files(&project).len(), images.len());
        project.tree("out/prod/main")
    };
    let all = tree_of(&["a", "b", "a", "c"]);
    assert_eq!(tree_of(&["c", "a", "a", "b"]), all);
    assert!(tree_of(&["c", "a"]).iter().all(|(path, text)| all.get(path) == Some(text)));
}

#[test]
fn an_object_named_like_the_prefix_keeps_its_file() {
    let hook = pre_sync("a").replace("migrate-", "migrate");
    let files = built_files(&embedding(&(hook + &object("batch/v1", "Job", "migrate", "spec: {}"))));
    assert!(files.len() == 2 && files.contains(&"Job-migrate.yaml".to_owned()), "{files:?}");
}

#[test]
fn validation_takes_hooks_for_separate_objects_and_checks_their_prefix() {
    let twins = pre_sync("a").repeat(2);
    let project = Project::with_env(&env_with_apps(&[("one", &twins), ("two", &twins)]));
    project.run(&["validate", "prod", "--schema", "--deny-warnings"]).succeeds();

    project.write("schemas/job.json", json!({"required": ["spec"]}).to_string());
    let strict = ["validate", "prod", "--strict", "--ignore-missing-schemas"];
    let run = project.run(&[&strict[..], &["--schema-location", "schemas/{{.ResourceKind}}.json"]].concat());
    run.succeeds().prints("4 object(s) valid");

    let capital = embedding(&pre_sync("a").replace("migrate-", "Migrate-"));
    capital.run(&["validate", "prod"]).fails().prints("metadata.generateName: 'Migrate-xxxxx' is not a valid");
}

#[test]
fn a_diff_pairs_each_hook_with_its_former_self() {
    let post_sync = |image| hook("argocd.argoproj.io/hook: PostSync", image);
    let changes = |before: &[String], after: &[String]| {
        let project = in_edition_2(embedding(&before.concat()));
        built_files(&project);
        let report = project.write("in.yaml", after.concat()).run(&["diff", "prod", "--format", "json"]).json();
        let row = |it: &serde_json::Value| {
            assert_eq!(it["name"], "migrate-");
            format!("{} {}", it["change"].as_str().unwrap(), it["fields"].as_array().unwrap().len())
        };
        json!(report["objects"].as_array().unwrap().iter().map(row).collect::<Vec<_>>())
    };
    assert_eq!(changes(&[pre_sync("a")], &[pre_sync("b"), pre_sync("a")]), json!(["added 0"]));
    assert_eq!(changes(&[pre_sync("a"), pre_sync("a")], &[pre_sync("a")]), json!(["removed 0"]));
    assert_eq!(
        changes(&[pre_sync("a"), post_sync("a")], &[post_sync("c"), pre_sync("b")]),
        json!(["changed 1", "changed 1"])
    );
}
