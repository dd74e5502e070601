//! Where a project's files come from: the disk, or a commit's tree. [`Recorder`] notes what a render reads of them.

pub mod glob;
mod inputs;
mod withheld;

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub use inputs::{Inputs, Recorder, file_fingerprint, program_fingerprint};
use withheld::refuse_empty_submodule;
pub use withheld::{Withheld, refuse_lfs_pointer};

/// No file larger than this is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    File { size: u64 },
    Directory,
}

/// Read-only files under absolute paths. Symbolic links are followed.
///
/// A source that serves a commit's tree shows it at [`TREE_ROOT`], and fails with `PermissionDenied` for a path or a
/// link that leads outside the tree. Any source fails with [`Withheld`] for content that it cannot get.
pub trait Source: Send + Sync {
    /// Fails with `FileTooLarge` if the file is larger than [`MAX_FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    fn stat(&self, path: &Path) -> io::Result<Entry>;
    /// The names in a folder, sorted.
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;
    /// The path with every link resolved.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;
    /// Whether these are the real files on disk, so that a program such as helm can open them by the same paths.
    fn is_disk(&self) -> bool {
        false
    }
}

/// The path at which a project's code sees the root of a commit's tree. It is virtual, and refers to nothing on disk.
pub const TREE_ROOT: &str = "/repo";

pub struct Disk;

impl Source for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = or_in_submodule(path, fs::File::open(path))?;
        let size = file.metadata()?.len();
        check_size(size)?;
        // Devices and pipes report no size, so the read is bounded too.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len() as u64)?;
        refuse_lfs_pointer(&bytes)?;
        Ok(bytes)
    }

    fn stat(&self, path: &Path) -> io::Result<Entry> {
        let metadata = or_in_submodule(path, fs::metadata(path))?;
        Ok(if metadata.is_dir() { Entry::Directory } else { Entry::File { size: metadata.len() } })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let entries = or_in_submodule(path, fs::read_dir(path))?;
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        if names.is_empty() {
            refuse_empty_submodule(path)?;
        }
        names.sort_unstable();
        Ok(names)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        or_in_submodule(path, fs::canonicalize(path))
    }

    fn is_disk(&self) -> bool {
        true
    }
}

/// Passes on the disk's answer about `path`, unless that is missing only because a submodule is not checked out.
fn or_in_submodule<T>(path: &Path, answer: io::Result<T>) -> io::Result<T> {
    if answer.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        refuse_empty_submodule(path)?;
    }
    answer
}

/// Fails with `FileTooLarge` if `size` is above [`MAX_FILE_BYTES`].
pub fn check_size(size: u64) -> io::Result<()> {
    if size <= MAX_FILE_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

/// Resolves `.` and `..` in the text of the path, without looking at any file or link.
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

/// Appends `tail` to `base` and normalises the result. Unlike `Path::join`, it keeps `base` if `tail` starts with `/`.
pub fn append(base: &Path, tail: &str) -> PathBuf {
    normalize(&base.join(tail.trim_start_matches('/')))
}

/// The way from the folder `from` to `to`, or `.` if they are the same. Both must be absolute and normalised.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(to.components().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.display().to_string() }
}
