//! What `tsc` accepts and rejects with the declarations. Most files are checked in one shared run, each project in a
//! folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use super::tsc;
use crate::support::project::{CONFIG, Project, checkout, read_tree};

const PRELUDE: &str = r#"
import { Application, AppOfApps, buildCR } from "@konfig.ts/argocd"
import { Bundle, Dep, Helm, Manifest, Module } from "@konfig.ts/core"
import { Literal, SecretSource } from "@konfig.ts/env"
import * as k from "@konfig.ts/k8s"
import { Context, Effect, Layer } from "effect"
const source = { repoURL: "r", targetRevision: "t", path: "p" }
const site = { target: { repoURL: "r", branch: "b", rootPath: "p" }, defaults: {} }
const build = Effect.as(Dep.Secret("key"), [])
const provider = Application.define({ name: "provider", namespace: "n", source, provides: Dep.provideSecret("key"), build: () => [] })
const consumer = Application.define({ name: "consumer", namespace: "n", source, build })
const wrapper = Module.fixedNs({ target: Application.target, namespace: "n", build: (_, opts: { size: number }) => build })
const meta = { name: "a", namespace: "n" }
const secret = k.Secret.define({ ...meta, env: { user: "USER", password: "PASSWORD" } })
declare const text: string
"#;

const UNSATISFIED: &str = "Property '_konfig_unsatisfied' is missing";
const DUPLICATE: &str = "Property '_konfig_duplicate' is missing";
const NOT_LITERAL: &str = "name must be a string literal";

/// Mistakes that `tsc` must reject: a name, a statement, and a part of the expected error.
const REJECTED: &[(&str, &str, &str)] = &[
    ("missing", "AppOfApps.fromModules({ ...site, modules: [consumer] })", UNSATISFIED),
    ("missing-named", "AppOfApps.fromModules({ ...site, modules: [consumer] })", r#"Missing provider for Secret \"key\""#),
    ("missing-bundle", "Bundle.fromModules({ modules: [Bundle.define({ name: 'a', build })] })", UNSATISFIED),
    (
        "missing-inline",
        "AppOfApps.fromModules({ ...site, modules: [Application.define({ ...meta, name: 'a', source, build })] })",
        UNSATISFIED,
    ),
    (
        "missing-inline-module",
        "AppOfApps.fromModules({ ...site, modules: [Application.module({ namespace: 'n', build: () => build })({ name: 'a', source })] })",
        UNSATISFIED,
    ),
    (
        "missing-namespace",
        "Bundle.fromModules({ modules: [Bundle.define({ name: 'a', build: Effect.all([Dep.Namespace('n')]) })] })",
        UNSATISFIED,
    ),
    (
        "duplicate-inline",
        "Bundle.fromModules({ modules: [
           Bundle.define({ name: 'a', provides: Layer.mergeAll(Dep.providePvc('p'), Dep.providePvc('q')), build: () => [] }),
           Bundle.define({ name: 'b', provides: Dep.providePvc('p'), build: () => [] })
         ] })",
        DUPLICATE,
    ),
    ("map-objects-label", "Manifest.mapObjects(k.ConfigMap.make(meta), (it) => { it.metadata.labels = { a: 1 }; return it })", "'number' is not assignable"),
    ("missing-async", "Bundle.fromModules({ modules: [Bundle.define({ name: 'a', build: async () => build })] })", UNSATISFIED),
    (
        "missing-async-module",
        "AppOfApps.fromModules({ ...site, modules: [Application.module({ namespace: 'n', build: async () => build })({ name: 'a', source })] })",
        UNSATISFIED,
    ),
    ("destination", "wrapper({ name: 'a', source, size: 1, destination: { cluster: 'eu' } })", "cluster"),
    ("pod-field", "k.Workload.cron({ ...meta, schedule: '', containers: [], nodeSelectors: {} })", "nodeSelectors"),
    ("missing-wrapped", "AppOfApps.fromModules({ ...site, modules: [wrapper({ name: 'a', source, size: 1 })] })", UNSATISFIED),
    ("missing-in-array", "const modules = [consumer]; AppOfApps.fromModules({ ...site, modules })", UNSATISFIED),
    ("missing-by-hand", "AppOfApps.entrypoint(Effect.provide(consumer, consumer.layer))", UNSATISFIED),
    ("missing-in-function", "AppOfApps.entrypoint((ctx) => AppOfApps.fromModules({ ...site, name: ctx.env, modules: [consumer] }))", UNSATISFIED),
    ("missing-by-hand-in-function", "AppOfApps.entrypoint(async () => Effect.provide(consumer, consumer.layer))", "_konfig_unsatisfied: \"Missing provider for Secret"),
    ("context-field", "Bundle.entrypoint((ctx) => Bundle.fromModules({ name: ctx.region, modules: [] }))", "'region'"),
    ("source-unknown", "Application.make({ ...meta, manifests: [] }).source.path", "possibly 'undefined'"),
    ("other-kind", "AppOfApps.fromModules({ ...site, provides: Dep.providePvc('key'), modules: [consumer] })", UNSATISFIED),
    ("late", "AppOfApps.entrypoint(AppOfApps.fromModules({ ...site, modules: [consumer, provider] }))", UNSATISFIED),
    ("duplicate-app", "AppOfApps.fromModules({ ...site, modules: [provider, consumer, consumer] })", DUPLICATE),
    (
        "duplicate-secret",
        "const of = Application.module({ provides: Dep.provideSecret('key'), build: () => [] })
         AppOfApps.fromModules({ ...site, modules: [provider, of({ name: 'b', namespace: 'm', source })] })",
        DUPLICATE,
    ),
    ("name-application", "Application.define({ name: text, namespace: 'n', source, build: () => [] })", NOT_LITERAL),
    ("name-bundle", "Bundle.define({ name: `app-${text}`, build: () => [] })", NOT_LITERAL),
    ("name-wrapped", "wrapper({ name: text, source, size: 1 })", NOT_LITERAL),
    ("option-missing", "wrapper({ name: 'a', source })", "'size'"),
    ("ref-variable", "k.EnvVar.fromSecret({ name: 'A', ref: 'key', key: 'a' })", "SecretRef"),
    ("ref-volume", "k.Volume.fromSecret({ name: 'a', ref: 'key' })", "SecretRef"),
    ("ref-claim", "k.Volume.fromPvc({ name: 'a', claim: 'data' })", "PvcRef"),
    ("ref-tls", "k.Ingress.tls({ secretName: 'tls' })", "SecretRef"),
    ("ref-pull", "k.Workload.cron({ ...meta, schedule: '', containers: [], imagePullSecrets: [{ name: 'login' }] })", "SecretRef"),
    ("ref-other-kind", "k.Volume.fromSecret({ name: 'a', ref: k.ConfigMapRef.of('a') })", "SecretRef"),
    ("key", "k.EnvVar.fromSecret({ name: 'A', ref: k.Secret.bind({ secret }).ref, key: 'pasword' })", "\"password\""),
    ("field", "k.Container.define({ name: 'a', readinessProbe: { httpGet: { port: 80, paht: '/' } } })", "paht"),
    ("option", "k.Job.make({ ...meta, timeZone: 'UTC', template: { spec: { containers: [] } } })", "timeZone"),
    ("helm-mixed", "Helm.release({ path: 'web', version: '1.0.0' })", "HelmReleaseOptions"),
    ("helm-short", "Helm.release({ repo: 'r', chart: 'c' })", "'version'"),
    ("source-short", "k.Secret.bind({ secret, source: SecretSource.fromConfig({ keys: ['user'] }) })", "password"),
    (
        "override",
        "k.Environment.bind({ env: k.Environment.define({ port: Literal.define({ envName: 'P', value: 1 }) }), literals: { port: '2' } })",
        "'number'",
    ),
];

