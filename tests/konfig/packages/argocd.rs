use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::sdk::{build, env_file, evaluate, in_edition_2, yaml};

const SOURCE: &str = "const source = { repoURL: 'r', targetRevision: 't', path: 'p' }";

#[test]
fn a_lone_sync_policy_is_kept_whole_and_two_are_merged() {
    let policies = evaluate(&format!(
        "{SOURCE}
         const policy = (syncPolicy, inherited) => argocd.buildCR({{
           app: Application.make({{ name: 'a', namespace: 'n', manifests: [], source, syncPolicy }}),
           target: {{}}, defaults: {{ syncPolicy: inherited }}
         }}).spec.syncPolicy
         const own = {{ managedNamespaceMetadata: {{ labels: {{ a: 'own' }} }}, retry: {{ backoff: {{ factor: 3 }} }} }}
         const inherited = {{
           managedNamespaceMetadata: {{ labels: {{ a: 'x', b: 'x' }}, annotations: {{ c: 'x' }} }},
           retry: {{ limit: 1, backoff: {{ duration: '5s' }} }}
         }}
         return [policy(own), policy(undefined, own), policy(own, inherited), policy()]"
    ));
    let own = json!({"managedNamespaceMetadata": {"labels": {"a": "own"}}, "retry": {"backoff": {"factor": 3}}});
    let merged = json!({
        "managedNamespaceMetadata": {"labels": {"a": "own", "b": "x"}, "annotations": {"c": "x"}},
        "retry": {"limit": 1, "backoff": {"duration": "5s", "factor": 3}}
    });
    assert_eq!(policies, json!([own, own, merged, null]));
}

#[test]
fn a_module_without_a_namespace_takes_one_at_each_call() {
    let result = evaluate(&format!(
        "{SOURCE}
         const app = Application.module({{ project: 'shared', build: ({{ namespace }}, opts) => [namespace, Object.keys(opts)] }})
         const env = yield* AppOfApps.fromModules({{ target: {{}}, defaults: {{}}, modules: [app({{ name: 'a', namespace: 'n', source }})] }})
         return [env.name, Object.keys(env.apps[0]), env.apps[0].manifests]"
    ));
    assert_eq!(result, json!(["apps", ["name", "namespace", "manifests", "source", "project"], ["n", ["source"]]]));
}

/// An env of `modules`. `app(name, options)` defines one, and `plain` is a module function that reads no option.
fn env_of(defaults: &str, modules: &str) -> Project {
    env_file(&format!(
        "{SOURCE}
         const build = () => [], plain = Application.module({{ namespace: 'n', build }})
         const app = (name, options) => Application.define({{ name, namespace: 'n', source, build, ...options }})
         export default AppOfApps.fromModules({{ target: {{}}, defaults: {defaults}, modules: [{modules}] }})"
    ))
}

fn application(project: &Project, name: &str) -> Value {
    yaml(&project.read(&format!("out/prod/apps/Application-{name}.yaml")))
}

#[test]
fn every_setting_reaches_the_application_however_it_is_given() {
    let settings = json!({
        "destination": {"name": "prod-eu"},
        "finalizers": ["resources-finalizer.argocd.argoproj.io"],
        "labels": {"team": "kiln"},
        "ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}],
        "info": [{"name": "Runbook", "value": "https://wiki.example.com/kiln"}],
        "revisionHistoryLimit": 0,
        "syncPolicy": {
            "automated": {"enabled": false, "prune": true, "selfHeal": true, "allowEmpty": true},
            "syncOptions": ["CreateNamespace=true"],
            "retry": {"limit": 2, "refresh": true, "backoff": {"duration": "5s", "factor": 2, "maxDuration": "1m"}},
            "managedNamespaceMetadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}
        }
    });
    let mut spec = settings.clone();
    let [labels, finalizers] = ["labels", "finalizers"].map(|name| spec.as_object_mut().unwrap().remove(name));
    spec["destination"]["namespace"] = json!("n");
    spec["project"] = json!("default");
    spec["source"] = json!({"repoURL": "r", "targetRevision": "t", "path": "p"});
    let metadata = json!({"name": "a", "namespace": "argocd", "labels": labels, "finalizers": finalizers});
    let expected =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec});

    let wrapper = format!("{{ target: Application.target, build, ...{settings} }}");
    for project in [
        env_of(&settings.to_string(), "app('a')"),
        env_of("{}", &format!("app('a', {settings})")),
        env_of("{ syncPolicy: {} }", &format!("plain({{ name: 'a', source, ...{settings} }})")),
        env_of("{}", &format!("Module.dynamicNs({wrapper})({{ name: 'a', namespace: 'n', source }})")),
    ] {
        build(&project, &[]).succeeds().never_prints("warning");
        assert_eq!(application(&project, "a"), expected);
        build(in_edition_2(&project), &[]).succeeds();
        assert_eq!(application(&project, "a"), expected);
    }
}

