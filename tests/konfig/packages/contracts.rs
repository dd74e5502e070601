use serde_json::json;

use crate::support::sdk::{build, evaluate, result, script};

const SECRET: &str = "const secret = Secret.define({ name: 's', namespace: 'n', env: { a: 'A' } })\n";

#[test]
fn the_first_variable_in_claim_order_is_the_collision() {
    let collision = evaluate(
        "const of = (envName) => Downward.define({ envName, fieldPath: 'x' })
         try { Environment.define({ a: of('A'), b: of('B'), c: of('B'), d: Literal.define({ envName: 'A', value: 1 }) }) }
         catch (error) { return [error.envName, error.claims] }",
    );
    assert_eq!(collision, json!(["A", ["Downward(A)", "Literal(A)"]]));
}

#[test]
fn a_literal_without_a_schema_ignores_the_environment() {
    let project = script(
        "const plain = Literal.define({ envName: 'PORT', value: 80 })
         const read = Literal.define({ envName: 'PORT', value: 80, schema: Config.port('PORT') })
         const missing = yield* Effect.flip(contracts.runtime(Environment.define({ pod: Downward.define({ envName: 'UNSET_POD', fieldPath: 'x' }) })))
         return [yield* plain, yield* read, missing._tag, missing.message.includes('UNSET_POD'), Environment.define === contracts.Environment.define]",
    );
    build(&project, &[("PORT", "8080")]).succeeds();
    assert_eq!(result(&project), json!([80, 8080, "ConfigError", true, true]));
}

#[test]
fn an_option_for_no_such_member_is_a_warning() {
    let body = "const env = Environment.define({ inner: Environment.define({ level: Literal.define({ envName: 'L', value: 1 }) }) })
                Environment.bind({ env, literals: { inner: { levle: 2, level: 3 } }, secrets: { gone: {} } })";
    build(&script(body), &[])
        .succeeds()
        .prints("warning:")
        .prints("literals.inner.levle")
        .prints("secrets.gone")
        .never_prints("level");
}

#[test]
fn a_secret_with_only_labels_is_as_unbound_as_one_with_nothing() {
    let error = evaluate(&format!(
        "{SECRET}const env = Environment.define({{ outer: Environment.define({{ login: secret }}) }})
         return thrown(() => Environment.bind({{ env, secrets: {{ outer: {{ login: {{ labels: {{}} }} }} }} }}))"
    ));
    assert!(
        error.as_str().unwrap().starts_with("RenderError: Environment.bind: the member \"outer.login\" (Secret \"s\")"),
        "{error}"
    );
}

#[test]
fn a_source_runs_only_when_needed_and_anew_each_time() {
    let runs = evaluate(&format!(
        "{SECRET}let runs = 0
         const source = {{ _tag: 'SecretSource', keys: ['a'], resolve: Effect.sync(() => ({{ a: Redacted.make(`run-${{++runs}}`), spare: Redacted.make('spare') }})) }}
         const bound = Secret.bind({{ secret, source, backend: NativeSecret.backend({{ silenceWarning: true }}) }})
         const bare = Secret.bind({{ secret }})
         return [
           runs, (yield* rendered(bound.manifest)).stringData, (yield* rendered(bound.manifest)).stringData,
           Object.keys(yield* Effect.provide(bound.values, bound.layer)), 'layer' in bare, bare.manifest === undefined
         ]"
    ));
    assert_eq!(runs, json!([0, {"a": "run-1"}, {"a": "run-2"}, ["a", "spare"], false, true]));
}

#[test]
fn a_failing_source_stops_at_its_first_key_and_is_the_cause() {
    let failure = evaluate(&format!(
        "{SECRET}const asked = []
         const source = SecretSource.fromConfig({{ keys: ['a', 'b'], envName: (key) => {{ asked.push(key); return 'NEVER_SET' }} }})
         const bound = Secret.bind({{ secret, source }})
         const error = yield* Effect.flip(Effect.provide(bound.values, bound.layer))
         return [error.message, error.cause._tag, error.cause.source, error.cause.message, asked]"
    ));
    assert_eq!(
        failure,
        json!([
            "SecretValues(n/s): source failed for key \"a\"",
            "SecretSourceError",
            "fromConfig",
            "the variable NEVER_SET is unset or empty",
            ["a"]
        ])
    );
}

#[test]
fn plaintext_that_project_code_leaks_is_concealed() {
    let body = "const { a } = yield* SecretSource.fromConfig({ keys: ['a'], envName: () => 'TOKEN' }).resolve
                console.log('logged', Redacted.value(a))
                throw new Error('rejected ' + Redacted.value(a))";
    build(&script(body), &[("TOKEN", "correct-horse")])
        .fails()
        .prints("logged")
        .prints("rejected")
        .never_prints("correct-horse");
}

#[test]
fn an_external_secret_under_another_name_is_a_warning() {
    let bind = |name: &str| {
        let backend =
            format!("ExternalSecrets.backend({{ secretStoreRef: {{ name: 'vault' }}, target: {{ name: '{name}' }} }})");
        build(&script(&format!("{SECRET}yield* rendered(Secret.bind({{ secret, backend: {backend} }}).manifest)")), &[])
            .succeeds()
    };
    bind("other").prints("warning: ExternalSecrets(n/s): target.name is \"other\"");
    bind("s").never_prints("warning");
}
