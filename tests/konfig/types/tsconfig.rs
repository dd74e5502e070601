//! How `konfig types` edits a tsconfig.json, and which one.

use super::tsc;
use crate::support::project::{CONFIG, Project, Run, env_of};

fn with_tsconfig(text: &str) -> Project {
    let project = Project::with_env(&env_of("[]"));
    project.write("tsconfig.json", text);
    project
}

const FIRST_PATH: &str = r#""@konfig.ts/*": ["./.konfig/types/*/index.d.ts"],"#;

#[test]
fn a_tsconfig_keeps_its_comments_layout_and_paths() {
    let head = "\u{feff}{\r\n\t// Grüße, with a } in it\r\n\t\"compilerOptions\": {\r\n\t\t\"paths\": {\r\n\t\t\t\"@site\": [ \"./site.ts\" ]";
    let tail = "\r\n\t\t},\r\n\t\t\"strict\": true, /* stays */\r\n\t},\r\n}";
    let project = with_tsconfig(&format!("{head} // last, for now{tail}"));
    project.run(&["types"]).succeeds();
    let edited = project.read("tsconfig.json");
    assert!(edited.starts_with(&format!("{head}, // last, for now\r\n\t\t\t{FIRST_PATH}\r\n")), "{edited}");
    assert!(edited.ends_with(tail), "{edited}");

    project.write(".konfig/types/stale.d.ts", "").run(&["types"]).succeeds().never_prints("tsconfig.json");
    assert_eq!(project.read("tsconfig.json"), edited);
    assert!(!project.path(".konfig/types/stale.d.ts").exists());
}

#[test]
fn paths_are_added_to_any_shape_of_tsconfig() {
    for text in ["{}", "{ /* nothing */ }", r#"{"files": [],}"#, r#"{"compilerOptions":{"paths":{"a":["./a"],}}}"#] {
        let project = with_tsconfig(text);
        project.run(&["types"]).succeeds();
        let edited = project.read("tsconfig.json");
        assert!(edited.contains(FIRST_PATH) && !edited.contains(",,"), "{edited}");
        project.run(&["types"]).succeeds().never_prints("tsconfig.json");
    }
}

#[test]
fn blank_lines_and_trailing_commas_survive() {
    let head = "{\n\n  \"compilerOptions\": {\n  \n    /* one\n\n    two */\n    \"strict\": true,\n";
    let tail = "\n\n  },\n\n}\n\n";
    let project = with_tsconfig(&format!("{}{tail}", head.trim_end()));
    project.run(&["types"]).succeeds();
    let edited = project.read("tsconfig.json");
    assert!(edited.starts_with(&format!("{head}    \"paths\": {{\n      {FIRST_PATH}\n")), "{edited}");
    assert!(edited.ends_with(&format!("\n    }},{tail}")), "{edited}");
}

