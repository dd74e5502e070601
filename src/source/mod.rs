//! Where a project's files come from: the disk, or a commit's tree. [`Recorder`] notes what a render reads of them.

pub mod glob;
mod inputs;

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub use inputs::{Inputs, Recorder, file_fingerprint, program_fingerprint};

/// No file larger than this is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    File { size: u64 },
    Directory,
}

/// Read-only files under absolute paths. Symbolic links are followed.
///
/// A commit's tree is mounted at [`TREE_ROOT`]. It answers `PermissionDenied` for a path, or a link, that leads outside.
pub trait Source: Send + Sync {
    /// Fails with `FileTooLarge` past [`MAX_FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    fn stat(&self, path: &Path) -> io::Result<Entry>;
    /// The names in a folder, sorted.
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;
    /// The path with every link resolved.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;
    /// Whether other programs find the same files under the same paths.
    fn is_disk(&self) -> bool {
        false
    }
}

/// Where evaluated code sees the root of a commit's tree. Nothing on disk is meant.
pub const TREE_ROOT: &str = "/repo";

pub struct Disk;

impl Source for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = fs::File::open(path)?;
        let size = file.metadata()?.len();
        check_size(size)?;
        // Devices and pipes report no size, so the read is bounded too.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len() as u64)?;
        Ok(bytes)
    }

    fn stat(&self, path: &Path) -> io::Result<Entry> {
        let metadata = fs::metadata(path)?;
        Ok(if metadata.is_dir() { Entry::Directory } else { Entry::File { size: metadata.len() } })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable();
        Ok(names)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn is_disk(&self) -> bool {
        true
    }
}

pub fn check_size(size: u64) -> io::Result<()> {
    if size <= MAX_FILE_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

/// Settles `.` and `..` by the text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

/// Appends `tail` to `base`, even if it starts with `/`.
pub fn append(base: &Path, tail: &str) -> PathBuf {
    normalize(&base.join(tail.trim_start_matches('/')))
}
