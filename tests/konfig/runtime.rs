//! What project code can use. The scripts in tests/differential run in konfig and in Node, which has the real `effect`
//! package and the real Node modules, and must print the same.

use std::fs;
use std::process::Command;

use crate::support::project::{Project, Run, checkout, read_tree};
use crate::support::tools;

fn real_packages() -> std::path::PathBuf {
    let folder = checkout("node_modules");
    assert!(folder.join("effect").is_dir(), "this test needs the development packages: run `npm ci`");
    folder
}

fn printed_lines(command: &mut Command) -> Vec<String> {
    let run = Run::of(command.env("SEASON", "spring").env("BLANK", "").env_remove("UNSET")).succeeds();
    let lines: Vec<_> = run.stderr.lines().map(str::to_owned).collect();
    assert!(lines.len() > 1 && lines.last().is_some_and(|line| line == "end"), "stopped early:\n{}", run.output());
    lines
}

#[track_caller]
fn assert_same_as_node(script: &str) {
    real_packages();
    let folder = Project::empty();
    folder
        .write("files/motto.txt", b"\xef\xbb\xbfs\xc3\xbc\xff\r\n")
        .write("files/deep/a.txt", "a")
        .write("files/Z.txt", "");
    let script = checkout("tests/differential").join(script);
    let mut node = tools::command("node");
    node.arg("--no-warnings").arg(&script).current_dir(folder.root()).env("PLATFORM_MODULE", "./real-platform.mjs");

    let real = printed_lines(&mut node);
    let ours = printed_lines(folder.command(&["run"]).arg(&script));

    let differing = real.iter().zip(&ours).filter(|(real, ours)| real != ours);
    let report: Vec<_> = differing.map(|(real, ours)| format!("node:   {real}\nkonfig: {ours}")).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
    assert_eq!(real.len(), ours.len());
}

#[test]
fn effects_behave_as_in_the_real_package() {
    assert_same_as_node("effect.mjs");
}

#[test]
fn services_and_layers_behave_as_in_the_real_package() {
    assert_same_as_node("services.mjs");
}

#[test]
fn configs_behave_as_in_the_real_package() {
    assert_same_as_node("config.mjs");
}

#[test]
fn schemas_behave_as_in_the_real_package() {
    assert_same_as_node("schema.mjs");
}

#[test]
fn data_modules_behave_as_in_the_real_package() {
    assert_same_as_node("data.mjs");
}

#[test]
fn platform_services_behave_as_in_the_real_package() {
    assert_same_as_node("platform.mjs");
}

#[test]
fn globals_behave_as_in_node() {
    assert_same_as_node("globals.mjs");
}

#[test]
fn node_modules_behave_as_in_node() {
    assert_same_as_node("node.mjs");
}

#[test]
fn types_are_inferred_as_with_the_real_package() {
    let source = fs::read_to_string(checkout("tests/differential/types.ts")).unwrap();
    let tsc = |project: &Project, args: &[&str]| {
        let mut command = tools::command("node");
        Run::of(command.arg(real_packages().join(".bin/tsc")).args(args).current_dir(project.root())).succeeds()
    };

    let ours = Project::with_env(&source);
    ours.run(&["types"]).succeeds();
    tsc(&ours, &["--skipLibCheck", "false"]);
    tsc(&ours, &["--skipLibCheck", "false", "--lib", "es2024,dom"]);

    let real = Project::with_env(&source);
    std::os::unix::fs::symlink(real_packages(), real.path("node_modules")).unwrap();
    tsc(
        &real,
        &["--noEmit", "--strict", "--skipLibCheck", "--target", "es2024", "--module", "preserve", "env/prod.ts"],
    );
}

fn run_script(source: &str) -> Run {
    let project = Project::empty();
    project.write("script.ts", source).run(&["run", "script.ts"])
}

/// The module and name of each value that `effect` exports.
fn built_in_names() -> Vec<(String, String)> {
    let listing = run_script(
        r#"import * as root from "effect"
           for (const [module, members] of Object.entries(root)) for (const name of Object.keys(members)) console.log(module, name)"#,
    );
    let lines = listing.succeeds().stderr;
    let names: Vec<_> =
        lines.lines().filter_map(|line| line.split_once(' ')).map(|(a, b)| (a.into(), b.into())).collect();
    assert!(names.len() > 200, "{lines}");
    names
}

