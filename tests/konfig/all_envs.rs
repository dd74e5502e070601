//! `--all` on `build`, `validate` and `diff`.

use std::fs;

use serde_json::{Value, json};

use crate::diff::commit;
use crate::support::project::{Project, env_of};

const CONFIG: &str = r#"{"root": ".", "envs": {}, "outDir": {"manifests": "out"}, "diff": {"baseline": "out"}}"#;

/// An env with one ConfigMap. `data` is TypeScript, which may use `ctx`.
fn env(name: &str, data: &str) -> String {
    env_of(&format!(
        "[Manifest.make((ctx) => ({{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: '{name}' }}, data: {data} }}))]"
    ))
}

/// The envs `dev`, `lab` and `prod`.
fn three_envs() -> Project {
    let project = Project::empty();
    for name in ["dev", "lab", "prod"] {
        project.write(&format!("env/{name}.ts"), env("c", "{ env: ctx.env, tier: ctx.flags?.get('tier') }"));
    }
    project.write("konfig.json", CONFIG);
    project
}

/// The member `key` of each item.
fn column(array: &Value, key: &str) -> Value {
    array.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn the_envs_are_those_of_konfig_json_and_the_files_that_have_a_default_export() {
    let project = three_envs();
    let listed = r#""envs": {"live": {"entry": "./env/prod.ts"}, "edge": {"entry": "sites/edge.ts"}}"#;
    project.write("konfig.json", CONFIG.replace(r#""envs": {}"#, listed));
    project.write("sites/edge.ts", env("c", "{}")).write("env/copy.ts", "export { default } from './dev'");
    for other in
        ["_base.ts", ".#dev.ts", "dev.test.ts", "dev.spec.ts", "types.d.ts", "notes.md", "lib/part.ts", "dir.ts/a.ts"]
    {
        project.write(&format!("env/{other}"), "export default 1");
    }
    project.write("env/shared.ts", "// export default\nexport const size = 1\nexport default interface Site {}");
    let run = project.run(&["build", "--all", "--log", "json"]).succeeds();
    assert_eq!(column(&run.json(), "env"), json!(["copy", "dev", "edge", "lab", "live"]));
    let note = format!(
        "note: {} has no default export, so it is taken for a helper\n",
        project.path("env/shared.ts").display()
    );
    assert_eq!(run.stderr, note);
}

#[test]
fn each_env_is_built_with_the_same_options_and_has_its_own_cache() {
    let project = three_envs();
    let build = ["build", "--all", "--cluster", "eu", "--flag", "tier=gold", "--log", "json"];
    assert_eq!(column(&project.run(&build).succeeds().json(), "cached"), json!([false, false, false]));
    for name in ["dev", "lab", "prod"] {
        let text = project.read(&format!("out/{name}/eu/main/ConfigMap-c.yaml"));
        assert!(text.contains(&format!("env: {name}\n  tier: gold")), "{text}");
    }
    fs::remove_dir_all(project.path("out/lab")).unwrap();
    assert_eq!(column(&project.run(&build).succeeds().json(), "cached"), json!([true, false, true]));
}

#[test]
fn an_env_that_fails_is_named_and_the_others_go_on() {
    let project = three_envs();
    project.write("env/lab.ts", "export default (");
    for command in ["build", "validate", "diff"] {
        let run = project.run(&[command, "--all"]).fails().prints("[lab] error: EnvLoadError").prints("env/lab.ts:1:");
        assert!(run.stderr.ends_with("\nerror: EnvsFailed: 1 of 3 env(s) failed: lab\n"), "{}", run.stderr);
        let headings: Vec<_> = run.stdout.lines().filter(|line| line.starts_with("==")).collect();
        assert_eq!(headings, ["== dev ==", "== lab ==", "== prod =="]);

        let option = if command == "build" { "--log" } else { "--format" };
        let json = project.run(&[command, "--all", option, "json"]).fails().json();
        assert_eq!(column(&json, "env"), json!(["dev", "lab", "prod"]));
        assert_eq!(column(&json, "error"), json!([null, "EnvLoadError", null]));
    }
    assert_eq!(
        project.tree("out").into_keys().collect::<Vec<_>>(),
        ["dev/main/ConfigMap-c.yaml", "prod/main/ConfigMap-c.yaml"]
    );
}

#[test]
fn validate_gives_each_env_the_report_that_it_gets_alone() {
    let project = three_envs();
    project.run(&["validate", "--all", "--schema"]).succeeds().prints("OK — env 'dev'").prints("OK — env 'prod'");
    project.write("env/dev.ts", env("Not A Name", "{}")).write("env/lab.ts", env_of("['stray']"));
    let alone = ["dev", "lab", "prod"].map(|name| project.run(&["validate", name, "--format", "json"]).json());
    assert_eq!(project.run(&["validate", "--all", "--format", "json"]).fails().json(), json!(alone));
    project.run(&["validate", "--all"]).fails().prints("[lab] warning: app 'main'").prints("failed: dev\n");
    project.run(&["validate", "--all", "--deny-warnings"]).fails().prints("2 of 3 env(s) failed: dev, lab\n");
}

#[test]
fn diff_tells_differences_from_failures() {
    let project = three_envs();
    project.run(&["build", "--all"]).succeeds();
    project.run(&["diff", "--all"]).succeeds();
    let run = project.write("env/lab.ts", env("c", "{}")).run(&["diff", "--all"]).fails();
    assert!(run.stdout.contains("== lab ==\n~ main/ConfigMap-c.yaml\n\n== prod ==\nOK"), "{}", run.stdout);
    assert_eq!(run.stderr, "error: DiffNonEmpty: 1 of 3 env(s) differ from baseline: lab\n");
    let mut alone = project.run(&["diff", "lab", "--format", "json"]).json();
    alone["env"] = json!("lab");
    assert_eq!(project.run(&["diff", "--all", "--format", "json"]).fails().json()[1], alone);

    let run = project.write("env/dev.ts", "export default 1").run(&["diff", "--all", "--format", "markdown"]).fails();
    assert!(
        run.stdout.starts_with("## `dev`\n\n**Failed:**") && run.stdout.contains("\n\n## `lab`\n\n### konfig"),
        "{}",
        run.stdout
    );
    run.prints("EnvsFailed: 1 of 3 env(s) failed: dev; 1 of 3 env(s) differ from baseline: lab");
}

#[test]
fn diff_against_a_revision_covers_envs_that_were_added_or_removed() {
    let project = three_envs();
    commit(&project);
    fs::rename(project.path("env/lab.ts"), project.path("env/qa.ts")).unwrap();
    let run = project.run(&["diff", "--all", "--against", "HEAD", "--format", "json"]).fails();
    let counts = |added, removed| json!({"added": added, "changed": 0, "removed": removed});
    assert_eq!(column(&run.json(), "env"), json!(["dev", "lab", "prod", "qa"]));
    assert_eq!(column(&run.json(), "counts"), json!([counts(0, 0), counts(0, 1), counts(0, 0), counts(1, 0)]));
    run.prints("only HEAD has the env 'lab'").prints("2 of 4 env(s) differ from HEAD: lab, qa");
}

#[test]
fn the_markdown_of_all_envs_fits_one_comment() {
    let project = three_envs();
    let many = "Array.from({ length: 2000 }, (_, n) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `long-enough-name-${n}` } }))";
    project.write("env/dev.ts", env_of(many)).write("env/prod.ts", env_of(many));
    let comment = project.run(&["diff", "--all", "--format", "markdown"]).fails().stdout;
    assert!((60_000..65_000).contains(&comment.len()), "{}", comment.len());
    assert_eq!((comment.matches("\n## `").count(), comment.matches("Truncated").count()), (2, 2));
}

#[test]
fn a_failure_before_the_first_env_is_given_once() {
    let (project, no_envs) = (three_envs(), Project::empty());
    no_envs.write("konfig.json", CONFIG).write("env/shared.ts", "export const size = 1");
    for (project, args, tag) in [
        (&project, "validate --all prod", "UsageError"),
        (&project, "validate", "UsageError"),
        (&project, "validate --all --schema --crd absent", "CrdFileError"),
        (&no_envs, "diff --all", "EnvEntryNotFound"),
        (&Project::empty(), "diff --all", "ConfigNotFound"),
    ] {
        let args: Vec<_> = args.split(' ').chain(["--format", "json"]).collect();
        assert_eq!(project.run(&args).fails().json()["error"], tag, "{args:?}");
    }
    commit(&project);
    let run = project.run(&["diff", "--all", "--against", "nowhere"]).fails().prints("nowhere");
    assert_eq!((run.stderr.matches("error:").count(), &*run.stdout), (1, ""));
}
