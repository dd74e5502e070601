//! The files of the repository that one run of helm or kustomize needs. The program gets a private copy of just these,
//! so whatever it reads has been recorded, and lies in the commit.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::digest::Digest;

/// Paths are relative, and hold no `..`.
#[derive(Default)]
pub struct Excerpt {
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// Symbolic links, each with the path in the excerpt that it leads to.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Excerpt {
    /// Replaces what the excerpt had at `path`.
    pub fn add(&mut self, path: PathBuf, content: Vec<u8>) {
        self.files.insert(path, content);
    }

    /// There must be no link on the way to `path`, and no file at or below it.
    pub fn add_link(&mut self, path: PathBuf, target: PathBuf) {
        self.links.insert(path, target);
    }

    pub fn get(&self, path: &Path) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.files.iter().map(|(path, content)| (path.as_path(), content.as_slice()))
    }

    pub fn add_to(&self, digest: &mut Digest) {
        for (path, content) in self.files() {
            digest.add(path.as_os_str().as_encoded_bytes()).add(content);
        }
        for (path, target) in &self.links {
            // No file has an absolute path, so this cannot be taken for one.
            digest.add("/").add(path.as_os_str().as_encoded_bytes()).add(target.as_os_str().as_encoded_bytes());
        }
    }

    pub(super) fn write_to(&self, folder: &Path) -> io::Result<()> {
        let place = |path: &Path| {
            let copy = folder.join(path);
            fs::create_dir_all(copy.parent().unwrap_or(folder)).map(|()| copy)
        };
        self.files().try_for_each(|(path, content)| fs::write(place(path)?, content))?;
        self.links.iter().try_for_each(|(path, target)| symlink(folder.join(target), place(path)?))
    }
}
