//! Git's trees and commits as plain values, so that a commit can be built in memory with no repository.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha1::{Digest as _, Sha1};

use super::id::{CommitId, ObjectId};
use super::signing::Signer;
use crate::git::error::Result;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum ObjectKind {
    Blob,
    Tree,
    Commit,
}

impl ObjectKind {
    pub fn to_git2(self) -> git2::ObjectType {
        match self {
            ObjectKind::Blob => git2::ObjectType::Blob,
            ObjectKind::Tree => git2::ObjectType::Tree,
            ObjectKind::Commit => git2::ObjectType::Commit,
        }
    }

    /// The id that git gives an object of this kind with this content.
    pub fn hash(self, bytes: &[u8]) -> ObjectId {
        let name = match self {
            ObjectKind::Blob => "blob",
            ObjectKind::Tree => "tree",
            ObjectKind::Commit => "commit",
        };
        let header = format!("{name} {}\0", bytes.len());
        ObjectId(Sha1::new().chain_update(header).chain_update(bytes).finalize().into())
    }
}

/// The mode of a tree entry. It is kept as the number that git stores, so that entries made by other writers are
/// written back unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const FILE: Mode = Mode(0o100644);
    pub const FOLDER: Mode = Mode(0o040000);
    pub const LINK: Mode = Mode(0o120000);
}

/// What a name in a [`Tree`] stands for: a file, a folder, a symbolic link or a submodule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    pub id: ObjectId,
}

impl Entry {
    /// The entry of a file with this content.
    pub fn file(content: &[u8]) -> Self {
        Entry { mode: Mode::FILE, id: ObjectKind::Blob.hash(content) }
    }

    /// The entry of a folder with this content.
    pub fn folder(tree: &Tree) -> Self {
        Entry { mode: Mode::FOLDER, id: ObjectKind::Tree.hash(&encode_tree(tree)) }
    }

    pub fn is_folder(&self) -> bool {
        self.mode == Mode::FOLDER
    }

    /// A regular file, executable or not.
    pub fn is_file(&self) -> bool {
        self.mode.0 & 0o170000 == 0o100000
    }
}

/// The entries of one folder by name. Names are bytes, because those made by other writers need not be UTF-8.
pub type Tree = BTreeMap<Vec<u8>, Entry>;

/// Parses a tree object, in which each entry is `<octal mode> <name>\0<20 bytes of id>`. `None` if it is malformed.
pub fn decode_tree(mut bytes: &[u8]) -> Option<Tree> {
    let mut entries = Vec::new();
    while !bytes.is_empty() {
        let (mode, rest) = split_around(bytes, b' ')?;
        let (name, rest) = split_around(rest, 0)?;
        let (id, rest) = rest.split_first_chunk()?;
        let mode = Mode(u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?);
        entries.push((name.to_vec(), Entry { mode, id: ObjectId(*id) }));
        bytes = rest;
    }
    Some(entries.into_iter().collect())
}

/// The bytes before and after the first `separator`.
fn split_around(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|byte| *byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

/// Git sorts a folder as if its name ended in a slash.
fn sort_key<'a>(name: &'a [u8], entry: &Entry) -> impl Iterator<Item = &'a u8> + use<'a> {
    let suffix: &[u8] = if entry.is_folder() { b"/" } else { b"" };
    name.iter().chain(suffix)
}

pub fn encode_tree(tree: &Tree) -> Vec<u8> {
    let mut entries: Vec<_> = tree.iter().collect();
    entries.sort_by(|(a_name, a), (b_name, b)| sort_key(a_name, a).cmp(sort_key(b_name, b)));
    let mut bytes = Vec::with_capacity(entries.len() * 64);
    for (name, entry) in entries {
        for part in [format!("{:o} ", entry.mode.0).as_bytes(), name, b"\0", entry.id.as_bytes()] {
            bytes.extend_from_slice(part);
        }
    }
    bytes
}

/// Whether git stores, and checks out, a file or folder of this name.
pub fn is_storable_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && name.len() <= 255
        && !name.contains(['/', '\0'])
        && !name.split('\\').any(is_dot_git)
}

