//! Lets a diff tell that a secret value changed without ever holding it, and spares previews false changes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::redact::REDACTED;
use super::{Document, Entry, Options};
use crate::base::digest::sha256_hex;
use crate::manifest::object::{LAST_APPLIED, is_sops_ciphertext, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, yaml};

/// Starts a string that stands for a secret value, and goes on with its digest.
const TOKEN: &str = "\0secret:";
/// Part of every value that a secret source gives in a preview.
const PLACEHOLDER: &str = "konfig-placeholder";
/// The members of sops's own block that change whenever a file is encrypted.
const SOPS_VOLATILE: [&str; 5] = ["mac", "lastmodified", "version", "enc", "created_at"];

/// Replaces secret values and ciphertext by tokens that are equal when the values are.
pub fn tokenize(object: &mut Value) {
    let mut to_token = |value: &mut Value| {
        if !is_token(value) {
            *value = Value::String(format!("{TOKEN}{}", sha256_hex(yaml::serialize(value).as_bytes())));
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
    text(value).starts_with(TOKEN)
}

/// A copy that may be shown: each token reads `<redacted>`.
pub fn shown(value: &Value) -> Value {
    let mut copy = value.clone();
    each_leaf(Some(&mut copy), "", &mut |_, leaf| {
        if is_token(leaf) {
            *leaf = REDACTED.into();
        }
    });
    copy
}

/// Hides what konfig.ts's redaction leaves: the items of a `SecretList`, and what a SopsSecret left unencrypted.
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
    let holders = match text(value.get("kind")) {
        kind if kind.eq_ignore_ascii_case("Secret") => std::slice::from_mut(value),
        "SecretList" => items_mut(member_mut(value, &["items"])),
        "SopsSecret" => items_mut(member_mut(value, &["spec", "secretTemplates"])),
        _ => &mut [],
    };
    for holder in holders {
        each_member(holder.get_mut("data"), visit);
        each_member(holder.get_mut("stringData"), visit);
        each_member(member_mut(holder, &["metadata", "annotations", LAST_APPLIED]), visit);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_secret_value(item, visit)),
        Value::Object(map) => map.iter_mut().for_each(|(_, member)| each_secret_value(member, visit)),
        _ => {}
    }
}

/// Each value of a mapping; anything else is visited whole.
fn each_member(value: Option<&mut Value>, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Some(Value::Object(map)) => map.iter_mut().for_each(|(_, member)| visit(member)),
        Some(other) => visit(other),
        None => {}
    }
}

fn each_leaf(value: Option<&mut Value>, key: &str, visit: &mut impl FnMut(&str, &mut Value)) {
    match value {
        Some(Value::Object(map)) => map.iter_mut().for_each(|(key, member)| each_leaf(Some(member), key, visit)),
        Some(Value::Array(items)) => items.iter_mut().for_each(|item| each_leaf(Some(item), key, visit)),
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

/// Where the documents `after` hold fresh ciphertext or a placeholder, puts in what stood there `before`.
/// Gives the number of documents in which that happened.
pub fn carry_over(before: &[Value], after: &mut [Value], options: &Options) -> usize {
    if !options.placeholders && options.encrypted.is_empty() {
        return 0;
    }
    let carry_into = |new: &mut Value| {
        let identity = Identity::of(new);
        let Some(old) = before.iter().find(|old| Identity::of(old) == identity) else { return false };
        let is_fresh =
            matches!(identity.kind, "SopsSecret" | "SealedSecret") && options.encrypted.contains(identity.name);
        let mut carry = Carry { is_fresh, placeholders: options.placeholders, happened: false };
        carry.walk(old, new, Place::Plain);
        carry.happened
    };
    after.iter_mut().map(carry_into).filter(|happened| *happened).count()
}

struct Carry {
    is_fresh: bool,
    placeholders: bool,
    happened: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Plain,
    Base64,
    SopsBlock,
    Ciphertext,
}

impl Carry {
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
            Value::String(_) if old.as_str().is_some() && self.is_stand_in(old, new, place) => {
                *new = old.clone();
                self.happened = true;
            }
            _ => {}
        }
    }

    fn is_stand_in(&self, old: &Value, new: &Value, place: Place) -> bool {
        let is_ciphertext = place == Place::Ciphertext || (is_sops_ciphertext(old) && is_sops_ciphertext(new));
        (self.is_fresh && is_ciphertext) || (self.placeholders && is_placeholder(text(new), place))
    }
}

/// The item of `old` with the same name, or else at the same index.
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