const ACCEPTED: &str = r#"
AppOfApps.fromModules({ ...site, modules: [...Application.load({ path: "argocd", repoURL: "r" }), provider, consumer] })
Manifest.embedDir({ path: "plain", recurse: true, exclude: "test/*" })
Helm.release({ path: "web", valuesFiles: ["a.yaml"], apiVersions: ["a.io/v1"] })
Helm.release({ repo: "r", chart: "c", version: "1.0.0" })
AppOfApps.entrypoint(AppOfApps.fromModules({ ...site, modules: [provider, consumer, wrapper({ name: "a", source, size: 1, project: "p" })] }))
AppOfApps.fromModules({ ...site, provides: Dep.provideSecret("key"), modules: [consumer, provider] })
Manifest.mapObjects(Manifest.embedYaml({ path: text }), (it) => it.spec.paused ? undefined : [it, { ...it, data: {} }])
const unordered = [provider, consumer]
AppOfApps.fromModules({ ...site, modules: unordered })
AppOfApps.fromModules({ ...site, modules: [provider, ...(["x", "y"] as const).map((name) => wrapper({ name, source, size: 1 }))] })
AppOfApps.fromModules({ ...site, modules: [provider, ...(text ? [consumer] : [])] })

const { target } = site
const placed = Application.make({ ...meta, manifests: [], source }), bare = Application.make({ ...meta, manifests: [] })
const paths: string[] = [placed, ...AppOfApps.make({ target, apps: [bare, placed] }).apps].map((app) => app.source.path)
const read = Effect.map(provider, (app) => app.source.path), built: string = buildCR({ app: bare, target }).spec.source.path
const perCluster = AppOfApps.entrypoint(async ({ cluster, flags }) =>
  AppOfApps.fromModules({
    target,
    defaults: { destination: { name: cluster }, project: flags?.get("project") },
    modules: [provider, wrapper({ name: `a-${cluster as "eu" | "us"}`, size: 1 }), Application.define({ ...meta, name: "b", build })]
  })
)
perCluster({ env: "prod" }).then((program) => Effect.map(program, (env) => env.defaults.project))
Bundle.entrypoint((ctx) => Bundle.fromModules({ name: ctx.env, modules: [] }))

