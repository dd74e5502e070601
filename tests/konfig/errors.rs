//! An error in project code names the TypeScript file, line and column.

use crate::support::project::{KONFIG, Project, Run, env_of};
use crate::support::tools;

fn failure_of(library: &str) -> Run {
    let project = Project::with_env(&format!("import {{ make }} from '../lib'\n{}", env_of("[make()]")));
    project.write("lib.ts", library).run(&["build", "prod"]).fails()
}

#[test]
fn a_thrown_error_points_at_the_typescript_and_not_at_what_it_compiled_to() {
    let library = "interface A {\n  a: 1\n}\nenum E { X }\n\nexport const make = (a?: A): never => {\n  const é: string = 'é'; throw new RangeError('frost')\n}";
    failure_of(library).prints("RangeError: frost").prints("lib.ts:7:");
    failure_of("type T = 1\n\nexport const make = (a: any = {}): T =>\n  a.b.c")
        .prints("TypeError")
        .prints("lib.ts:4:");
}

#[test]
fn errors_found_while_loading_have_their_place() {
    failure_of("export const make = 1\nconst x: = 2")
        .prints("EnvLoadError")
        .prints("SyntaxError")
        .prints("lib.ts:2:10");
    failure_of("\nexport { make } from './nowhere'").prints("\"./nowhere\"").prints("lib.ts:2:22");
    failure_of("export const made = 1").prints("`make`").prints("no such export").prints("prod.ts:1:10");
    failure_of("import _ from 'lodash'\nexport const make = _")
        .prints("\"lodash\"")
        .prints("unsupported")
        .prints("lib.ts:1:15");
}

#[test]
fn what_is_not_built_in_is_named_as_unsupported() {
    let uses = [
        ("import { Stream } from 'effect'\nexport const make = Stream", "Stream", "lib.ts:1:10"),
        ("import * as S from 'effect/Stream'\nexport const make = S", "effect/Stream", "lib.ts:1:20"),
        ("import { spawn } from 'node:child_process'\nexport const make = spawn", "node:child_process", "lib.ts:1:23"),
        ("import { Effect } from 'effect'\nexport const make = Effect.forkChild", "Effect.forkChild", "lib.ts:2:"),
        ("import * as E from 'effect/Effect'\nexport const make = E.forkChild", "Effect.forkChild", "lib.ts:2:"),
        ("export const make = (await import('effect')).Stream", "effect.Stream", "lib.ts:1:"),
        ("const name = 'effect'\nexport const make = (await import(name)).Stream", "effect.Stream", "lib.ts:2:"),
        ("export const make = import.meta.main", "import.meta.main", "lib.ts:1:"),
        ("process.exitCode = 3\nexport const make = 1", "process.exitCode", "lib.ts:1:"),
        ("import { cwd } from 'konfig:host'\nexport const make = cwd", "konfig:host", "lib.ts:1:21"),
        ("export const make = await import('konfig:sdk/runtime/driver.ts')", "konfig:sdk", ""),
    ];
    for (library, name, place) in uses {
        failure_of(library).prints(name).prints("unsupported").prints(place);
    }
}

#[test]
fn a_value_that_yaml_cannot_hold_is_named_by_its_path() {
    failure_of("export const make = () => ({ kind: 'A', metadata: { name: 'a' }, spec: { hook: () => 1 } })")
        .prints("a function cannot be written as YAML (at spec.hook)")
        .prints("main");
}

#[test]
fn a_path_that_is_no_string_is_refused_in_plain_words() {
    let project = Project::with_env(&env_of("[Manifest.embedYaml({ path: new URL(import.meta.url) })]"));
    project.run(&["build", "prod"]).fails().prints("EmbedYamlReadError").prints("expected a string, found object");
}

#[test]
fn a_promise_that_never_settles_is_an_error_and_no_hang() {
    failure_of("export const make = await new Promise(() => {})").prints("nothing will settle");
}

#[test]
fn a_terminal_gets_the_source_line_and_a_pipe_does_not() {
    let project = Project::with_env("const size: number = 1\nsize.missing.member // the culprit\n");
    project.run(&["build", "prod"]).fails().prints("prod.ts:2:").never_prints("the culprit");
    let mut terminal = tools::command("script");
    terminal.args(["--quiet", "--return", "--command", &format!("'{KONFIG}' build prod"), "/dev/null"]);
    Run::of(terminal.current_dir(project.root()).env("NO_COLOR", "1"))
        .fails()
        .prints(" 2 | size.missing.member // the culprit")
        .prints("^");
}

#[test]
fn the_value_of_a_secret_source_is_masked_in_logs_and_errors() {
    let project = Project::with_env(
        r#"import { SecretSource } from "@konfig.ts/env"
import { Effect, Redacted } from "effect"
export default Effect.gen(function*() {
  const token = Redacted.value((yield* SecretSource.fromConfig({ keys: ["TOKEN"] }).resolve).TOKEN)
  console.log("logged", token, btoa(token))
  throw new Error(`thrown ${token}`)
})"#,
    );
    let run = Run::of(project.command(&["build", "prod", "--log", "json"]).env("TOKEN", "hunter2-hunter2"));
    run.fails().prints("logged <redacted> <redacted>").prints("thrown <redacted>").never_prints("hunter2");
}
