use serde_json::json;

use crate::support::project::{Project, Run};
use crate::support::sdk::{build, evaluate, script};

#[test]
fn patching_a_result_does_not_change_the_next_render() {
    let names = evaluate(
        "const map = ConfigMap.make({ name: 'a', namespace: 'n' })
         const first = yield* rendered(map)
         first.metadata.name = 'patched'
         return (yield* rendered(map)).metadata.name",
    );
    assert_eq!(names, json!("a"));
}

#[test]
fn a_peer_keeps_its_pod_selector_unless_it_has_a_pod_set() {
    let rules = evaluate(
        "const podSet = Selector.make({ app: 'a' })
         const podSelector = { matchLabels: { app: 'written' } }
         const from = [{ podSelector, namespaceSelector: {}, other: 1 }, { podSelector, podSet }]
         const policy = k8s.NetworkPolicy.fromPodSet({ name: 'a', namespace: 'n', podSet, ingress: [{ from, to: [] }] })
         return (yield* rendered(policy)).spec.ingress",
    );
    let written = json!({"podSelector": {"matchLabels": {"app": "written"}}, "namespaceSelector": {}});
    assert_eq!(rules, json!([{"from": [written, {"podSelector": {"matchLabels": {"app": "a"}}}]}]));
}

#[test]
fn a_pod_set_inside_a_part_wins() {
    let selectors = evaluate(
        "const [deployment, service] = yield* rendered(k8s.PodSet.define({
           podSet: Selector.make({ app: 'all' }),
           deployment: { name: 'a', namespace: 'n', template: { metadata: { name: 'dropped' }, spec: {} } },
           service: { name: 'a', namespace: 'n', podSet: Selector.make({ app: 'part' }) }
         }))
         return [deployment.spec.template.metadata, service.spec.selector]",
    );
    assert_eq!(selectors, json!([{"labels": {"app": "all"}}, {"app": "part"}]));
}

#[test]
fn container_define_copies_every_field_and_leaves_its_argument_alone() {
    let containers = evaluate(
        "const given = { name: 'a', future: 1, ports: [{ name: 'rpc', containerPort: 9 }], startupProbe: { grpc: { port: 'rpc' } } }
         const defined = Container.define(given)
         return [defined.future, defined.startupProbe, given.startupProbe]",
    );
    assert_eq!(containers, json!([1, {"grpc": {"port": 9}}, {"grpc": {"port": "rpc"}}]));
}

#[test]
fn every_probe_and_init_container_is_checked() {
    let errors = evaluate(
        "const probes = ['startupProbe', 'readinessProbe', 'livenessProbe'].flatMap((probe) =>
           ['httpGet', 'tcpSocket', 'grpc'].map((action) => ({ [probe]: { [action]: { port: 'typo' } } })))
         const mount = { name: 'main', volumeMounts: [{ name: 'typo' }] }
         return [
           ...probes.map((probe) => thrown(() => Container.define({ name: 'main', ...probe }))),
           thrown(() => Pod.define({ volumes: [], containers: [], initContainers: [mount] }))
         ]",
    );
    let errors = errors.as_array().unwrap();
    assert_eq!(errors.len(), 10);
    for error in errors.iter().map(|error| error.as_str().unwrap()) {
        assert!(error.starts_with("RenderError: Container \"main\"") && error.contains("\"typo\""), "{error}");
    }
}

fn reading(variable: &str, afterwards: &str) -> Run {
    let body = format!(
        "EnvVar.fromSecretForPod({{ name: 'V', ref: 'locks', podNamespace: 'a', key: 'gate', {variable} }})\n{afterwards}"
    );
    build(&script(&body), &[])
}

const LOCKS: &str = "Secret.make({ name: 'locks', namespace: 'a', data: { gate: 'MQ==' } });";

#[test]
fn a_variable_is_checked_against_declarations_made_after_it() {
    reading("", LOCKS).succeeds();
    reading("key: 'hatch'", LOCKS).fails().prints("the key \"hatch\" of Secret \"locks\"");
    reading("key: 'hatch', optional: true", LOCKS).succeeds();
    reading("podNamespace: 'b', optional: true", LOCKS).fails().prints("namespace \"b\"").prints("is in \"a\"");
    let bound =
        "Secret.bind({ secret: Secret.define({ name: 'locks', namespace: 'x', env: { gate: 'G' } }), namespace: 'a' })";
    reading("", bound).succeeds();
    reading("key: 'hatch'", bound).fails().prints("\"hatch\"");
}

#[test]
fn a_name_that_is_undeclared_keyless_or_open_is_not_checked() {
    reading("", "ConfigMap.make({ name: 'locks', namespace: 'b', data: { other: '' } })").succeeds();
    reading("", "Secret.make({ name: 'locks', namespace: 'a' })").succeeds();
    for opener in ["SecretRef.of", "SecretRef.unsafeReNamespace", "Dep.Secret"] {
        reading("key: 'hatch', podNamespace: 'b'", &format!("{LOCKS} {opener}('locks')")).succeeds();
    }
    reading("key: 'hatch'", &format!("{LOCKS} Dep.provideSecret('locks'); k8s.ConfigMapRef.of('locks')"))
        .fails()
        .prints("\"hatch\"");
}

#[test]
fn a_check_that_is_settled_late_points_at_the_variable_s_line() {
    let project = Project::with_env(
        "import { Bundle } from '@konfig.ts/core'\nimport { ConfigMap, EnvVar } from '@konfig.ts/k8s'\n\
         const menu = ConfigMap.make({ name: 'menu', namespace: 'n', data: { lunch: 'soup' } })\n\
         EnvVar.fromConfigMap({ name: 'MEAL', ref: menu.ref, key: 'supper' })\n\
         export default Bundle.fromModules({ modules: [] })",
    );
    build(&project, &[]).fails().prints("env/prod.ts:4:");
}
