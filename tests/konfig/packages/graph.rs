use serde_json::json;

use crate::support::project::{Project, Run};
use crate::support::sdk::{build, env_file, evaluate};

const KIT: &str = "
const needing = (name, ...keys) => Bundle.define({ name, build: Effect.as(Effect.all(keys), []) })
const providing = (name, provides) => Bundle.define({ name, provides, build: () => [] })
";

fn group(options: &str) -> Run {
    build(&env_file(&format!("{KIT}export default Bundle.fromModules({options})")), &[])
}

#[test]
fn missing_providers_of_all_nine_kinds_are_listed_once_by_kind_then_name() {
    let all =
        "['SecretValues', 'ServiceAccount', 'Secret', 'Pvc', 'Namespace', 'Image', 'ConfigMap', 'Application', 'App']";
    group(&format!("{{ modules: [needing('one', ...{all}.map((kind) => Dep[kind]('x'))), needing('two', Dep.Pvc('x'), Dep.Pvc('a'))] }}"))
        .fails()
        .prints(
            "Missing provider for App \"x\", Application \"x\", ConfigMap \"x\", Image \"x\", Namespace \"x\", Pvc \"a\", \
             Pvc \"x\", Secret \"x\", SecretValues \"x\" and ServiceAccount \"x\". Add a module that provides them to \
             Bundle.fromModules({ modules }), pass them via provides:, or check that providers come before consumers in the list.",
        )
        .prints("Pvc \"x\" is needed by \"one\" and \"two\".")
        .never_prints("too late");
}

#[test]
fn a_provider_that_is_only_listed_too_late_is_named() {
    group("{ modules: [needing('hose', Dep.Pvc('tank')), providing('well', Dep.providePvc('tank'))] }")
        .fails()
        .prints("Add a module that provides it to")
        .prints("\"well\" provides it, but is listed too late: move it before \"hose\".");
}

#[test]
fn a_missing_provider_is_reported_at_the_line_that_needs_it() {
    let project = Project::with_env(
        "import { Bundle, Dep } from '@konfig.ts/core'\nimport { Effect } from 'effect'\n\
         const build = Effect.gen(function*() {\n  yield* Dep.Secret('key')\n  return []\n})\n\
         export default Bundle.fromModules({ modules: [Bundle.define({ name: 'a', build })] })",
    );
    build(&project, &[]).fails().prints("env/prod.ts:4:");
}

#[test]
fn a_build_that_fails_on_a_stand_in_still_provides_what_it_declares() {
    let choking = "Bundle.define({
      name: 'first', namespace: 'n', provides: Dep.provideSecret('declared'),
      build: Effect.map(Dep.Image('gone'), (image) => { throw new Error('cannot parse ' + image) })
    })";
    let second = "needing('second', Dep.Secret('declared'), Dep.Namespace('n'), Dep.App('first'), Dep.Pvc('lost'))";
    group(&format!("{{ modules: [{choking}, {second}] }}"))
        .fails()
        .prints("Missing provider for Image \"gone\" and Pvc \"lost\".")
        .never_prints("cannot parse gone");
}

#[test]
fn a_failure_of_a_build_s_own_passes_through() {
    group("{ modules: [Bundle.define({ name: 'a', build: Effect.fail(new core.RenderError({ message: 'no ' + 'luck' })) })] }")
        .fails()
        .prints("RenderError")
        .prints("no luck");
    group("{ modules: [needing('a', Context.Service('Ledger'))] }").fails().prints("Service not found: Ledger");
}

#[test]
fn duplicates_are_reported_together_with_missing_providers() {
    let shared = "Layer.mergeAll(Dep.provideSecret('s'), Dep.providePvc('p'), Dep.provideNamespace('n'), Dep.provideApplication('a'))";
    group(&format!("{{ modules: [...['a', 'b', 'c'].map(((layer) => (name) => providing(name, layer))({shared})), needing('d', Dep.Image('i'))] }}"))
        .fails()
        .prints("Missing provider for Image \"i\".")
        .prints(
            "Duplicate Pvc \"p\": two modules in Bundle.fromModules({ modules }) provide the same name; the later one \
             silently shadows the earlier. Rename one of them.",
        )
        .prints("Secret \"s\" is provided by \"a\", \"b\" and \"c\".")
        .never_prints("Duplicate Namespace")
        .never_prints("Duplicate Application");
}