const generic = <const Name extends string>(name: Application.LiteralName<Name>) => Application.define({ name, namespace: text, source, build })
AppOfApps.fromModules({ ...site, modules: [provider, generic("one"), generic("two")] })

const computed = Layer.mergeAll(...[text].map((app) => Dep.provideImage({ app, registry: "r", tag: "t" })))
const imageUser = Bundle.define({ name: "a", build: Effect.all([Dep.Image("api"), Dep.Image(text)]) })
Bundle.fromModules({ modules: [Bundle.define({ name: "images", provides: computed, build: () => [] }), imageUser] })

const awaited = Application.module({ build: async (_, own: { info: string }) => [own.info] })
AppOfApps.fromModules({
  ...site,
  defaults: { destination: { name: "eu" }, labels: {}, syncPolicy: { automated: { enabled: true } } },
  modules: [
    provider,
    awaited({ name: "a", namespace: "n", source, info: "its own", finalizers: [] }),
    Application.define({ name: "b", namespace: "n", source, revisionHistoryLimit: 1, build: async () => build })
  ]
})
Effect.runPromise(Bundle.fromModules({ modules: [Bundle.define({ name: "a", build: async () => [] })] }))
k.Workload.web({ ...meta, deployment: { containers: [], paused: true, securityContext: { fsGroup: 1 } }, service: {} })
k.Workload.cron({ ...meta, schedule: "", containers: [], timeZone: "UTC", backoffLimit: 0, tolerations: [] })
k.Job.make({ ...meta, template: { spec: k.Pod.define({ containers: [], restartPolicy: "Never" }) } })

const promised: Manifest.Manifest<number>[] = [
  Manifest.make(async () => 1),
  Manifest.make(async () => Effect.succeed(1)),
  Manifest.make(async () => Manifest.make(() => 1))
]
const perhaps: Manifest.Manifest<number | undefined> = Manifest.whenever({ cond: true, thunk: async () => promised[0]! })
const bytes: Uint8Array = Buffer.from(Buffer.alloc(Buffer.from("a", "latin1").readUInt8(), "a").fill(0, 1, 2))

class Colour extends Context.Service<Colour, string>()("Colour") {}
const painted = Bundle.fromModules({ modules: [Bundle.define({ name: "a", build: Effect.as(Colour, []) })] })
Effect.runSync(Effect.provide(painted, Layer.succeed(Colour, "red")))

const wide = SecretSource.literal({ data: { user: "u", password: "p", spare: "s" } })
k.Secret.bind({ secret, backend: k.NativeSecret.backend(), source: wide })
k.Secret.bind({ secret, source: SecretSource.fromConfig({ keys: secret.keys, envName: (key) => key.toUpperCase() }) })
k.Secret.bind({ secret, source: SecretSource.fromConfig({ keys: [text] }) })
const both = k.Secret.make({ ...meta, data: { a: "" }, stringData: { b: "" } })
k.EnvVar.fromSecret({ name: "A", ref: both.ref, key: "b" })
k.EnvVar.fromSecret({ name: "A", ref: both.ref, key: "absent", optional: true })
const anyRef: k.SecretRef = both.ref
k.Pod.imagePullSecret(anyRef)
"#;

/// Conformance files that are wrong on purpose, or that give a module a name of the type `string`.
const ILL_TYPED: [&str; 11] = [
    "argocd-sync-policy/env/prod.ts",
    "build-entry-errors/env/badimport.ts",
    "build-unsafe-names/env/app.ts",
    "graph-duplicate-provider/env/apps.ts",
    "graph-duplicate-provider/env/secrets.ts",
    "graph-missing-provider/env/late.ts",
    "graph-missing-provider/env/prod.ts",
    "k8s-mistakes-refs/env/map-key.ts",
    "k8s-mistakes-refs/env/secret-key.ts",
    "ts-syntax/env/prod.ts",
    "ts-tsconfig-paths/env/prod.ts",
];
/// Conformance projects that find their packages through a package.json at their top, so that each needs its own run of
/// `tsc`.
const WORKSPACES: [&str; 2] = ["project-shop", "ts-workspace-packages"];

