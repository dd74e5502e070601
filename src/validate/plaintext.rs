//! Finds the Secrets that would be committed unencrypted.

use globset::Glob;

use super::{Issue, app_namespace};
use crate::manifest::object::{LAST_APPLIED, is_sops_ciphertext, qualified, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, Rendered};

/// Gives an error for each plaintext Secret whose `namespace/name` matches none of the globs in `allowed`.
pub fn check(rendered: &Rendered, allowed: &[String]) -> Vec<Issue> {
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

/// Calls `found` with each plaintext Secret or SopsSecret in `object`, and its kind. `implied_kind` is the kind of an
/// object that states none, as the items of a `SecretList` may.
///
/// Missing a Secret is worse than a false alarm, so this is more lenient than `manifest::list` on purpose. It ignores
/// the case of keys and kinds, and searches anything that has `items` as a list, as Argo CD does.
fn each_plaintext_secret(object: &Value, implied_kind: &str, found: &mut impl FnMut(&Value, &str)) {
    let kinds = || members_named(object, "kind").map(text).filter(|kind| !kind.is_empty());
    let is_kind = |wanted: &str| match kinds().next() {
        None => implied_kind == wanted,
        Some(_) => kinds().any(|kind| kind.trim().eq_ignore_ascii_case(wanted)),
    };
    // Some CRDs define a kind named Secret that only points to a secret. The group of a CRD always has a dot in its
    // name.
    let is_core_kind = |wanted: &str| is_kind(wanted) && !Identity::of(object).group.contains('.');
    if is_core_kind("Secret") && holds_plaintext(object) {
        found(object, "Secret");
    }
    if is_kind("SopsSecret") && was_never_encrypted(object) {
        found(object, "SopsSecret");
    }
    for item in members_named(object, "items").flat_map(Value::items) {
        each_plaintext_secret(item, if is_core_kind("SecretList") { "Secret" } else { "" }, found);
    }
}

/// The members whose key is `name`, ignoring case.
fn members_named<'a>(object: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    object.members().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// The values in `data` and `stringData` that are not empty. If either field is not a mapping, it counts as a value
/// itself.
fn values(secret: &Value) -> impl Iterator<Item = &Value> {
    let fields = members_named(secret, "data").chain(members_named(secret, "stringData"));
    let values = fields.flat_map(|field| {
        let malformed = if field.as_object().is_some() { None } else { Some(field) };
        field.members().map(|(_, value)| value).chain(malformed)
    });
    values.filter(|value| !value.is_null() && value.as_str() != Some(""))
}

fn holds_plaintext(secret: &Value) -> bool {
    values(secret).next().is_some() || !secret.at(&["metadata", "annotations", LAST_APPLIED]).is_null()
}

/// Whether a SopsSecret has values, and none of them is ciphertext. One encrypted value is enough to pass, because sops
/// can be told to leave others readable.
fn was_never_encrypted(sops_secret: &Value) -> bool {
    let all = || sops_secret.at(&["spec", "secretTemplates"]).items().iter().flat_map(values);
    all().next().is_some() && !all().any(is_sops_ciphertext)
}
