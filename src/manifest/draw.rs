//! Draws: runs of a program that gives other output each time for the same input. A chart draws passwords and
//! certificates at random, and sops and kubeseal draw new ciphertext.
//!
//! The published files are the only lasting copy of what was drawn. The marker's [`DrawRecords`] say which inputs it was
//! drawn for, so that a later render can tell whether to take it over.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::value::Value;
use super::yaml;
use crate::base::digest::Digest;

#[derive(Clone, Debug, Default)]
pub struct Draw {
    /// A digest of all that the program was given, and of its build. It names the draw within a render.
    pub id: [u8; 32],
    /// A digest of only those inputs whose change renews the values: a release's chart and values, or a secret's
    /// plaintext and recipients.
    pub inputs: [u8; 32],
    /// `None` for a chart.
    pub encryption: Option<Encryption>,
    /// It is kept or renewed only together with other draws, since project code encrypts a chart's values.
    pub is_tied: bool,
    pub objects: Vec<DrawnObject>,
    /// The values in `objects` that come from an earlier render.
    pub kept: Vec<Kept>,
}

/// What a run of sops or kubeseal was given, and what it gave.
#[derive(Clone, Debug, Default)]
pub struct Encryption {
    /// The documents as JSON.
    pub plaintext: String,
    /// A digest of whatever decides who can decrypt.
    pub recipients: [u8; 32],
    /// The output as project code gets it.
    pub text: String,
}

/// One object of a program's output, before project code has seen it.
#[derive(Clone, Debug, Default)]
pub struct DrawnObject {
    pub value: Value,
    /// The pointers to the fields that are known to differ from run to run.
    pub fields: Vec<String>,
    /// The path of the file that the object became. `None` if it is not among the files in a form that we recognise.
    pub file: Option<String>,
    /// If the file holds the whole of [`Encryption::text`] as a string, the pointer to that.
    pub within: Option<String>,
}

impl DrawnObject {
    /// The name that [`DrawRecord::files`] has for the object if it is in the file `path`.
    pub fn place_in(&self, path: &str) -> String {
        self.within.as_ref().map_or_else(|| path.to_owned(), |pointer| format!("{path}#{pointer}"))
    }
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
    /// Ciphertext is of use only as a whole, and its renewal changes nothing in the cluster.
    pub fn is_ciphertext(&self) -> bool {
        self.encryption.is_some()
    }

    /// The output of sops, if a field holds it as a string.
    pub fn text_in_a_field(&self) -> Option<&str> {
        self.objects.first()?.within.as_ref()?;
        Some(&self.encryption.as_ref()?.text)
    }

    /// The entries of [`DrawRecord::files`].
    pub fn files(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        let drawn = self.objects.iter().filter(|object| !object.fields.is_empty());
        drawn.filter_map(|object| {
            let fields = if self.is_ciphertext() { Vec::new() } else { object.fields.clone() };
            Some((object.place_in(object.file.as_ref()?), fields))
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

    /// How many of these draws have the inputs of a `published` one.
    pub fn count_known_to(&self, published: &DrawRecords) -> usize {
        let inputs = published.all(|record| &record.inputs);
        self.records.iter().filter(|record| inputs.contains(&record.inputs)).count()
    }

    fn all(&self, of: fn(&DrawRecord) -> &String) -> FxHashSet<&String> {
        self.records.iter().map(of).collect()
    }

    /// Whether one of these draws has the inputs of a `published` one, and yet not the output of any. With
    /// `has_same_inputs`, all are known to have such inputs.
    pub fn drew_again(&self, published: &DrawRecords, has_same_inputs: bool) -> bool {
        let (inputs, outputs) = (published.all(|record| &record.inputs), published.all(|record| &record.output));
        self.records
            .iter()
            .any(|record| (has_same_inputs || inputs.contains(&record.inputs)) && !outputs.contains(&record.output))
    }
}
