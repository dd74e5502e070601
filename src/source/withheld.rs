//! Content that belongs to a project but that konfig cannot get: LFS objects, submodules, and what a git filter makes.
//!
//! Such content is not absent. A render that took it for absent or empty would lose objects, and Argo CD would delete
//! them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::failure::Failure;

/// Git LFS takes nothing of this size or more for a pointer.
pub(super) const LFS_POINTER_LIMIT: u64 = 1024;
/// The first lines that Git LFS accepts in a pointer. The last two are those of its early releases.
const LFS_VERSIONS: [&str; 3] = [
    "version https://git-lfs.github.com/spec/v1",
    "version https://hawser.github.com/spec/v1",
    "version http://git-media.io/v/2",
];

/// Why a [`Source`](super::Source) cannot answer. It travels inside an `io::Error`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Withheld {
    #[error("the file is a Git LFS pointer, not the content")]
    LfsObject { size: u64 },
    #[error("the path is in the git submodule `{0}`, which is not fetched")]
    Submodule(String),
    #[error("the path is in the git submodule `{0}`, which is not checked out")]
    EmptySubmodule(String),
    #[error("the file has `filter={0}` in .gitattributes, and konfig runs no git filters")]
    Filter(String),
    /// `.gitattributes` asks for something else that konfig does not do. The text is a whole message.
    #[error("{0}")]
    Conversion(String),
}

impl From<Withheld> for io::Error {
    fn from(withheld: Withheld) -> Self {
        io::Error::new(io::ErrorKind::Unsupported, withheld)
    }
}

impl Withheld {
    pub fn of<T>(answer: &io::Result<T>) -> Option<&Withheld> {
        answer.as_ref().err()?.get_ref()?.downcast_ref()
    }

    pub(super) fn failure(&self, path: &Path) -> Failure {
        let hint = match self {
            Withheld::LfsObject { .. } => "commit the file without LFS, since the controller fetches no LFS objects",
            Withheld::Submodule(_) => "commit the files to the repository itself",
            Withheld::EmptySubmodule(_) => {
                "run `git submodule update --init`; the controller needs the files in the repository itself"
            }
            Withheld::Filter(_) | Withheld::Conversion(_) => "commit the file as it is to be read",
        };
        Failure::new("FileUnavailable", format!("cannot read {}: {self}", path.display())).with_hint(hint.to_owned())
    }
}

/// Fails if `content` is what Git LFS commits in place of a file.
pub fn refuse_lfs_pointer(content: &[u8]) -> io::Result<()> {
    size_of_lfs_object(content).map_or(Ok(()), |size| Err(Withheld::LfsObject { size }.into()))
}

fn size_of_lfs_object(pointer: &[u8]) -> Option<u64> {
    if pointer.len() as u64 >= LFS_POINTER_LIMIT {
        return None;
    }
    let lines = str::from_utf8(pointer).ok()?.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut lines = lines.filter(|line| !line.starts_with("ext-"));
    let (version, oid, size) = (lines.next()?, lines.next()?, lines.next()?);
    let is_pointer = LFS_VERSIONS.contains(&version) && oid.starts_with("oid sha256:");
    size.strip_prefix("size ").filter(|_| is_pointer)?.parse().ok()
}

/// Fails if `path` on disk is, or would be inside, the empty folder that a clone leaves in place of a submodule.
pub(super) fn refuse_empty_submodule(path: &Path) -> io::Result<()> {
    let name = empty_folder_at(path).and_then(|folder| submodule_at(&folder));
    name.map_or(Ok(()), |name| Err(Withheld::EmptySubmodule(name).into()))
}

/// The real path of the last folder on the way to `path` that exists, if that is empty.
fn empty_folder_at(path: &Path) -> Option<PathBuf> {
    let last = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    match fs::read_dir(last) {
        Ok(mut entries) => entries.next().is_none().then(|| last.canonicalize().ok())?,
        // This is a link whose target is missing. A loop of links gives another error.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            empty_folder_at(&last.parent()?.join(last.read_link().ok()?))
        }
        Err(_) => None,
    }
}

/// The path under which a `.gitmodules` above `folder` lists it.
fn submodule_at(folder: &Path) -> Option<String> {
    folder.ancestors().skip(1).find_map(|root| {
        let text = fs::read_to_string(root.join(".gitmodules")).ok()?;
        let settings = text.lines().filter_map(|line| line.split_once('='));
        let mut paths = settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().trim_matches('"'));
        paths.find(|path| root.join(path) == folder).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_is_told_from_text_that_only_quotes_one() {
        let pointer = format!("{}\noid sha256:{}\nsize 48213\n", LFS_VERSIONS[0], "a".repeat(64));
        for (content, size) in [
            (pointer.clone(), Some(48213)),
            (pointer.trim_end().to_owned(), Some(48213)),
            (pointer.replace('\n', "\r\n"), Some(48213)),
            (pointer.replace("git-lfs", "hawser"), Some(48213)),
            (pointer.replace("oid ", "ext-0-zip sha256:00\noid "), Some(48213)),
            (format!("# A pointer:\n{pointer}"), None),
            (format!("{pointer}{}", "more\n".repeat(200)), None),
            (pointer.replace("48213", "unknown"), None),
            (LFS_VERSIONS[0].to_owned(), None),
            (String::new(), None),
        ] {
            assert_eq!(size_of_lfs_object(content.as_bytes()), size, "{content}");
        }
    }
}
