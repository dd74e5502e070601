//! What the controller refuses to push unless told to: plaintext Secrets, and the loss of many objects at once.

use std::collections::BTreeMap;
use std::fmt;

use globset::Glob;
use serde::{Deserialize, Serialize};

use super::{Issue, app_namespace};
use crate::object::{LAST_APPLIED, describe, is_sops_ciphertext, qualified, text, unlist};
use crate::pipeline::{Identity, Rendered};
use crate::value::Value;
use crate::yaml::{self, Dialect};

/// Fewer deletions than this are never held.
const MIN_HELD: usize = 10;
const EXAMPLES: usize = 5;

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

/// The objects that a new tree would take out of the cluster. One that only moves to another file or app stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deletions {
    pub removed: usize,
    /// The objects in the current tree.
    pub total: usize,
    pub examples: Vec<String>,
}

impl Deletions {
    pub fn exceeds(&self, max_percent: u32) -> bool {
        self.removed >= MIN_HELD && self.removed * 100 > self.total * max_percent as usize
    }
}

impl fmt::Display for Deletions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Deletions { removed, total, examples } = self;
        let percent = (removed * 100).div_ceil(*total.max(&1));
        let more = if *removed > examples.len() { ", …" } else { "" };
        write!(f, "{removed} of {total} objects ({percent}%) would be deleted: {}{more}", examples.join(", "))
    }
}

/// Each side maps a path to its text, and `next` is a render. A current file that is not YAML holds no object.
pub fn deletions(current: &BTreeMap<String, impl AsRef<str>>, next: &BTreeMap<String, impl AsRef<str>>) -> Deletions {
    let (before, after) = (objects_that_differ(current, next), objects_that_differ(next, current));
    // A count, as several apps may hold an object of one name that takes its namespace from the app.
    let mut lost = BTreeMap::<Identity, isize>::new();
    before.iter().for_each(|object| *lost.entry(Identity::of(object)).or_default() += 1);
    after.iter().for_each(|object| *lost.entry(Identity::of(object)).or_default() -= 1);
    lost.retain(|_, count| *count > 0);
    // A rendered file holds one object, so the untouched ones need no parsing.
    let untouched = current.iter().filter(|(path, text)| is_in(next, path, text.as_ref())).count();
    Deletions {
        removed: lost.values().map(|count| count.unsigned_abs()).sum(),
        total: untouched + before.len(),
        examples: lost.into_keys().take(EXAMPLES).map(describe).collect(),
    }
}

fn is_in(tree: &BTreeMap<String, impl AsRef<str>>, path: &str, text: &str) -> bool {
    tree.get(path).is_some_and(|other| other.as_ref() == text)
}

fn objects_that_differ(
    tree: &BTreeMap<String, impl AsRef<str>>,
    from: &BTreeMap<String, impl AsRef<str>>,
) -> Vec<Value> {
    let mut objects = Vec::new();
    for (_, text) in tree.iter().filter(|(path, text)| !is_in(from, path, text.as_ref())) {
        let documents = yaml::parse_all(text.as_ref(), Dialect::Kubectl).unwrap_or_default();
        documents.into_iter().for_each(|document| unlist(document, &mut objects));
    }
    objects
}
