//! Secret values in a diff.
//!
//! Each value is replaced by a token made from its digest, so that a diff can say that it changed without showing it.
//! In a preview, placeholders and newly encrypted values are replaced by the old values, so that they do not show as
//! changes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::redact::REDACTED;
use super::report::Options;
use super::structural::{Document, Entry};
use crate::base::digest::sha256_hex;
use crate::manifest::object::{LAST_APPLIED, SOPS_VOLATILE, is_sops_ciphertext, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, yaml};

/// A token is this prefix followed by the digest of the secret value that it replaces.
const TOKEN_PREFIX: &str = "\0secret:";
/// In a preview, secret sources give placeholders and not real values. Every placeholder contains this text.
const PLACEHOLDER: &str = "konfig-placeholder";

/// Replaces secret values and ciphertext by tokens that are equal when the values are.
pub fn tokenize(object: &mut Value) {
    let mut to_token = |value: &mut Value| {
        if !is_token(value) {
            *value = Value::String(format!("{TOKEN_PREFIX}{}", sha256_hex(yaml::serialize(value).as_bytes())));
        }
    };
    each_secret_value(object, &mut to_token);
    match Identity::of(object).kind {
        "SealedSecret" => each_member(member_mut(object, &["spec", "encryptedData"]), &mut to_token),
        "SopsSecret" => each_leaf(member_mut(object, &["sops"]), "", &mut |key, value| {
            if matches!(key, "mac" | "enc") {
                to_token(value);
            }
        }),
        _ => {}
    }
}

pub fn is_token(value: &Value) -> bool {
    text(value).starts_with(TOKEN_PREFIX)
}

/// A copy of `value` that is safe to show, with `<redacted>` in place of each token.
pub fn redact_tokens(value: &Value) -> Value {
    let mut copy = value.clone();
    each_leaf(Some(&mut copy), "", &mut |_, leaf| {
        if is_token(leaf) {
            *leaf = REDACTED.into();
        }
    });
    copy
}

/// Redacts the secret values that [`Redaction`](super::Redaction), which follows konfig.ts, leaves readable: those in
/// the items of a `SecretList`, and those that a SopsSecret left unencrypted.
pub fn hide_in_entry(entry: &mut Entry) {
    let Entry::Changed { left, right, docs, .. } = entry else { return };
    let mut sides = vec![left, right];
    for document in docs.iter_mut().flatten() {
        match document {
            Document::Same { .. } => {}
            Document::MissingLeft { right: side, .. } | Document::MissingRight { left: side, .. } => sides.push(side),
            Document::Changed { left, right, .. } => sides.extend([left, right]),
        }
    }
    for side in sides {
        each_secret_value(side, &mut |value| {
            if !is_sops_ciphertext(value) {
                *value = REDACTED.into();
            }
        });
    }
}

/// Visits each value of each Secret and SopsSecret in `value`, at any depth.
pub fn each_secret_value(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    let secrets = match text(value.get("kind")) {
        kind if kind.eq_ignore_ascii_case("Secret") => std::slice::from_mut(value),
        "SecretList" => items_mut(member_mut(value, &["items"])),
        "SopsSecret" => items_mut(member_mut(value, &["spec", "secretTemplates"])),
        _ => &mut [],
    };
    for secret in secrets {
        each_member(secret.get_mut("data"), visit);
        each_member(secret.get_mut("stringData"), visit);
        each_member(member_mut(secret, &["metadata", "annotations", LAST_APPLIED]), visit);
    }
    match value {
        Value::Array(items) => {
            for item in items {
                each_secret_value(item, visit);
            }
        }
        Value::Object(map) => {
            for (_, member) in map.iter_mut() {
                each_secret_value(member, visit);
            }
        }
        _ => {}
    }
}

/// Visits each value of a mapping. A value that is not a mapping is visited itself.
fn each_member(value: Option<&mut Value>, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Some(Value::Object(map)) => {
            for (_, member) in map.iter_mut() {
                visit(member);
            }
        }
        Some(other) => visit(other),
        None => {}
    }
}

/// Visits each scalar in `value`, with the key of the nearest mapping member that holds it.
fn each_leaf(value: Option<&mut Value>, key: &str, visit: &mut impl FnMut(&str, &mut Value)) {
    match value {
        Some(Value::Object(map)) => {
            for (key, member) in map.iter_mut() {
                each_leaf(Some(member), key, visit);
            }
        }
        Some(Value::Array(items)) => {
            for item in items {
                each_leaf(Some(item), key, visit);
            }
        }
        Some(leaf) => visit(key, leaf),
        None => {}
    }
}

fn member_mut<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, key| value.get_mut(key))
}

fn items_mut(list: Option<&mut Value>) -> &mut [Value] {
    if let Some(Value::Array(items)) = list { items } else { &mut [] }
}

