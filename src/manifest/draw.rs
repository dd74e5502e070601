//! Draws: runs of a program that gives other output each time for the same input. A chart draws passwords and
//! certificates at random, and sops and kubeseal draw new ciphertext.
//!
//! The published files are the only lasting copy of what was drawn. The marker's [`DrawRecords`] say which inputs it was
//! drawn for, so that a later render can tell whether to take it over.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::value::Value;
use super::yaml;
use crate::base::digest::Digest;

#[derive(Clone, Debug)]
pub struct Draw {
    /// A digest of all that the program was given, and of its build. It names the draw within a render.
    pub id: [u8; 32],
    /// A digest of only those inputs whose change renews the values: a release's chart and values, or a secret's
    /// plaintext and recipients.
    pub inputs: [u8; 32],
    /// Ciphertext is of use only as a whole, and its renewal changes nothing in the cluster.
    pub is_ciphertext: bool,
    pub objects: Vec<DrawnObject>,
    /// The values in `objects` that come from an earlier render.
    pub kept: Vec<Kept>,
}

/// One object of a program's output, before project code has seen it.
#[derive(Clone, Debug)]
pub struct DrawnObject {
    pub value: Value,
    /// The pointers to the fields that are known to differ from run to run.
    pub fields: Vec<String>,
    /// The path of the file that the object became. `None` if it is not among the files in a form that we recognise.
    pub file: Option<String>,
}

/// A published value that takes the place of a newly drawn one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept {
    /// An index into [`Draw::objects`].
    pub object: usize,
    pub field: String,
    pub value: Value,
    /// Comes with the field [`SOPS_BLOCK`]: the text of the published file, for its layout and its encrypted comments.
    pub file_text: Option<Arc<str>>,
}

/// The pointer to the member in which sops keeps its keys and its MAC.
pub const SOPS_BLOCK: &str = "/sops";

/// The pointers to the fields that charts draw at random, by the path of their file.
pub type RandomFields = BTreeMap<String, Vec<String>>;

/// What a marker says about the draws of its render. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DrawRecords {
    /// Tells which [`DrawKey`] the digests were made with.
    pub key_id: String,
    pub records: Vec<DrawRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DrawRecord {
    pub inputs: String,
    /// While a render's draw has this digest too, it gave what is published.
    pub output: String,
    /// The files that hold drawn values, each with its random fields. Files of ciphertext list no field.
    pub files: RandomFields,
}

/// The secret that goes into each digest of a [`DrawRecord`]. Without it, a reader of the branch could test guesses at a
/// weak password among the inputs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DrawKey(pub String);

impl DrawKey {
    pub fn id(&self) -> String {
        self.sign("key", b"")
    }

    pub fn inputs_digest(&self, draw: &Draw) -> String {
        self.sign("inputs", &draw.inputs)
    }

    pub fn output_digest(&self, draw: &Draw) -> String {
        let mut digest = Digest::new();
        digest.add(draw.id);
        for DrawnObject { value, file, .. } in &draw.objects {
            digest.add(file.as_deref().unwrap_or_default()).add(yaml::serialize(value));
        }
        self.sign("output", &digest.bytes())
    }

    pub fn record(&self, draws: &[Draw]) -> DrawRecords {
        let record = |draw| DrawRecord {
            inputs: self.inputs_digest(draw),
            output: self.output_digest(draw),
            files: draw.files().collect(),
        };
        let mut records: Vec<_> = draws.iter().map(record).collect();
        records.sort_by(|a, b| (&a.files, &a.inputs).cmp(&(&b.files, &b.inputs)));
        DrawRecords { key_id: self.id(), records }
    }

    fn sign(&self, purpose: &str, bytes: &[u8]) -> String {
        hex::encode(&Digest::new().add(&self.0).add(purpose).add(bytes).bytes()[..16])
    }
}

impl Draw {
    /// The entries of [`DrawRecord::files`].
    pub fn files(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        let drawn = self.objects.iter().filter(|object| !object.fields.is_empty());
        drawn.filter_map(|object| {
            Some((object.file.clone()?, if self.is_ciphertext { Vec::new() } else { object.fields.clone() }))
        })
    }

    pub fn values(&self) -> Vec<Value> {
        self.objects.iter().map(|object| object.value.clone()).collect()
    }

    pub fn apply(&mut self, kept: &[Kept]) {
        for Kept { object, field, value, .. } in kept {
            if let Some(object) = self.objects.get_mut(*object) {
                super::pointer::replace(&mut object.value, field, value.clone());
            }
        }
        self.kept.extend_from_slice(kept);
    }
}

impl DrawRecord {
    pub fn is_ciphertext(&self) -> bool {
        self.files.values().any(Vec::is_empty)
    }
}

impl DrawRecords {
    /// Whether any file holds a drawn value.
    pub fn has_files(&self) -> bool {
        self.records.iter().any(|record| !record.files.is_empty())
    }

    pub fn random_fields(&self) -> RandomFields {
        self.records.iter().flat_map(|record| record.files.clone()).collect()
    }

    /// Whether one of these draws has the inputs of a `published` one, and yet not the output of any. With
    /// `has_same_inputs`, all are known to have such inputs.
    pub fn drew_again(&self, published: &DrawRecords, has_same_inputs: bool) -> bool {
        let all =
            |of: fn(&DrawRecord) -> &String| published.records.iter().map(of).collect::<rustc_hash::FxHashSet<_>>();
        let (inputs, outputs) = (all(|record| &record.inputs), all(|record| &record.output));
        self.records
            .iter()
            .any(|record| (has_same_inputs || inputs.contains(&record.inputs)) && !outputs.contains(&record.output))
    }
}
