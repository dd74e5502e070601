//! The files of the repository that one run of helm or kustomize needs. The program gets a private copy of just these,
//! so whatever it reads has been recorded, and lies in the commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::digest::Digest;

/// Paths are relative, and hold no `..`.
#[derive(Default)]
pub struct Excerpt {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Excerpt {
    /// Replaces what the excerpt had at `path`.
    pub fn add(&mut self, path: PathBuf, content: Vec<u8>) {
        self.files.insert(path, content);
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.files.iter().map(|(path, content)| (path.as_path(), content.as_slice()))
    }

    pub fn add_to(&self, digest: &mut Digest) {
        for (path, content) in self.files() {
            digest.add(path.as_os_str().as_encoded_bytes()).add(content);
        }
    }

    pub(super) fn write_to(&self, folder: &Path) -> io::Result<()> {
        self.files().try_for_each(|(path, content)| {
            let copy = folder.join(path);
            fs::create_dir_all(copy.parent().unwrap_or(folder))?;
            fs::write(copy, content)
        })
    }
}