#[test]
fn the_nearest_provider_wins_and_a_module_may_repeat_the_group() {
    let seen = evaluate(
        "const Colour = Context.Service('Colour')
         const image = (tag) => Dep.provideImage({ app: 'a', registry: 'r', tag })
         const both = (from) => Layer.mergeAll(Layer.succeed(Colour, from), image(from))
         const reader = (name, provides) => Bundle.define({ name, provides, build: Effect.all([Colour, Dep.Image('a')]) })
         const read = (options) => Bundle.fromModules(options).pipe(
           Effect.map((set) => set.bundles.map((bundle) => bundle.manifests.join(' '))), Effect.provide(both('outside')))
         return [
           yield* read({ modules: [reader('a')] }),
           yield* read({ provides: both('group'), modules: [reader('a'), reader('b', both('own')), reader('c')] })
         ]",
    );
    assert_eq!(seen, json!([["outside r/a:outside"], ["group r/a:group", "own r/a:own", "own r/a:own"]]));
}

#[test]
fn the_graph_holds_each_need_once_and_what_came_from_outside() {
    let project = env_file(&format!(
        "{KIT}const modules = [needing('a', Dep.Pvc('p'), Dep.Pvc('p'), Dep.Secret('s'), Context.Service('Own'))]
         export default Bundle.fromModules({{ provides: Dep.provideSecret('s'), modules }})
           .pipe(Effect.provide([Dep.providePvc('p'), Layer.succeed(Context.Service('Own'), 1)]))"
    ));
    let graph = project.run(&["graph", "prod"]).succeeds().never_prints("Own").stdout;
    let count = |line: &str| graph.split_whitespace().collect::<Vec<_>>().join(" ").matches(line).count();
    assert_eq!(["needs Pvc:p", "needs Secret:s", "provides Pvc:p", "provides Secret:s"].map(count), [1; 4], "{graph}");
}

#[test]
fn an_optional_lookup_is_no_need() {
    let found = evaluate(
        "const build = Effect.map(Effect.serviceOption(Dep.Secret('maybe')), (found) => [Option.isSome(found)])
         return (yield* Bundle.fromModules({ modules: [Bundle.define({ name: 'a', build })] })).bundles",
    );
    assert_eq!(found, json!([{"name": "a", "manifests": [false]}]));
}

#[test]
fn a_manifest_does_not_see_the_graph_s_services() {
    let manifest = "Manifest.make(() => Dep.Secret('s'))";
    group(&format!(
        "{{ provides: Dep.provideSecret('s'), modules: [Bundle.define({{ name: 'a', build: () => [{manifest}] }})] }}"
    ))
    .fails()
    .prints("Service not found: Secret:s");
}

#[test]
fn handles_work_through_their_layers_too() {
    let results = evaluate(&format!(
        "{KIT}
         const reader = () => Bundle.define({{ name: 'reader', build: Effect.all([Dep.Pvc('p')]) }})
         const composed = Compose.composeLayers({{ provides: Dep.providePvc('p'), modules: [reader(), needing('last', Dep.App('reader'))] }})
         const patched = reader()
         patched.layer = Layer.provide(patched.layer, Dep.providePvc('p'))
         return [
           yield* Effect.provide(Dep.App('reader'), composed),
           yield* Effect.provide(Dep.App('reader'), Compose.composeLayers([providing('first', Dep.providePvc('p')), reader()])),
           (yield* Bundle.fromModules({{ modules: [patched] }})).bundles[0]
         ]"
    ));
    let reader = json!({"name": "reader", "manifests": ["p"]});
    assert_eq!(results, json!([reader, reader, reader]));
}

#[test]
fn what_is_not_a_module_or_a_list_of_manifests_is_named() {
    group("{ modules: [needing('a'), Module.dynamicNs({ target: Bundle.target, build: () => [] })] }")
        .fails()
        .prints("modules[1] is not a module");
    group("{ modules: [Bundle.define({ name: 'quiet', build: () => {} })] }")
        .fails()
        .prints("\"quiet\" must give an array");
}

#[test]
fn ten_thousand_modules_in_a_chain_do_not_overflow_the_stack() {
    let count = evaluate(&format!(
        "{KIT}
         const modules = Array.from({{ length: 10000 }}, (_, i) => i === 0 ? needing('m0') : needing(`m${{i}}`, Dep.App(`m${{i - 1}}`)))
         return (yield* Bundle.fromModules({{ modules }})).bundles.length"
    ));
    assert_eq!(count, json!(10000));
}
