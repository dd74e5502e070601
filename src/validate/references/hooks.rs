//! The Secrets that a hook's Job makes while its app is synced, such as the certificate of an admission webhook.
//!
//! No field says what a Job makes, so this goes by what the Job may do and by the names that it is given.

use super::Object;
use super::namespace_index::NamespaceIndex;
use super::pods::Pod;
use super::providers::Kind;
use crate::manifest::object::{annotation, text};
use crate::manifest::value::Value;

const RBAC: &str = "rbac.authorization.k8s.io";
/// The hooks that run in every sync. The others run in tests, on failure or on deletion.
const SYNC_PHASES: [&str; 7] =
    ["PreSync", "Sync", "PostSync", "pre-install", "pre-upgrade", "post-install", "post-upgrade"];
/// The roles of every cluster that may create Secrets.
const WRITING_ROLES: [&str; 3] = ["admin", "cluster-admin", "edit"];

/// The names that may be Secrets made by hooks, by namespace. Many are other words, to which no pod refers.
pub fn made_secrets<'a>(objects: &[Object<'a>], pods: &[Pod<'a>]) -> NamespaceIndex<'a, &'a str, ()> {
    let mut made = NamespaceIndex::new();
    let hooks: Vec<_> = pods.iter().filter(|pod| runs_in_sync(&pod.object.file.object)).collect();
    if hooks.is_empty() {
        return made;
    }
    let of_rbac: Vec<_> = objects.iter().filter(|object| object.id.group == RBAC).copied().collect();
    for hook in hooks {
        let words = words_of(hook, objects);
        let grants = grants_to(hook, &of_rbac);
        let mut found = Vec::new();
        // Where its rights come from outside the env, only a name that is plainly given as that of a Secret counts.
        let unknown = grants.iter().filter(|grant| !grant.has_known_role).map(|grant| grant.namespace);
        for namespace in unknown.chain(grants.is_empty().then_some(hook.object.id.namespace)) {
            found.extend(named_as_secrets(&words).map(|name| (name, namespace)));
        }
        for grant in grants.iter().filter(|grant| grant.may_create) {
            let names = words.iter().copied().chain(grants.iter().flat_map(Grant::secret_names));
            found.extend(names.map(|name| (name, grant.namespace)));
        }
        // The hook cannot make a Secret without which it does not start.
        hook.each_reference(&mut |needed| {
            found.retain(|(name, _)| needed.kind != Kind::Secret || needed.name != *name)
        });
        for (name, namespace) in found {
            made.insert(name, namespace, ());
        }
    }
    made
}

fn runs_in_sync(object: &Value) -> bool {
    // Argo CD ignores Helm's annotation if its own is there.
    let phases = annotation(object, "argocd.argoproj.io/hook").or(annotation(object, "helm.sh/hook"));
    phases.is_some_and(|phases| phases.split(',').any(|phase| SYNC_PHASES.contains(&phase.trim())))
}

/// The words, in order, of the hook's commands and variables, and of the ConfigMaps that hold its scripts.
fn words_of<'a>(hook: &Pod<'a>, objects: &[Object<'a>]) -> Vec<&'a str> {
    let mut texts = Vec::new();
    for container in ["initContainers", "containers"].iter().flat_map(|list| hook.spec().get(list).items()) {
        texts.extend(["command", "args"].iter().flat_map(|list| container.get(list).items()));
        let variables = container.get("env").items().iter().filter(|variable| !variable.get("value").is_null());
        texts.extend(variables.flat_map(|variable| [variable.get("name"), variable.get("value")]));
    }
    hook.each_reference(&mut |reference| {
        let is_meant = |it: &&Object| (it.id.group, it.id.kind, it.id.name) == ("", "ConfigMap", reference.name);
        if reference.kind == Kind::ConfigMap {
            let data = objects.iter().filter(is_meant).flat_map(|it| it.file.object.get("data").members());
            texts.extend(data.map(|(_, value)| value));
        }
    });
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c);
    texts.into_iter().flat_map(|value| text(value).split(is_separator)).filter(|word| !word.is_empty()).collect()
}

/// The `x` of `--secret-name x`, of `TLS_SECRET=x` and of `create secret generic x`.
fn named_as_secrets<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    (1..words.len()).filter_map(|at| {
        let is_named = match words[..at] {
            [.., "create", "secret", _] => true,
            [.., before] => before.contains("SECRET") || (before.starts_with('-') && before.contains("secret")),
            [] => false,
        };
        is_named.then_some(words[at])
    })
}

/// What one binding lets a hook do with Secrets.
struct Grant<'a> {
    /// Empty for all namespaces.
    namespace: &'a str,
    /// Whether the role is in the env, or is `view`, which every cluster has and which writes nothing.
    has_known_role: bool,
    may_create: bool,
    rules: Vec<&'a Value>,
}

impl<'a> Grant<'a> {
    fn secret_names(&self) -> impl Iterator<Item = &'a str> {
        self.rules.iter().flat_map(|rule| rule.get("resourceNames").items()).map(text)
    }
}

fn grants_to<'a>(hook: &Pod<'a>, of_rbac: &[Object<'a>]) -> Vec<Grant<'a>> {
    let may_be_equal = |one: &str, other: &str| one == other || one.is_empty() || other.is_empty();
    let account = hook.spec().get("serviceAccountName").as_str().unwrap_or("default");
    let is_hook_account = |subject: &Value| {
        (text(subject.get("kind")), text(subject.get("name"))) == ("ServiceAccount", account)
            && may_be_equal(text(subject.get("namespace")), hook.object.id.namespace)
    };
    let bindings = of_rbac.iter().filter(|it| it.file.object.get("subjects").items().iter().any(is_hook_account));
    let grant = |binding: &Object<'a>| {
        let namespace = if binding.id.kind == "RoleBinding" { binding.id.namespace } else { "" };
        let [kind, name] = ["kind", "name"].map(|key| text(binding.file.object.at(&["roleRef", key])));
        let roles = of_rbac.iter().filter(|role| {
            (role.id.kind, role.id.name) == (kind, name)
                && (kind != "Role" || may_be_equal(role.id.namespace, namespace))
        });
        let has_known_role = roles.clone().next().is_some() || (kind, name) == ("ClusterRole", "view");
        let rules = roles.flat_map(|role| role.file.object.get("rules").items());
        let rules: Vec<_> = rules.filter(|rule| allows(rule, "resources", "secrets")).collect();
        let may_create = (kind == "ClusterRole" && WRITING_ROLES.contains(&name))
            || rules.iter().any(|rule| allows(rule, "verbs", "create"));
        Grant { namespace, has_known_role, may_create, rules }
    };
    bindings.map(grant).collect()
}

fn allows(rule: &Value, list: &str, wanted: &str) -> bool {
    rule.get(list).items().iter().any(|item| [wanted, "*"].contains(&text(item)))
}