#[test]
fn of_a_repeated_key_the_last_is_edited_because_tsc_reads_that_one() {
    let project = with_tsconfig(r#"{"compilerOptions": {}, "compilerOptions": {"strict": true}}"#);
    project.run(&["types"]).succeeds();
    let edited: serde_json::Value = serde_json::from_str(&project.read("tsconfig.json")).unwrap();
    assert_eq!(edited["compilerOptions"]["paths"]["effect"][0], "./.konfig/types/effect/index.d.ts");
    project.run(&["types"]).succeeds().never_prints("tsconfig.json");
}

#[test]
fn a_deeply_nested_tsconfig_is_edited_or_refused_without_a_crash() {
    let nested = |depth: usize| format!(r#"{{"a": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    with_tsconfig(&nested(500)).run(&["types"]).succeeds();
    with_tsconfig(&nested(100_000)).run(&["types"]).fails().prints("TsconfigError").prints("nesting depth");
}

#[test]
fn the_user_s_own_mapping_of_a_package_is_kept_and_an_old_one_of_ours_is_not() {
    let project = with_tsconfig(
        r#"{"compilerOptions": {"paths": {"effect": ["./mine"], "@konfig.ts/*": ["../.konfig/types/old"]}}}"#,
    );
    project.run(&["types"]).succeeds().prints("warning:").prints("`effect`");
    assert!(project.read("tsconfig.json").contains(&format!(r#""effect": ["./mine"], {FIRST_PATH}"#)));
}

#[test]
fn a_tsconfig_that_cannot_be_edited_is_refused_and_left_alone() {
    for (text, reason) in [
        ("{\n  \"a\": [1\n", "tsconfig.json:"),
        ("[]", "JSON object"),
        (r#"{"compilerOptions": 1}"#, "`compilerOptions` is not an object"),
        (r#"{"extends": "./tsconfig.json"}"#, "circle"),
    ] {
        let project = with_tsconfig(text);
        let before = project.tree("");
        project.run(&["types"]).fails().prints("TsconfigError").prints(reason);
        assert_eq!(project.tree(""), before);
    }
}

const USES_ALIAS: &str = "import { Bundle } from '@konfig.ts/core'\nimport { join } from 'path'\nimport { name } from '@site'\n\
    export default Bundle.fromModules({ name: join(name, process.env.SITE ?? ''), modules: [] })";

#[test]
fn inherited_paths_still_hold_for_tsc_and_for_a_render() {
    let project = with_tsconfig(r#"{"extends": "./config/base"}"#);
    project
        .write("config/base.json", r#"{"compilerOptions": {"paths": {"@site": ["../site.ts"]}}}"#)
        .write("site.ts", "export const name = 'site'")
        .write("env/prod.ts", USES_ALIAS);
    project.run(&["types"]).succeeds();
    project.run(&["build", "prod"]).succeeds();
    tsc(&project).succeeds();
}

#[test]
fn types_follows_a_parent_in_a_package_and_a_render_does_not() {
    let project = with_tsconfig(r#"{"extends": ["./absent", "@acme/base"]}"#);
    let parent = r#"{"compilerOptions": {"paths": {"@site": ["../../../site.ts"]}}}"#;
    project
        .write("node_modules/@acme/base/tsconfig.json", parent)
        .write("site.ts", "export const name = 'site'")
        .write("env/prod.ts", USES_ALIAS);
    project.run(&["build", "prod"]).fails().prints("cannot import \"@site\"");
    project.run(&["types"]).succeeds();
    assert!(project.read("tsconfig.json").contains(r#""@site": ["./site.ts"]"#));
    project.run(&["build", "prod"]).succeeds();
}

#[test]
fn a_new_tsconfig_does_not_hide_or_change_the_one_above() {
    let above = r#"{"compilerOptions": {"baseUrl": "shared", "paths": {"@site": ["site.ts"]}}}"#;
    let project = Project::empty();
    project
        .write("tsconfig.json", above)
        .write("shared/site.ts", "export const name = 'site'")
        .write("infra/konfig.json", CONFIG)
        .write("infra/env/prod.ts", USES_ALIAS);
    for args in [&["types"][..], &["build", "prod"]] {
        Run::of(project.command(args).current_dir(project.path("infra/env"))).succeeds();
    }
    assert_eq!(project.read("tsconfig.json"), above);
    assert!(project.read("infra/tsconfig.json").contains(r#""effect": ["../infra/.konfig/types/effect/index.d.ts"]"#));
}

#[test]
fn the_tsconfig_nearest_to_the_sources_is_the_one_edited() {
    let project = with_tsconfig("{}");
    project.write("konfig.json", CONFIG.replace("\".\"", "\"deploy\"")).write("deploy/tsconfig.json", "{}");
    project.run(&["types"]).succeeds();
    assert_eq!(project.read("tsconfig.json"), "{}");
    assert!(project.read("deploy/tsconfig.json").contains("\"../.konfig/types/effect/index.d.ts\""));
}
