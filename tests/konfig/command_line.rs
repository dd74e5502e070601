//! What all commands share, and the small ones: usage, completions, `run` and `set`.

use std::fs;

use crate::support::project::{CONFIG, Project, Run, env_of};
use crate::support::tools;

#[test]
fn the_version_is_printed_as_konfig_ts_prints_it() {
    for flag in ["--version", "-v"] {
        let expected = format!("konfig v{}\n", env!("CARGO_PKG_VERSION"));
        assert_eq!(Project::empty().run(&[flag]).succeeds().stdout, expected);
        assert_eq!(Project::empty().run(&["build", "prod", flag]).succeeds().stdout, expected);
        assert_eq!(Project::empty().run(&["helm", "fetch", flag]).succeeds().stdout, expected);
    }
}

#[test]
fn a_usage_error_has_status_1_and_names_the_fault() {
    let project = Project::with_env(&env_of("[]"));
    project.run(&["build", "prod", "extra"]).fails().prints("extra");
    project.run(&["build", "prod", "--log", "xml"]).fails().prints("xml");
    for flag in ["k=a=b", "k=", "=v"] {
        project.run(&["build", "prod", "--flag", flag]).fails().prints(flag);
    }
    project.run(&["build", "--help"]).succeeds().prints("--no-cache");
    project.run(&["build", "prdo"]).fails().prints("EnvEntryNotFound").prints("did you mean 'prod'?");
}

#[test]
fn a_usage_error_in_a_json_mode_is_one_json_value() {
    let project = Project::with_env(&env_of("[]"));
    for args in [["build", "prod", "--frost", "--log", "json"], ["diff", "prod", "--format=json", "--flag", "frost"]] {
        let json = project.run(&args).fails().json();
        assert_eq!((json["env"].as_str(), json["error"].as_str()), (Some("prod"), Some("UsageError")));
        assert!(json["message"].as_str().unwrap().contains("frost"), "{json}");
    }
}

#[test]
fn completions_leave_out_the_commands_that_only_konfig_runs() {
    for shell in ["bash", "zsh", "fish"] {
        Project::empty().run(&["completions", shell]).succeeds().prints("validate").never_prints("git-worker");
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::empty();
    project.write("konfig.bash", project.run(&["completions", "bash"]).succeeds().stdout);
    let script = "source konfig.bash; COMP_WORDS=(konfig build --no-); COMP_CWORD=2; _konfig konfig --no- build; echo ${COMPREPLY[*]}";
    let run = Run::of(tools::command("bash").args(["-c", script]).current_dir(project.root())).succeeds();
    assert_eq!(run.stdout, "--no-cache\n");
}

#[test]
fn a_script_runs_to_its_end_without_a_konfig_json() {
    let project = Project::empty();
    project.write(
        "show.ts",
        r#"import { render, Yaml } from "@konfig.ts/core"
import { Effect } from "effect"
render((ctx) => Effect.promise(async () => ctx).pipe(Effect.map((value) => console.log(Yaml.serialize({ value })))), { env: "lab" })"#,
    );
    project.run(&["run", "show.ts"]).succeeds().prints("env: lab");
    project.run(&["run", "absent.ts"]).fails().prints("absent.ts");
}

#[test]
fn a_script_that_fails_has_status_1() {
    let project = Project::empty();
    let render = r#"import { render } from "@konfig.ts/core"; import { Effect } from "effect"; render(() => Effect.fail(new Error("frost")))"#;
    for script in [render, "throw new Error('frost')", "Promise.reject(new Error('frost'))"] {
        project.write("fail.ts", script).run(&["run", "fail.ts"]).fails().prints("frost");
    }
    project
        .write("late.ts", "const p = Promise.reject(1); await 0; await p.catch(() => {})")
        .run(&["run", "late.ts"])
        .succeeds();
}

#[test]
fn set_writes_keys_in_the_order_of_javascript() {
    let project = Project::empty();
    project
        .write("konfig.json", CONFIG)
        .write("images.json", r#"{"envs": {"prod": {"b": "1", "10": "2"}, "lab": {}}}"#);
    project.run(&["set", "prod", "9", "é\"", "--create"]).succeeds();
    let expected = "{\n\t\"envs\": {\n\t\t\"prod\": {\n\t\t\t\"9\": \"é\\\"\",\n\t\t\t\"10\": \"2\",\n\t\t\t\"b\": \"1\"\n\t\t},\n\t\t\"lab\": {}\n\t}\n}\n";
    assert_eq!(project.read("images.json"), expected);
}

#[test]
fn sets_at_once_all_arrive_and_a_link_stays_a_link() {
    let project = Project::empty();
    project.write("konfig.json", CONFIG).write("shared/images.json", r#"{"envs": {"prod": {}}}"#);
    std::os::unix::fs::symlink("shared/images.json", project.path("images.json")).unwrap();
    std::thread::scope(|scope| {
        for app in ["a", "b", "c", "d", "e", "f"] {
            let project = &project;
            scope.spawn(move || project.run(&["set", "prod", app, "1", "--create"]).succeeds());
        }
    });
    let images: serde_json::Value =
        serde_json::from_slice(&fs::read(project.path("shared/images.json")).unwrap()).unwrap();
    assert_eq!(images["envs"]["prod"].as_object().unwrap().len(), 6);
    assert!(project.path("images.json").is_symlink());
}
