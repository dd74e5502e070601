use serde_json::json;

use crate::support::sdk::evaluate;

const SOURCE: &str = "const source = { repoURL: 'r', targetRevision: 't', path: 'p' }";

#[test]
fn a_lone_sync_policy_is_kept_whole_and_two_merge_only_known_members() {
    let policies = evaluate(&format!(
        "{SOURCE}
         const policy = (syncPolicy, inherited) => argocd.buildCR({{
           app: Application.make({{ name: 'a', namespace: 'n', manifests: [], source, syncPolicy }}),
           target: {{}}, defaults: {{ syncPolicy: inherited }}
         }}).spec.syncPolicy
         const own = {{ managedNamespaceMetadata: {{}}, retry: {{ backoff: {{ factor: 3 }} }} }}
         return [policy(own), policy(undefined, own), policy(own, {{ retry: {{ limit: 1, backoff: {{ duration: '5s' }} }} }}), policy()]"
    ));
    let own = json!({"managedNamespaceMetadata": {}, "retry": {"backoff": {"factor": 3}}});
    assert_eq!(policies, json!([own, own, {"retry": {"limit": 1, "backoff": {"duration": "5s", "factor": 3}}}, null]));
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
