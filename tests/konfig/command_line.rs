//! What all commands share, such as usage errors and standard output, and the small commands: `completions`, `run` and
//! `set`.

use std::fs::{self, File};
use std::process::Stdio;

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

/// A project in which every command has something to print, and whose env differs from its baseline.
fn project_for_all_commands() -> Project {
    let project = Project::with_env(&env_of("[{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }]"));
    project
        .write("konfig.json", CONFIG.replace("\"envs\"", r#""diff": {"baseline": "baseline"}, "envs""#))
        .write("images.json", r#"{"envs": {"prod": {"web": "1"}}}"#);
    project
}

/// Each way of printing to standard output, with the exit status that the command has when the printing works.
const PRINTING_COMMANDS: [(&str, i32); 23] = [
    ("--version", 0),
    ("--help", 0),
    ("help build", 0),
    ("completions bash", 0),
    ("crd", 0),
    ("build prod --no-cache", 0),
    ("build prod --log json", 0),
    ("build absent --log json", 1),
    ("build prod --frost --log json", 1),
    ("validate prod", 0),
    ("validate prod --format json", 0),
    ("graph prod", 0),
    ("graph prod --format json", 0),
    ("graph prod --format dot", 0),
    ("diff prod", 1),
    ("diff prod --format detail", 1),
    ("diff prod --format fields", 1),
    ("diff prod --format markdown", 1),
    ("diff prod --format json", 1),
    ("helm fetch --all", 0),
    ("set prod web 2", 0),
    ("types", 0),
    ("init new", 0),
];

fn run_with_stdout(project: &Project, command: &str, stdout: impl Into<Stdio>) -> Run {
    let args: Vec<_> = command.split(' ').collect();
    Run::of(project.command(&args).stdout(stdout))
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn a_command_that_cannot_write_its_output_says_so_once_and_fails() {
    let project = project_for_all_commands();
    let mut silent = Vec::new();
    for (command, _) in PRINTING_COMMANDS {
        let run = run_with_stdout(&project, command, full_disk());
        let reports = run.stderr.matches("OutputError: cannot write to standard output: No space left").count();
        if run.code != Some(1) || reports != 1 {
            silent.push((command, run));
        }
    }
    assert!(silent.is_empty(), "{silent:#?}");

    let read_only = File::open(project.path("konfig.json")).unwrap();
    run_with_stdout(&project, "crd", read_only).fails().prints("OutputError");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = project_for_all_commands();
    for (command, status) in PRINTING_COMMANDS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = run_with_stdout(&project, command, writer).never_prints("OutputError");
        assert_eq!(run.code, Some(status), "{command}: {}", run.stderr);
    }
}

#[test]
fn a_command_that_cannot_write_its_output_still_writes_all_its_files() {
    for command in ["build prod --no-cache", "set prod web 2", "types", "init new"] {
        let (failed, succeeded) = (project_for_all_commands(), project_for_all_commands());
        run_with_stdout(&failed, command, full_disk()).fails();
        run_with_stdout(&succeeded, command, Stdio::null()).succeeds();
        assert!(failed.tree("") == succeeded.tree(""), "{command} left other files");
    }
}

#[test]
fn a_script_does_not_need_standard_output_because_it_logs_to_standard_error() {
    let project = Project::empty();
    project.write("log.ts", "console.log('frost')");
    run_with_stdout(&project, "run log.ts", full_disk()).succeeds().prints("frost");
}

#[test]
fn the_help_and_the_diff_are_coloured_only_on_request() {
    let project = project_for_all_commands();
    for args in [&["--help"][..], &["diff", "prod", "--format", "fields"]] {
        let coloured = Run::of(project.command(args).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"));
        assert!(coloured.stdout.contains('\x1b'), "{}", coloured.output());
        project.run(args).never_prints("\x1b");
    }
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