#[test]
fn every_name_of_effect_is_compared_with_the_real_package() {
    let scripts = read_tree(&checkout("tests/differential")).into_iter().filter(|(path, _)| path.ends_with(".mjs"));
    let text: String = scripts.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect();
    let used: Vec<_> =
        text.split(|c: char| !c.is_alphanumeric() && c != '.').map(|word| word.trim_matches('.')).collect();
    let is_used = |name: &str| {
        used.iter().any(|word| word.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };
    // The text of a log line is konfig's own; `logs_go_to_standard_error` covers these.
    let is_log = |module: &str, name: &str| module == "Console" || (module == "Effect" && name.starts_with("log"));

    let mut names = built_in_names();
    names.retain(|(module, name)| !is_log(module, name) && !is_used(&format!("{module}.{name}")));
    assert!(names.is_empty(), "not in tests/differential: {names:?}");
}

#[test]
fn every_name_of_effect_is_in_the_manual() {
    let page = fs::read_to_string(checkout("docs/runtime.md")).unwrap();
    let is_listed = |module: &str, name: &str| {
        page.lines().any(|row| row.starts_with(&format!("| `{module}` |")) && row.contains(&format!("`{name}`")))
    };
    let mut names = built_in_names();
    names.retain(|(module, name)| !is_listed(module, name));
    assert!(names.is_empty(), "not in docs/runtime.md: {names:?}");
}

#[test]
fn logs_go_to_standard_error() {
    let run = run_script(
        r#"import { Console, Effect, Redacted } from "effect"
           console.log("a", { token: Redacted.make("hunter2") })
           const effects = [Effect.log, Effect.logInfo, Effect.logWarning, Effect.logError, Effect.logDebug, Console.log, Console.info, Console.warn, Console.error]
           Effect.runSync(Effect.forEach(effects, (log, index) => log("b", index)))
           Effect.log("never run")"#,
    )
    .succeeds();
    assert_eq!(run.stdout, "");
    assert_eq!(
        run.stderr,
        "a { token: <redacted> }\nINFO: b 0\nINFO: b 1\nWARN: b 2\nERROR: b 3\nb 5\nb 6\nb 7\nb 8\n"
    );
}

#[test]
fn a_failed_main_effect_is_printed_and_fails_the_script() {
    run_script(
        r#"import { NodeRuntime } from "@effect/platform-node"
           import { Effect } from "effect"
           NodeRuntime.runMain(Effect.promise(async () => { throw new Error("frost", { cause: new Error("night") }) }))"#,
    )
    .fails()
    .prints("frost")
    .prints("night");
}

#[test]
fn folder_listings_are_sorted() {
    let project = Project::empty();
    for file in ["f/b", "f/a/z", "f/C", "f/a/y"] {
        project.write(file, "");
    }
    let script = r#"import { NodeServices } from "@effect/platform-node"
        import { Effect, FileSystem } from "effect"
        import { readdirSync } from "node:fs"
        const below = FileSystem.FileSystem.use((fs) => fs.readDirectory("f", { recursive: true }))
        console.log(readdirSync("f").join(), Effect.runSync(Effect.provide(below, NodeServices.layer)).join())"#;
    project.write("script.ts", script).run(&["run", "script.ts"]).succeeds().prints("C,a,b C,a,a/y,a/z,b\n");
}

#[test]
fn ten_thousand_layers_do_not_overflow_the_stack() {
    run_script(
        r#"import { Context, Effect, Layer } from "effect"
           const keys = Array.from({ length: 10_000 }, (_, i) => Context.Service<number>(`k${i}`))
           const layers = keys.map((key, i) => Layer.effect(key, i === 0 ? Effect.succeed(0) : Effect.map(keys[i - 1], (n) => n + 1)))
           const shapes = [
             layers.reduce((below, layer) => Layer.provideMerge(layer, below)),
             layers.reduceRight((above, layer) => Layer.provideMerge(above, layer)),
             layers.reduce((below, layer) => Layer.provide(layer, below)),
             Layer.mergeAll(...keys.map((key, i) => Layer.succeed(key, i))),
             keys.map((key, i) => Layer.succeed(key, i)).reduce((left, right) => Layer.merge(left, right))
           ]
           console.log(shapes.map((layer) => Effect.runSync(Effect.provide(keys[9999], layer))).join())"#,
    )
    .succeeds()
    .prints("9999,9999,9999,9999,9999\n");
}

#[test]
fn failures_without_a_stack_of_their_own_point_at_project_code() {
    for step in
        [r#"Context.Service("Site")"#, r#"Effect.fail("blight")"#, r#"Effect.orDie(Effect.fail({ _tag: "Blight" }))"#]
    {
        let project = Project::with_env(&format!(
            "import {{ Context, Effect }} from \"effect\"\nexport default Effect.gen(function*() {{\n  yield* {step}\n}})\n"
        ));
        project.run(&["build", "prod"]).fails().prints("env/prod.ts:3:");
    }
}

#[test]
fn unsupported_imports_are_errors_that_name_them() {
    for (import, name) in [
        (r#"import { Stream } from "effect"; Stream.empty"#, "Stream"),
        (r#"import * as Fiber from "effect/Fiber"; Fiber.join"#, "effect/Fiber"),
        (r#"import { succeed } from "effect/internal/core"; succeed(1)"#, "effect/internal/core"),
        (r#"import { catchAll } from "effect/Effect"; catchAll()"#, "catchAll"),
        (r#"import { writeFileSync } from "node:fs"; writeFileSync()"#, "writeFileSync"),
        (r#"import { execSync } from "node:child_process"; execSync()"#, "child_process"),
        (r#"import { NodeHttpServer } from "@effect/platform-node"; NodeHttpServer.layer"#, "NodeHttpServer"),
    ] {
        run_script(import).fails().prints(name).prints("unsupported");
    }
}

/// Each expression, and the name that its error must give.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("Effect.catchAll", "Effect.catchAll"),
    ("Layer.fresh", "Layer.fresh"),
    ("Schema.Date", "Schema.Date"),
    ("Schema.Struct({}).mapFields", "Schema.mapFields"),
    ("Schema.Class('C')({}).extend", "Schema.Class.extend"),
    ("Schema.Union([], { mode: 'oneOf' })", "\"mode\" of Schema.Union"),
    ("Schema.decodeUnknownSync(Schema.Any)(1, { onExcessProperty: 'preserve' })", "\"preserve\""),
    ("Effect.all([], { mode: 'result' })", "\"mode\" of Effect.all"),
    ("Effect.void.pipe(Effect.provide(Layer.empty, { local: true }))", "\"local\" of Effect.provide"),
    ("Effect.catchTag(Effect.void, 'A', Effect.succeed, Effect.succeed)", "orElse argument of Effect.catchTag"),
    ("Context.Service()('key', { make: Effect.void })", "\"make\" of Context.Service"),
    ("Config.schema(Schema.Struct({ a: Schema.String }))", "Config.schema"),
    ("Effect.runSync(Effect.provide(FileSystem.FileSystem, NodeServices.layer)).writeFile", "FileSystem.writeFile"),
    ("fs.writeFileSync", "fs.writeFileSync"),
    ("fs.readdirSync('.', { withFileTypes: true })", "\"withFileTypes\" of fs.readdirSync"),
    ("fs.readdirSync('.', 'latin1')", "\"latin1\""),
    ("fs.statSync('.').mtime", "Stats.mtime"),
    ("path.win32", "path.win32"),
    ("crypto.randomUUID", "crypto.randomUUID"),
    ("crypto.createHash('sha384')", "\"sha384\""),
    ("process.exit", "process.exit"),
    ("console.table", "console.table"),
    ("Buffer.copyBytesFrom", "Buffer.copyBytesFrom"),
    ("Buffer.from('a').swap16", "Buffer.swap16"),
    ("new TextDecoder('utf-16le')", "\"utf-16le\""),
    ("require('fs')", "require"),
    ("Bun.env", "Bun"),
    ("Intl.Collator", "Intl"),
    ("fetch", "fetch"),
    ("setTimeout", "setTimeout"),
    ("(1000).toLocaleString()", "Number.toLocaleString"),
    ("'a'.localeCompare('b', 'sv')", "\"sv\""),
    ("'a'.localeCompare('я')", "String.localeCompare"),
];

#[test]
fn unsupported_members_and_options_are_errors_that_name_them() {
    let attempts: Vec<_> = UNSUPPORTED.iter().map(|(expression, _)| format!("() => {expression}")).collect();
    let run = run_script(&format!(
        r#"import {{ NodeServices }} from "@effect/platform-node"
           import {{ Config, Context, Effect, FileSystem, Layer, Schema }} from "effect"
           import crypto from "node:crypto"
           import fs from "node:fs"
           import * as path from "node:path"
           for (const attempt of [{}]) {{
             try {{ console.log("gave", typeof attempt()) }} catch (error) {{ console.log(error.message) }}
           }}"#,
        attempts.join(",\n")
    ))
    .succeeds();

    assert_eq!(run.stderr.lines().count(), UNSUPPORTED.len(), "{}", run.stderr);
    for ((expression, name), line) in UNSUPPORTED.iter().zip(run.stderr.lines()) {
        assert!(line.contains(name) && line.contains("unsupported"), "{expression}: {line}");
    }
}

#[test]
fn members_of_a_namespace_are_live_and_shared_by_its_blocks() {
    let run = run_script(
        "const step = 'outer'
         namespace Tally { export let n = 1; export const step = 2 }
         namespace Tally {
           export var last: object
           export function add(by = step) { n += by; last = { n } }
           export const own = (n: number) => n
           export namespace Reset { export const to = (value: number) => ({ n } = { n: value }) }
         }
         Tally.add(); console.log(Tally.n)
         Tally.n = 10; Tally.add(); console.log(JSON.stringify(Tally.last), Tally.own(5))
         Tally.Reset.to(0); console.log(Tally.n, step)",
    );
    assert_eq!(run.succeeds().stderr, "3\n{\"n\":12} 5\n0 outer\n");
    run_script("namespace A { export let n = 1; export class A {}; n++ }").fails().prints("unsupported");
}

#[test]
fn a_specifier_of_dots_means_the_folder_and_not_a_file_of_its_name() {
    let project = Project::empty();
    project.write("api.ts", "export default 'file'").write("api/index.ts", "export default 'index'");
    project.write("api/a/index.ts", "export { default } from '..'");
    project.write("api/use.ts", "import a from '.'; import b from './a'; import c from '../api'; console.log(a, b, c)");
    assert_eq!(project.run(&["run", "api/use.ts"]).succeeds().stderr, "index index file\n");
}