fn case(name: &str) -> std::path::PathBuf {
    checkout("tests/conformance/cases").join(name).join("project")
}

/// Each example on a page of the docs, by the path in its first line.
fn examples_in(page: &str) -> Vec<(String, String)> {
    let guide = fs::read_to_string(checkout(&format!("docs/{page}.md"))).unwrap();
    let blocks = guide.split("```ts\n// ").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks.map(|block| block.split_once('\n').unwrap()).map(|(path, code)| (path.to_owned(), code.to_owned())).collect()
}

/// The errors of the shared run of `tsc`, by file.
static ERRORS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let project = Project::empty();
    let copy = |from: &std::path::Path, to: &str| {
        // A syntax error anywhere would stop tsc before it checks types.
        for (path, bytes) in read_tree(from).into_iter().filter(|(path, _)| path != "env/syntax.ts") {
            project.write(&format!("{to}/{path}"), bytes);
        }
    };
    for entry in fs::read_dir(checkout("tests/conformance/cases")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if !WORKSPACES.contains(&name.as_str()) {
            copy(&case(&name), &format!("conformance/{name}"));
        }
    }
    copy(&checkout("examples"), "examples");
    for page in ["writing-envs", "clusters"] {
        for (path, code) in examples_in(page) {
            project.write(&format!("{page}/{path}"), code);
        }
    }
    for (name, statement, _) in REJECTED {
        project.write(&format!("rejected/{name}.ts"), format!("{PRELUDE}{statement}"));
    }
    project
        .write("accepted.ts", format!("{PRELUDE}{ACCEPTED}"))
        .write("konfig.json", CONFIG)
        .run(&["types"])
        .succeeds();

    let mut errors = BTreeMap::<String, String>::new();
    let mut file = String::new();
    for line in tsc(&project).output().split_inclusive('\n') {
        if !line.starts_with(' ') {
            file = line.split('(').next().unwrap().to_owned();
        }
        errors.entry(file.clone()).or_default().push_str(line);
    }
    errors
});

#[test]
fn tsc_rejects_each_mistake_for_its_own_reason() {
    for (name, _, reason) in REJECTED {
        let errors = ERRORS.get(&format!("rejected/{name}.ts")).unwrap_or_else(|| panic!("tsc accepted {name}"));
        assert!(errors.contains(reason), "{name} should fail with {reason}:\n{errors}");
    }
}

#[test]
fn tsc_accepts_the_valid_conformance_projects_the_examples_and_the_guide() {
    let expected = ILL_TYPED.map(|file| format!("conformance/{file}"));
    let others: Vec<_> = ERRORS.iter().filter(|(file, _)| !file.starts_with("rejected/")).collect();
    let alarms: String =
        others.iter().filter(|(file, _)| !expected.contains(file)).map(|(_, text)| text.as_str()).collect();
    assert_eq!(alarms, "");
    assert_eq!(others.len(), expected.len());
}

#[test]
fn tsc_finds_workspace_packages_with_nothing_installed() {
    for name in WORKSPACES {
        let project = Project::copy_of(&case(name));
        project.run(&["types"]).succeeds();
        tsc(&project).succeeds();
    }
}

#[test]
fn the_paths_of_workspace_packages_do_not_mislead_a_render() {
    let project = Project::copy_of(&case("ts-workspace-packages"));
    project.run(&["types"]).succeeds();
    project.run(&["build", "prod"]).succeeds();
    assert_eq!(project.tree("out/prod"), read_tree(&case("ts-workspace-packages").join("../expected")));
}

#[test]
fn tsc_accepts_a_new_project_until_its_modules_are_swapped() {
    let project = Project::empty();
    project.run(&["init"]).succeeds();
    tsc(&project).succeeds();
    let env = project.read("env/prod.ts");
    let platform = env.lines().find(|line| line.contains("platform({")).unwrap();
    project.write(
        "env/prod.ts",
        env.replace(platform, "").replace("replicas: 2 })", &format!("replicas: 2 }}),{platform}")),
    );
    tsc(&project).prints(UNSATISFIED);
    project.run(&["build", "prod"]).fails().prints("listed too late");
}

#[test]
fn the_examples_and_the_guide_s_envs_render_without_a_warning() {
    let bookshop = Project::copy_of(&checkout("examples/bookshop"));
    for env in ["prod", "staging"] {
        bookshop.run(&["validate", env, "--schema", "--deny-warnings"]).succeeds().never_prints("warning");
    }
    let examples = examples_in("writing-envs");
    assert!(!examples.is_empty());
    for (_, code) in examples {
        Project::with_env(&code).run(&["validate", "prod", "--schema", "--deny-warnings"]).succeeds();
    }
}
