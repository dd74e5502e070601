//! The result of a render.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::value::Value;
use super::warning::Warning;
use crate::base::edition::Edition;
use crate::source::Inputs;

/// Increase this whenever a change to konfig could make the same inputs render to different bytes. Output that was
/// published under another version is then rendered again.
pub const OUTPUT_VERSION: &str = "1";

/// The files that one env renders to, and what the render recorded while it made them.
#[derive(Debug)]
pub struct Rendered {
    /// Sorted by path.
    pub files: Vec<File>,
    /// Every app, in the order in which the env lists them, including apps that have no files.
    pub apps: Vec<App>,
    /// The folder that holds the Application objects. `None` unless the env is an app-of-apps.
    pub applications_folder: Option<String>,
    /// The modules, in the order in which the env lists them. Empty if the env does not use `fromModules`.
    pub modules: Vec<Module>,
    pub edition: Edition,
    pub warnings: BTreeSet<Warning>,
    /// The `metadata.name` of each document that sops or kubeseal encrypted. Its ciphertext differs from run to run.
    pub encrypted: Vec<String>,
    /// Everything that the render read, including konfig.json.
    pub inputs: Inputs,
    /// The folder that `konfig build` writes to, as an absolute path in the project's `Source`.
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
    /// The object that `text` was serialised from.
    pub object: Value,
}

#[derive(Debug)]
pub struct App {
    pub name: String,
    /// The app's folder, relative to the output folder. It is empty if the app's name, such as `.`, resolves to the
    /// output folder itself.
    pub folder: String,
    pub namespace: Option<String>,
}

/// A node of the dependency graph. Keys are `<Kind>:<name>`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// Empty for the node that holds the `provides` passed to `fromModules` itself, which belong to no module.
    pub name: String,
    pub needs: Vec<String>,
    pub provides: Vec<String>,
}
