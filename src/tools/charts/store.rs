//! The folder of chart archives.

use std::fs;
use std::path::{Path, PathBuf};

use super::Archive;
use super::failures::{of_file, refusal};
use crate::base::atomic_file;
use crate::base::digest::sha256_hex;
use crate::base::failure::Result;
use crate::config::lock::{Key, Pin};
use crate::source::{Disk, Source};

pub struct Store {
    pub folder: PathBuf,
}

pub fn without_algorithm(digest: &str) -> &str {
    digest.strip_prefix("sha256:").unwrap_or(digest)
}

pub fn archive_name(chart: &str, version: &str, digest: &str) -> String {
    match without_algorithm(digest) {
        "" => format!("{chart}-{version}.tgz"),
        hex => format!("{chart}-{version}-{}.tgz", &hex[..hex.floor_char_boundary(12)]),
    }
}

impl Store {
    pub fn path(&self, chart: &str, version: &str, digest: &str) -> Result<PathBuf> {
        let name = archive_name(chart, version, digest);
        if name.starts_with(['-', '.']) || name.contains(['/', '\\', '\0', ':']) {
            return Err(refusal(format!(
                "{name:?}, made of the chart's name, version and digest, is no safe file name"
            )));
        }
        Ok(self.folder.join(name))
    }

    /// Remembers what an unpinned chart was last, for a build without network. If that fails, such a build will too.
    pub fn note_latest(&self, key: &Key, archive: &Archive) {
        _ = write(&self.note_path(key), format!("{} {}", archive.version, archive.sha256).as_bytes());
    }

    pub fn latest(&self, key: &Key) -> Option<Pin> {
        let note = fs::read_to_string(self.note_path(key)).ok()?;
        note.rsplit_once(' ').map(|(version, sha256)| Pin { version: version.to_owned(), sha256: sha256.to_owned() })
    }

    fn note_path(&self, key: &Key) -> PathBuf {
        self.folder.join(".unpinned").join(sha256_hex(key.to_string().as_bytes()))
    }
}

/// `None` if there is no such file.
pub fn sha256_of(path: &Path) -> Result<Option<String>> {
    let read = || Disk.read(path).map(|bytes| sha256_hex(&bytes)).map_err(|error| of_file(path, &error));
    path.is_file().then(read).transpose()
}

/// A file that has these bytes already is left alone, so that a filled cache may be read-only.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    atomic_file::write_public(path, bytes).map_err(|error| of_file(path, &error))
}
