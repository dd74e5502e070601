//! Results that are not ready or not plain: promises, `toJSON`, and rejections that nothing handles.

use serde_json::json;

use super::{build, built_files, coded, files};
use crate::support::project::Project;
use crate::support::sdk::{evaluate, yaml};

#[test]
fn a_promise_is_awaited_wherever_a_result_may_be() {
    let entries = [
        "Manifest.make(async () => { await 0; return $ })",
        "Manifest.make(async () => Effect.succeed($))",
        "Manifest.make(async () => Manifest.make(() => $))",
        "Manifest.make(() => Effect.succeed(Promise.resolve($)))",
        "Manifest.make(() => [[Promise.resolve([Promise.resolve($)])]])",
        "Manifest.make(() => ({ then: (resolve) => resolve($) }))",
        "Promise.resolve($)",
        "Promise.resolve(Manifest.make(async () => $))",
        "Promise.resolve(Effect.succeed($))",
        "[Promise.resolve($)]",
        "{ kind: 'List', items: [Promise.resolve($)] }",
        "{ render: async () => $ }",
        "{ render: () => Effect.succeed([Promise.resolve($)]) }",
        "Manifest.concat({ render: async () => [$] })",
        "Manifest.combine({ a: Manifest.make(async () => $), b: Manifest.make(() => []) })",
        "Manifest.whenever({ cond: true, thunk: async () => Manifest.make(() => $) })",
    ];
    let numbered = (10..).zip(entries).map(|(number, entry)| entry.replace('$', &format!("map('m{number}')")));
    let project = coded(&format!("[{}]", numbered.collect::<Vec<_>>().join(",\n")));
    let expected: Vec<_> = (10..10 + entries.len()).map(|number| format!("ConfigMap-m{number}.yaml")).collect();
    assert_eq!(built_files(&project), expected);
    assert_eq!(evaluate("return yield* rendered(Manifest.make(async (ctx) => ctx.env))"), "test");
}

#[test]
fn the_first_rejection_in_list_order_fails_the_render() {
    let slow = "Manifest.make(async () => { for (let n = 0; n < 9; n++) await 0;\nthrow new Error('first') })";
    let run = build(&coded(&format!("[{slow}, Promise.reject(new Error('second'))]"))).fails();
    run.prints("first").prints("env/prod.ts:4:").never_prints("second").never_prints("UnhandledRejection");
}

#[test]
fn a_promise_as_a_member_is_an_error_that_names_the_member() {
    for promise in ["Promise.resolve('a')", "new (class { then() {} })()"] {
        let project = coded(&format!("[map('a', {{ key: {promise} }})]"));
        build(&project).fails().prints("a promise cannot be written as YAML").prints("(at data.key)");
    }
}

#[test]
fn to_json_is_honoured_at_any_depth() {
    let project = coded(
        "{
          class Model { #json; constructor(json) { this.#json = json } toJSON() { return this.#json } }
          class Plain { kind = 'ConfigMap'; metadata = { name: 'same' }; toJSON() { return this } }
          return [
            new Model(map('top', {
              inner: [new Model({ a: new Model('b') })], gone: new Model(undefined), date: new Date(0),
              url: new URL('https://example.com/a'), own: { a: 1, toJSON() { return { ...this, b: 2 } } }
            })),
            new Model([map('several')]),
            Object.assign(new Model(map('replaced')), map('fields')),
            { kind: 'List', items: [new Model(map('item'))] },
            new Plain()
          ]
        }",
    );
    let names = ["item", "replaced", "same", "several", "top"];
    assert_eq!(built_files(&project), names.map(|name| format!("ConfigMap-{name}.yaml")));
    let expected = json!({
        "inner": [{"a": "b"}], "date": "1970-01-01T00:00:00.000Z", "url": "https://example.com/a", "own": {"a": 1, "b": 2}
    });
    assert_eq!(yaml(&project.read("out/prod/main/ConfigMap-top.yaml"))["data"], expected);
}

#[test]
fn a_member_whose_content_is_not_written_warns() {
    for (member, name) in [
        ("new Map([['a', 'hunter2']])", "a Map"),
        ("new Set(['hunter2'])", "a Set"),
        ("Redacted.make('hunter2')", "a Redacted"),
    ] {
        let project = coded(&format!("[map('a', {{ key: {member} }})]"));
        project.write("env/prod.ts", project.read("env/prod.ts") + "import { Redacted } from 'effect'");
        build(&project).succeeds().prints(&format!("warning: ConfigMap a holds {name}")).never_prints("hunter2");
        assert_eq!(yaml(&project.read("out/prod/main/ConfigMap-a.yaml"))["data"], json!({"key": {}}));
    }
}

/// A project whose one manifest runs `statement`, on line 4, and the script `task.ts`, which runs it on line 4 too.
fn running(statement: &str) -> Project {
    let project = coded(&format!("[Manifest.make(() => {{\n{statement}\nreturn map('a') }})]"));
    project.write("task.ts", format!("import {{ Effect }} from 'effect'\n\n\n{statement}"));
    project.write("broken.ts", "throw new Error('no kiln')");
    project
}

#[test]
fn an_unhandled_rejection_fails_a_render_and_a_script_with_its_cause_and_place() {
    for statement in [
        "void (async () => { throw new Error('kiln is cold') })()",
        "void (async () => { for (let n = 0; n < 999; n++) await 0; throw new Error('kiln is cold') })()",
        "Promise.reject('kiln is cold')",
        "[1].forEach(async () => { throw new Error('kiln is cold') })",
        "Effect.runPromise(Effect.fail(new Error('kiln is cold')))",
        "Promise.reject(new Error('kiln is cold')).finally(() => {})",
    ] {
        let project = running(statement);
        build(&project).fails().prints("UnhandledRejection").prints("kiln is cold").prints("env/prod.ts:4:");
        assert_eq!(files(&project), [""; 0]);
        project.run(&["run", "task.ts"]).fails().prints("kiln is cold").prints("task.ts:4:");
    }
}

#[test]
fn a_rejection_after_a_program_has_ended_is_not_missed() {
    let source = "SecretSource.fromCommand({ keys: ['a'], run: () => ({ cmd: 'echo', args: ['hunter2'] }) })";
    let project = running(&format!(
        "Effect.runPromise(Effect.scoped({source}.resolve)).then(() => {{ throw new Error('late') }})"
    ));
    project.write("env/prod.ts", project.read("env/prod.ts") + "import { SecretSource } from '@konfig.ts/env'");
    build(&project).fails().prints("UnhandledRejection").prints("late");
}

#[test]
fn a_rejection_is_named_when_it_leaves_the_render_waiting() {
    let project = coded("[new Promise(async () => { throw new Error('kiln is cold') })]");
    build(&project).fails().prints("kiln is cold").never_prints("nothing will settle");
}

#[test]
fn a_handled_rejection_fails_nothing() {
    for statement in [
        "Promise.reject(new Error('no')).catch(() => {})",
        "const early = Promise.reject('no'); (async () => { for (let n = 0; n < 99; n++) await 0; early.catch(() => {}) })()",
        "Promise.allSettled([Promise.reject(1)]); Promise.any([Promise.reject(1), 2])",
        "Effect.runPromise(Effect.ignore(Effect.tryPromise(() => Promise.reject(1))))",
        "import(`${process.cwd()}/broken.ts`).catch(() => {}); import('./missing.ts').catch(() => {})",
    ] {
        let project = running(statement);
        assert_eq!(built_files(&project), ["ConfigMap-a.yaml"]);
        project.run(&["run", "task.ts"]).succeeds();
    }
}