#[test]
fn an_application_names_one_cluster_and_its_own_choice_wins() {
    for (inherited, own, expected) in [
        ("{ name: 'eu' }", "{ server: 'https://us' }", json!({"server": "https://us", "namespace": "n"})),
        ("{ server: 'https://us' }", "{ name: 'eu' }", json!({"name": "eu", "namespace": "n"})),
        ("{ name: 'eu' }", "{ namespace: 'other' }", json!({"name": "eu", "namespace": "other"})),
        ("{}", "{ server: new URL('https://us') }", json!({"server": "https://us/", "namespace": "n"})),
        ("{}", "{ name: 'eu', server: '' }", json!({"name": "eu", "namespace": "n"})),
        ("{ name: 'eu', server: 'https://us' }", "{}", json!({"server": "https://us", "namespace": "n"})),
    ] {
        let project =
            env_of(&format!("{{ destination: {inherited} }}"), &format!("app('a', {{ destination: {own} }})"));
        build(&project, &[]).succeeds();
        assert_eq!(application(&project, "a")["spec"]["destination"], expected, "{inherited} and {own}");
    }
}

#[test]
fn an_app_s_labels_are_laid_over_the_defaults_and_its_lists_replace_them() {
    let project = env_of(
        "{ labels: { a: 'all', b: 'all' }, finalizers: ['f'], info: [{ name: 'all', value: 'v' }] }",
        "app('a', { labels: { b: 'own' }, finalizers: [], info: [{ name: 'own', value: 'v' }] })",
    );
    build(&project, &[]).succeeds();
    let written = application(&project, "a");
    assert_eq!(written["metadata"], json!({"name": "a", "namespace": "argocd", "labels": {"a": "all", "b": "own"}}));
    assert_eq!(written["spec"]["info"], json!([{"name": "own", "value": "v"}]));
}

#[test]
fn a_source_s_directory_and_default_annotations_take_edition_2() {
    let project =
        env_of("{ annotations: { a: 'b' } }", "app('a', { source: { ...source, directory: { recurse: true } } })");
    let written = || {
        let application = application(&project, "a");
        json!([application["metadata"]["annotations"], application["spec"]["source"]["directory"]])
    };
    let run = build(&project, &[]).succeeds().prints("\"source.directory\"").prints("\"defaults.annotations\"");
    assert_eq!((run.stderr.matches("[unknown-option]").count(), written()), (2, json!([null, null])));
    build(in_edition_2(&project), &[]).succeeds();
    assert_eq!(written(), json!([{"a": "b"}, {"recurse": true}]));
}

#[test]
fn in_edition_1_an_option_that_a_module_reads_stays_its_own() {
    let project = env_of(
        "{}",
        "Application.module({ namespace: 'n', build: (_, opts) => [Manifest.make(() =>
           ConfigMap.make({ name: 'c', labels: opts.labels, data: { to: opts.destination } }).render({})
         )] })({ name: 'a', source, labels: { tier: 'web' }, destination: 's3://backups' })",
    );
    build(&project, &[]).succeeds().never_prints("warning");
    assert!(project.read("out/prod/a/ConfigMap-c.yaml").contains("tier: web"));
    assert_eq!(application(&project, "a")["metadata"].get("labels"), None);
    build(in_edition_2(&project), &[]).succeeds();
    let written = application(&project, "a");
    assert_eq!(written["metadata"]["labels"], json!({"tier": "web"}));
    assert_eq!(written["spec"]["destination"]["server"], "https://kubernetes.default.svc");
}

#[test]
fn a_cluster_that_a_module_call_names_is_never_lost_without_a_word() {
    let project = env_of(
        "{}",
        "Application.module({ namespace: 'n', build: (_, { destination }) => [] })({ name: 'a', source, destination: { name: 'eu' } })",
    );
    build(&project, &[]).succeeds().prints("\"destination\" is read by the module's build");
    build(in_edition_2(&project), &[]).succeeds();
    assert_eq!(application(&project, "a")["spec"]["destination"]["name"], "eu");

    let project = env_of("{}", "plain({ name: 'a', source, destination: 'eu' })");
    build(&project, &[]).succeeds().prints("\"destination\" must hold an object");
    build(in_edition_2(&project), &[]).fails().prints("\"destination\" must hold an object");
}

#[test]
fn two_apps_share_an_object_only_in_one_cluster_and_namespace() {
    for (one, other, is_shared) in [
        ("{ name: 'eu' }", "{ name: 'eu' }", true),
        ("{ name: 'in-cluster' }", "{}", true),
        ("{ name: 'eu' }", "{ name: 'us' }", false),
        ("{ server: 'https://eu' }", "{}", false),
        ("{ namespace: 'other' }", "{}", false),
    ] {
        let build = "build: () => [ConfigMap.make({ name: 'c' })]";
        let apps =
            format!("app('a', {{ {build}, destination: {one} }}), app('b', {{ {build}, destination: {other} }})");
        let run = env_of("{}", &apps).run(&["validate", "prod"]).succeeds();
        assert_eq!(run.stderr.contains("[shared-object]"), is_shared, "{one} and {other}: {}", run.stderr);
    }
}