/// Replaces each placeholder and each newly encrypted value in `after` by the value at the same place in `before`,
/// since comparing them would always show a change. Returns the number of documents in which a value was replaced.
pub fn restore_old_values(before: &[Value], after: &mut [Value], options: &Options) -> usize {
    if !options.placeholders && options.encrypted.is_empty() {
        return 0;
    }
    let mut restored_documents = 0;
    for new in after {
        let identity = Identity::of(new);
        let Some(old) = before.iter().find(|old| Identity::of(old) == identity) else { continue };
        let is_newly_encrypted =
            matches!(identity.kind, "SopsSecret" | "SealedSecret") && options.encrypted.contains(identity.name);
        let mut restorer = Restorer { is_newly_encrypted, options, has_restored: false };
        restorer.walk(old, new, Place::Plain);
        if restorer.has_restored {
            restored_documents += 1;
        }
    }
    restored_documents
}

/// Does the work of [`restore_old_values`] for one document.
struct Restorer<'a> {
    /// This render encrypted the document, so its ciphertext differs even if the plaintext does not.
    is_newly_encrypted: bool,
    options: &'a Options,
    has_restored: bool,
}

/// The part of a document that a value is in, which says how the value is encoded.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Plain,
    /// Below `data`.
    Base64,
    /// Below `sops`, where sops keeps its own metadata.
    SopsBlock,
    /// Below a SealedSecret's `encryptedData`, or one of [`SOPS_VOLATILE`].
    Ciphertext,
}

impl Restorer<'_> {
    fn walk(&mut self, old: &Value, new: &mut Value, place: Place) {
        match new {
            Value::Object(map) => {
                for (key, member) in map.iter_mut() {
                    let place = match (place, key) {
                        (Place::Plain, "data") => Place::Base64,
                        (Place::Plain, "sops") => Place::SopsBlock,
                        (Place::Plain, "encryptedData") => Place::Ciphertext,
                        (Place::SopsBlock, key) if SOPS_VOLATILE.contains(&key) => Place::Ciphertext,
                        _ => place,
                    };
                    self.walk(old.get(key), member, place);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if let Some(old) = counterpart(old.items(), index, item) {
                        self.walk(old, item, place);
                    }
                }
            }
            Value::String(_) if old.as_str().is_some() && self.cannot_be_compared(old, new, place) => {
                *new = old.clone();
                self.has_restored = true;
            }
            _ => {}
        }
    }

    fn cannot_be_compared(&self, old: &Value, new: &Value, place: Place) -> bool {
        let is_ciphertext = place == Place::Ciphertext || (is_sops_ciphertext(old) && is_sops_ciphertext(new));
        (self.is_newly_encrypted && is_ciphertext)
            || (self.options.placeholders && is_placeholder(text(new), place))
            || self.is_encrypted_again(text(old), text(new))
    }

    /// Whether `new` is a sops file that this render encrypted, and differs from `old` only in its ciphertext.
    fn is_encrypted_again(&self, old: &str, new: &str) -> bool {
        if !new.contains("ENC[") || !self.options.encrypted.contains(new) {
            return false;
        }
        let [Ok(old), Ok(mut new)] = [old, new].map(|it| yaml::parse_all(it, yaml::Dialect::Core)) else {
            return false;
        };
        let mut restorer = Restorer { is_newly_encrypted: true, options: self.options, has_restored: false };
        old.iter().zip(&mut new).for_each(|(old, new)| restorer.walk(old, new, Place::Plain));
        old == new
    }
}

/// The item of `old` that has the same `name` as `item`, preferring the one at `index`. Items without a name all count
/// as having the same one, and so are paired by index.
fn counterpart<'a>(old: &'a [Value], index: usize, item: &Value) -> Option<&'a Value> {
    let has_same_name = |other: &&Value| other.get("name") == item.get("name");
    old.get(index).filter(has_same_name).or_else(|| old.iter().find(has_same_name))
}

fn is_placeholder(text: &str, place: Place) -> bool {
    // `hashSecretValues` gives zeros for placeholders.
    let is_zero_hash = text.len() == 64 && text.bytes().all(|byte| byte == b'0');
    let encodes_one = || STANDARD.decode(text).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(PLACEHOLDER));
    is_zero_hash || text.contains(PLACEHOLDER) || (place == Place::Base64 && encodes_one())
}

/// Whether two values may differ only because a preview has no secret values: the new one is a placeholder, the old one
/// has been masked, or both are checksums, which a chart may have taken of such a value.
pub fn stands_for_a_secret(old: &Value, new: &Value) -> bool {
    let is_checksum = |value: &Value| text(value).len() == 64 && text(value).bytes().all(|it| it.is_ascii_hexdigit());
    is_placeholder(text(new), Place::Base64) || text(old).contains(REDACTED) || (is_checksum(old) && is_checksum(new))
}