/// Whether `name` is `.git`, or a spelling that HFS+ or NTFS takes for it. Git refuses all of these.
fn is_dot_git(name: &str) -> bool {
    let is_ignored_by_hfs =
        |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    // NTFS reads what follows a colon as the name of a stream, and drops trailing spaces and dots.
    let name = name.split(':').next().unwrap_or_default().trim_end_matches([' ', '.']);
    let name = name.replace(is_ignored_by_hfs, "");
    name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommitInfo {
    pub id: CommitId,
    pub tree: ObjectId,
    pub parents: Vec<CommitId>,
    /// The author, as `Name <email>`.
    pub author: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    pub message: String,
}

impl CommitInfo {
    pub(in crate::git) fn decode(id: CommitId, bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let (head, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let values = |name: &'static str| head.lines().filter_map(move |line| line.strip_prefix(name));
        // These headers read `Name <email> <seconds> <zone>`.
        let person_and_date = |name| values(name).next().and_then(|value| value.rsplit_once("> ")).unwrap_or_default();
        let (author, _) = person_and_date("author ");
        let (_, commit_date) = person_and_date("committer ");
        Some(CommitInfo {
            id,
            tree: values("tree ").next()?.parse().ok()?,
            parents: values("parent ").filter_map(|parent| parent.parse().ok()).collect(),
            author: format!("{author}>"),
            time: commit_date.split(' ').next().and_then(|time| time.parse().ok()).unwrap_or(0),
            message: message.to_owned(),
        })
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The value of the trailer `name`. Trailers are the `Name: value` lines in the message's last paragraph.
    pub fn trailer(&self, name: &str) -> Option<&str> {
        let (_, trailers) = self.message.trim_end().rsplit_once("\n\n")?;
        trailers.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// A commit to create. `name` and `email` are those of both its author and its committer.
pub struct NewCommit<'a> {
    pub tree: ObjectId,
    pub parents: Vec<CommitId>,
    pub name: &'a str,
    pub email: &'a str,
    pub message: &'a str,
    pub signer: Option<&'a Signer>,
}

impl NewCommit<'_> {
    pub(in crate::git) fn encode(&self) -> Result<Vec<u8>> {
        let plain = |text: &str| text.replace(|c: char| c.is_control() || c == '<' || c == '>', "").trim().to_owned();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let person = format!("{} <{}> {now} +0000", plain(self.name), plain(self.email));
        let parents: String = self.parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let head = format!("tree {}\n{parents}author {person}\ncommitter {person}\n", self.tree);
        let unsigned = format!("{head}\n{}", self.message);
        let Some(signer) = self.signer else { return Ok(unsigned.into_bytes()) };
        let signature = signer.sign(unsigned.as_bytes())?.trim_end().replace('\n', "\n ");
        Ok(format!("{head}gpgsig {signature}\n\n{}", self.message).into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_sort_as_if_they_ended_in_a_slash() {
        let file = Entry::file(b"");
        let folder = Entry::folder(&Tree::from([(b"x".to_vec(), file)]));
        let tree = Tree::from([(b"a".to_vec(), folder), (b"a.b".to_vec(), file), (b"a0".to_vec(), file)]);
        let bytes = encode_tree(&tree);
        assert!(bytes.starts_with(b"100644 a.b\0"));
        assert_eq!(file.id.to_string(), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
        assert_eq!(decode_tree(&bytes), Some(tree));
        assert_eq!(decode_tree(&bytes[..bytes.len() - 1]), None);
    }

    #[test]
    fn no_spelling_of_dot_git_is_storable() {
        for name in [".git", ".GIT", ".git. ", "git~1", ".g\u{200c}it", r"a\.git", ".git:x", "..", "", "a\0"] {
            assert!(!is_storable_name(name), "{name:?}");
        }
        for name in [".gitkeep", "git", ".github", "ClusterRole-system:x.yaml", "größe"] {
            assert!(is_storable_name(name), "{name:?}");
        }
    }
}
