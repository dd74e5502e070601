//! Notes the draws of one render, and gives them the published values that they are to keep.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::cache::ToolCache;
use crate::base::digest::Digest;
use crate::base::lock;
use crate::manifest::draw::{Draw, DrawnObject, Encryption, Kept, SOPS_BLOCK};
use crate::manifest::object::{SOPS_VOLATILE, is_sops_ciphertext};
use crate::manifest::pointer;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};

/// The values to keep, by the id of their draw.
pub type KeptValues = HashMap<[u8; 32], Vec<Kept>>;

#[derive(Default)]
pub struct Draws {
    kept: KeptValues,
    made: Mutex<BTreeMap<[u8; 32], Draw>>,
}

impl Draws {
    pub fn keeping(kept: KeptValues) -> Self {
        Draws { kept, made: Mutex::default() }
    }

    /// `draw` as project code gets it. It has the values that this render is to keep, or else those
    /// that an earlier one kept. A draw that is made twice in one render gives the same both times.
    pub(super) fn settle(&self, cache: &ToolCache, mut draw: Draw) -> Draw {
        let mut made = lock(&self.made);
        let settled = made.entry(draw.id).or_insert_with(|| {
            let entry = kept_entry(&draw);
            if let Some(kept) = self.kept.get(&draw.id) {
                cache.put(&entry, kept);
                keep(&mut draw, kept);
            } else if let Some(kept) = cache.get::<Vec<Kept>>(&entry).filter(|_| cache.serves(&draw)) {
                keep(&mut draw, &kept);
            }
            draw
        });
        settled.clone()
    }

    pub fn take(&self) -> Vec<Draw> {
        std::mem::take(&mut *lock(&self.made)).into_values().collect()
    }
}

/// Makes the next render start from the fresh values of the tied draws. The cache would serve one draw its kept values
/// even when the inputs of another have changed.
pub fn forget_tied(cache: &ToolCache, draws: &[Draw]) {
    draws.iter().filter(|draw| draw.is_tied).for_each(|draw| cache.forget(&kept_entry(draw)));
}

fn kept_entry(draw: &Draw) -> Digest {
    Digest::new().add("kept").add(draw.id).clone()
}

fn keep(draw: &mut Draw, kept: &[Kept]) {
    draw.apply(kept);
    draw.encryption = draw.encryption.take().map(|encryption| Encryption { text: text_of(draw), ..encryption });
}

/// The draw of sops or kubeseal that gave `text`. `recipients` covers whatever names recipients that the text does not.
/// `None` if the text is no YAML.
pub(super) fn of_ciphertext(id: &Digest, mut recipients: Digest, plaintext: &str, text: &str) -> Option<Draw> {
    let mut objects = Vec::new();
    for value in yaml::parse_all(text, Dialect::Core).ok()? {
        let mut blanked = value.clone();
        blank_ciphertext(&mut blanked, false);
        let mut fields = pointer::differences(&value, &blanked);
        if !value.get("sops").is_null() {
            // The block is kept as a whole, as another version of sops may lay it out otherwise.
            fields.retain(|field| !field.starts_with("/sops/"));
            fields.push(SOPS_BLOCK.to_owned());
            add_recipients(&mut recipients, "", value.get("sops"));
        }
        objects.push(DrawnObject { value, fields, ..DrawnObject::default() });
    }
    let documents = yaml::parse_all(plaintext, Dialect::Core);
    let encryption = Encryption {
        plaintext: documents.map_or_else(|_| plaintext.to_owned(), |all| serde_json::json!(all).to_string()),
        recipients: recipients.bytes(),
        text: text.to_owned(),
    };
    let inputs = recipients.add(plaintext).bytes();
    Some(Draw { id: id.bytes(), inputs, encryption: Some(encryption), objects, ..Draw::default() })
}

/// What sops or kubeseal would have printed, had it drawn the ciphertext that `draw` has kept.
fn text_of(draw: &Draw) -> String {
    let documents: Vec<_> = draw.objects.iter().map(|object| yaml::serialize_in_order(&object.value)).collect();
    // The published file will do unless it was sorted or edited when it was written.
    let is_same = |text: &&Arc<str>| {
        let published = yaml::parse_all(text, Dialect::Core).unwrap_or_default();
        published.iter().map(yaml::serialize_in_order).eq(documents.iter().cloned())
    };
    let published = draw.kept.iter().rev().find_map(|kept| kept.file_text.as_ref()).filter(is_same);
    published.map_or_else(|| documents.join("---\n"), |text| text.to_string())
}

/// `is_sealed` says that `value` lies in a SealedSecret's `encryptedData`.
fn blank_ciphertext(value: &mut Value, is_sealed: bool) {
    match value {
        Value::Object(map) => {
            for (key, member) in map.iter_mut() {
                blank_ciphertext(member, is_sealed || key == "encryptedData");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| blank_ciphertext(item, is_sealed)),
        _ if is_sealed || is_sops_ciphertext(value) => *value = "".into(),
        _ => {}
    }
}

/// Adds what sops's own block says of recipients and settings. They may come from `.sops.yaml`, of which an edit to
/// another rule must not count.
fn add_recipients(digest: &mut Digest, key: &str, value: &Value) {
    match value {
        _ if SOPS_VOLATILE.contains(&key) => {}
        Value::Object(_) => value.members().for_each(|(key, member)| add_recipients(digest, key, member)),
        Value::Array(items) => items.iter().for_each(|item| add_recipients(digest, key, item)),
        _ => {
            digest.add(key).add(serde_json::json!(value).to_string());
        }
    }
}
