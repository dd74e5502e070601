//! What a render gives.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::value::Value;
use crate::source::Inputs;

/// Goes up whenever the same inputs could give other bytes, so that what was published is rendered anew.
pub const OUTPUT_VERSION: &str = "1";

/// One env's objects and their files, with what the render noted on the way.
#[derive(Debug)]
pub struct Rendered {
    /// Sorted by path.
    pub files: Vec<File>,
    /// In list order, those without files included.
    pub apps: Vec<App>,
    /// The folder of the Application objects, for an app-of-apps.
    pub applications_folder: Option<String>,
    /// In list order. Empty for an env that does not use `fromModules`.
    pub modules: Vec<Module>,
    pub warnings: Vec<String>,
    /// The `metadata.name` of each document that sops or kubeseal encrypted. Its ciphertext differs from run to run.
    pub encrypted: Vec<String>,
    /// All that the render read, konfig.json included.
    pub inputs: Inputs,
    /// Where `konfig build` writes: an absolute path in the source.
    pub out_dir: PathBuf,
}

impl Rendered {
    /// The text of each file, by path.
    pub fn texts(&self) -> BTreeMap<String, &str> {
        self.files.iter().map(|file| (file.path.clone(), file.text.as_str())).collect()
    }

    /// Whether some file lies below the direct subfolder `name`.
    pub fn writes_into(&self, name: &str) -> bool {
        let prefix = format!("{name}/");
        let first = self.files.partition_point(|file| file.path < prefix);
        self.files.get(first).is_some_and(|file| file.path.starts_with(&prefix))
    }
}

/// One object, in the file that holds it.
#[derive(Debug)]
pub struct File {
    /// Relative to the output folder, with `/` between the parts.
    pub path: String,
    /// An index into [`Rendered::apps`]; `None` for the Application objects of an app-of-apps.
    pub app: Option<usize>,
    pub text: String,
    /// What `text` says.
    pub object: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct App {
    pub name: String,
    /// Relative to the output folder; empty if the name leads to that folder itself.
    pub folder: String,
    pub namespace: Option<String>,
}

/// A node of the dependency graph. Keys are `<Kind>:<name>`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// Empty for the group's own `provides`.
    pub name: String,
    pub needs: Vec<String>,
    pub provides: Vec<String>,
}
