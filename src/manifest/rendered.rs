//! The result of a render.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::draw::{Draw, RandomFields};
use super::value::Value;
use super::warning::Warning;
use crate::base::edition::Edition;
use crate::source::Inputs;

/// Increase this whenever a change to konfig could make the same inputs render to different bytes. Output that was
/// published under another version is then rendered again, and any difference gets a commit of its own.
pub const OUTPUT_VERSION: &str = "2";

/// The files that one env renders to, and what the render recorded while it made them.
#[derive(Debug, Default)]
pub struct Rendered {
    /// Sorted by path.
    pub files: Vec<File>,
    /// Every app, in the order in which the env lists them, including apps that have no files.
    pub apps: Vec<App>,
    /// The folder that holds the Application objects. `None` unless the env is an app-of-apps.
    pub applications_folder: Option<String>,
    /// Where the `target` of an app-of-apps says that the render lies: its `rootPath` and the cluster's folder, with no
    /// `.` or empty part. `None` if it does not say.
    pub declared_folder: Option<String>,
    /// The modules, in the order in which the env lists them. Empty if the env does not use `fromModules`.
    pub modules: Vec<Module>,
    pub edition: Edition,
    pub warnings: BTreeSet<Warning>,
    /// The `metadata.name` of each document that sops or kubeseal encrypted. Its ciphertext differs from run to run.
    /// Output of sops that a field holds as a string is listed by its whole text.
    pub encrypted: Vec<String>,
    /// Each run of a program whose output may differ from run to run.
    pub draws: Vec<Draw>,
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

    /// The index of the file at `path`.
    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    pub fn random_fields(&self) -> RandomFields {
        self.draws.iter().flat_map(Draw::files).collect()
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
    /// output folder itself. `None` for an app that is passed through: it has an Application and nothing else.
    pub folder: Option<String>,
    pub namespace: Option<String>,
    /// The namespace and name of the app's Application. `None` outside an app-of-apps.
    pub application: Option<(String, String)>,
}

/// A node of the dependency graph. Keys are `<Kind>:<name>`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// Empty for the node that holds the `provides` passed to `fromModules` itself, which belong to no module.
    pub name: String,
    pub needs: Vec<String>,
    pub provides: Vec<String>,
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::base::digest::Digest;

    /// The digest of the golden files at each output version. Add a row, and never change one that has been released.
    const GOLDEN: [(&str, &str); 1] = [("2", "c4681c4675ff1350")];

    /// Adds each file below `folder` that lies in a folder named `expected…`.
    fn add_golden_files(digest: &mut Digest, root: &Path, folder: &Path) {
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        for path in paths {
            let name = path.strip_prefix(root).unwrap().to_str().unwrap();
            if path.is_dir() {
                add_golden_files(digest, root, &path);
            } else if name.contains("/expected") {
                digest.add(name).add(fs::read(&path).unwrap());
            }
        }
    }

    #[test]
    fn the_golden_files_change_only_with_the_output_version() {
        let (mut digest, root) = (Digest::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
        add_golden_files(&mut digest, &root, &root.join("conformance"));
        let advice = "the golden files have changed: raise OUTPUT_VERSION, and add a row for it";
        assert_eq!(GOLDEN.last(), Some(&(OUTPUT_VERSION, &digest.hex()[..16])), "{advice}");
        assert!(GOLDEN.is_sorted_by(|a, b| a.0.parse::<u32>().unwrap() < b.0.parse().unwrap()), "{advice}");
    }
}
