//! Finds the Secrets that would be committed unencrypted.

use globset::Glob;

use super::{Issue, app_namespace};
use crate::manifest::object::{LAST_APPLIED, is_sops_ciphertext, qualified, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, Rendered};

pub fn plaintext_secrets(rendered: &Rendered, allowed: &[String]) -> Vec<Issue> {
    let mut issues = Vec::new();
    let mut globs = Vec::new();
    for pattern in allowed {
        match Glob::new(pattern) {
            Ok(glob) => globs.push(glob.compile_matcher()),
            Err(error) => issues.push(Issue::error("", "guards.allowPlaintextSecrets", error.to_string())),
        }
    }
    for file in &rendered.files {
        each_plaintext_secret(&file.object, "", &mut |secret, kind| {
            let Identity { namespace, name, .. } = Identity::of(secret);
            let namespace = if namespace.is_empty() { app_namespace(rendered, file) } else { namespace };
            let id = format!("{namespace}/{name}");
            if !globs.iter().any(|glob| glob.is_match(&id)) {
                let message = format!(
                    "{kind} {} would be committed in plaintext; encrypt it, or add '{id}' to \
                     spec.guards.allowPlaintextSecrets",
                    qualified(namespace, name)
                );
                issues.push(Issue::error(&file.path, "", message));
            }
        });
    }
    issues
}

/// Errs towards finding one: case does not matter, and anything with `items` is searched as a list, as Argo CD does.
fn each_plaintext_secret(object: &Value, implied_kind: &str, found: &mut impl FnMut(&Value, &str)) {
    let kinds = || members_named(object, "kind").map(text).filter(|kind| !kind.is_empty());
    let is_kind = |wanted: &str| match kinds().next() {
        None => implied_kind == wanted,
        Some(_) => kinds().any(|kind| kind.trim().eq_ignore_ascii_case(wanted)),
    };
    // Other groups have kinds named Secret that only point to one. Every such group has a dot in its name.
    if is_kind("Secret") && !Identity::of(object).group.contains('.') && holds_plaintext(object) {
        found(object, "Secret");
    }
    if is_kind("SopsSecret") && was_never_encrypted(object) {
        found(object, "SopsSecret");
    }
    for item in members_named(object, "items").flat_map(Value::items) {
        each_plaintext_secret(item, if is_kind("SecretList") { "Secret" } else { "" }, found);
    }
}

fn members_named<'a>(object: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    object.members().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// Each value of `data` and `stringData`, or those themselves if they are no mappings.
fn values(secret: &Value) -> impl Iterator<Item = &Value> {
    let maps = members_named(secret, "data").chain(members_named(secret, "stringData"));
    let values =
        maps.flat_map(|map| map.members().map(|(_, value)| value).chain(map.as_object().is_none().then_some(map)));
    values.filter(|value| !value.is_null() && value.as_str() != Some(""))
}

fn holds_plaintext(secret: &Value) -> bool {
    values(secret).next().is_some() || !secret.at(&["metadata", "annotations", LAST_APPLIED]).is_null()
}

/// sops may leave some values readable on purpose, but not all.
fn was_never_encrypted(sops_secret: &Value) -> bool {
    let all = || sops_secret.at(&["spec", "secretTemplates"]).items().iter().flat_map(values);
    all().next().is_some() && !all().any(is_sops_ciphertext)
}
