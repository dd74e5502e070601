//! kustomize's errors quote literals, lines of files and whole objects. This finds the secret values among those.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::references::{texts_at, without_key};
use crate::base::mask::Mask;
use crate::manifest::list;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::source::normalize;
use crate::tools::excerpt::Excerpt;

/// kustomize breaks the base64 of a long value into lines of this length.
const BASE64_LINE: usize = 70;

/// What the secret generators and the patches of one build are given.
#[derive(Default)]
pub struct Secrets {
    /// Each is `key=value`.
    literals: Vec<String>,
    /// Files that are one value.
    files: Vec<PathBuf>,
    /// Files with a `key=value` on each line.
    env_files: Vec<PathBuf>,
    /// The patches that are written in a kustomization and may be for a Secret.
    patches: Vec<String>,
}

impl Secrets {
    pub fn note_generators<'a>(&mut self, folder: &Path, generators: impl IntoIterator<Item = &'a Value>) {
        let locate = |path: &str| normalize(&folder.join(path));
        for generator in generators {
            self.literals.extend(texts_at(generator, "literals").into_iter().map(String::from));
            self.files.extend(texts_at(generator, "files").iter().map(|entry| locate(without_key(entry))));
            let env_files = [texts_at(generator, "envs"), texts_at(generator, "env")].concat();
            self.env_files.extend(env_files.iter().map(|path| locate(path)));
        }
    }

    pub fn note_patches(&mut self, kustomization: &Value) {
        let texts =
            ["patches.patch", "patchesJson6902.patch", "patchesStrategicMerge"].map(|it| texts_at(kustomization, it));
        let may_hold_secret = |text: &String| ["Secret", "/data", "stringData"].iter().any(|word| text.contains(word));
        self.patches.extend(texts.into_iter().flatten().map(String::from).filter(may_hold_secret));
    }

    /// Covers the values of generators and patches, and those of each Secret that is written out in a file of `excerpt`.
    pub fn mask(&self, excerpt: &Excerpt) -> Mask {
        let mut mask = Mask::default();
        let text_of = |path: &PathBuf| String::from_utf8_lossy(excerpt.get(path).unwrap_or_default());
        self.literals.iter().for_each(|pair| add_pair(&mut mask, pair));
        self.files.iter().for_each(|path| add_value(&mut mask, &text_of(path)));
        for text in self.env_files.iter().map(text_of) {
            text.lines().filter(|line| !line.trim_start().starts_with('#')).for_each(|pair| add_pair(&mut mask, pair));
        }
        for patch in &self.patches {
            match yaml::parse_all(patch, Dialect::GoSettings) {
                Ok(documents) => documents.iter().for_each(|document| add_patched(&mut mask, document, false)),
                Err(_) => patch.lines().for_each(|line| add_pair(&mut mask, &line.trim().replacen(": ", "=", 1))),
            }
        }
        let texts = excerpt.files().filter_map(|(_, content)| str::from_utf8(content).ok());
        for text in texts.filter(|text| text.contains("Secret")) {
            let objects = list::objects(yaml::parse_all(text, Dialect::GoSettings).unwrap_or_default());
            for secret in objects.iter().filter(|object| object.get("kind").as_str() == Some("Secret")) {
                let members = secret.get("data").members().chain(secret.get("stringData").members());
                members.filter_map(|(_, value)| value.as_str()).for_each(|value| add_value(&mut mask, value));
            }
        }
        mask
    }
}

/// Adds the texts that a patch sets: those below the `value` of an operation, or below a Secret's data.
fn add_patched(mask: &mut Mask, value: &Value, is_set: bool) {
    match value {
        Value::String(text) if is_set => add_value(mask, text),
        Value::Int(number) if is_set => mask.add(&number.to_string()),
        _ => {}
    }
    value.items().iter().for_each(|item| add_patched(mask, item, is_set));
    for (key, member) in value.members() {
        add_patched(mask, member, is_set || matches!(key, "value" | "data" | "stringData"));
    }
}

/// The pair as a whole is covered too, which hides a value that is too short to be masked by itself.
fn add_pair(mask: &mut Mask, pair: &str) {
    mask.add(pair);
    if let Some((_, value)) = pair.split_once('=') {
        add_value(mask, value);
        add_value(mask, value.trim_matches(['"', '\'']));
    }
}

fn add_value(mask: &mut Mask, value: &str) {
    mask.add(value);
    for line in BASE64_STANDARD.encode(value).as_bytes().chunks(BASE64_LINE) {
        mask.add(&String::from_utf8_lossy(line));
    }
}
