//! Git's trees and commits as plain values, so that a commit can be built in memory with no repository.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha1::{Digest as _, Sha1};

use super::id::{CommitId, ObjectId};
use super::signing::Signer;
use crate::git::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Blob,
    Tree,
    Commit,
}

impl Kind {
    pub fn git2(self) -> git2::ObjectType {
        match self {
            Kind::Blob => git2::ObjectType::Blob,
            Kind::Tree => git2::ObjectType::Tree,
            Kind::Commit => git2::ObjectType::Commit,
        }
    }

    pub fn hash(self, bytes: &[u8]) -> ObjectId {
        let name = match self {
            Kind::Blob => "blob",
            Kind::Tree => "tree",
            Kind::Commit => "commit",
        };
        let header = format!("{name} {}\0", bytes.len());
        ObjectId(Sha1::new().chain_update(header).chain_update(bytes).finalize().into())
    }
}

/// Kept as the number that git stores, so that others' entries are written back as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const FILE: Mode = Mode(0o100644);
    pub const FOLDER: Mode = Mode(0o040000);
    pub const LINK: Mode = Mode(0o120000);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    pub id: ObjectId,
}

impl Entry {
    /// The entry of a file with this content.
    pub fn file(content: &[u8]) -> Self {
        Entry { mode: Mode::FILE, id: Kind::Blob.hash(content) }
    }

    /// The entry of a folder with this content.
    pub fn folder(tree: &Tree) -> Self {
        Entry { mode: Mode::FOLDER, id: Kind::Tree.hash(&encode_tree(tree)) }
    }

    pub fn is_folder(&self) -> bool {
        self.mode == Mode::FOLDER
    }

    /// A regular file, executable or not.
    pub fn is_file(&self) -> bool {
        self.mode.0 & 0o170000 == 0o100000
    }
}

/// One folder. Names are bytes, as other writers' need not be UTF-8.
pub type Tree = BTreeMap<Vec<u8>, Entry>;

pub fn decode_tree(mut bytes: &[u8]) -> Option<Tree> {
    let mut entries = Vec::new();
    while !bytes.is_empty() {
        let (mode, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b' ')?);
        let (name, rest) = rest[1..].split_at(rest[1..].iter().position(|byte| *byte == 0)?);
        let (id, rest) = rest[1..].split_first_chunk()?;
        let mode = Mode(u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?);
        entries.push((name.to_vec(), Entry { mode, id: ObjectId(*id) }));
        bytes = rest;
    }
    Some(entries.into_iter().collect())
}

pub fn encode_tree(tree: &Tree) -> Vec<u8> {
    // Git sorts a folder as if its name ended in a slash.
    fn key<'a>(&(name, entry): &(&'a Vec<u8>, &Entry)) -> impl Iterator<Item = &'a u8> + use<'a> {
        name.iter().chain(entry.is_folder().then_some(&b'/'))
    }
    let mut entries: Vec<_> = tree.iter().collect();
    entries.sort_by(|a, b| key(a).cmp(key(b)));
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
    // Git also guards the spellings that HFS+ and NTFS take for `.git`.
    let is_ignored =
        |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let is_git = |part: &str| {
        let part = part.split(':').next().unwrap_or_default().trim_end_matches([' ', '.']).replace(is_ignored, "");
        part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case("git~1")
    };
    !matches!(name, "" | "." | "..")
        && name.len() <= 255
        && !name.contains(['/', '\0'])
        && !name.split('\\').any(is_git)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommitInfo {
    pub id: CommitId,
    pub tree: ObjectId,
    pub parents: Vec<CommitId>,
    /// `Name <email>`.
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
        let person = |name| values(name).next().and_then(|value| value.rsplit_once("> ")).unwrap_or_default();
        Some(CommitInfo {
            id,
            tree: values("tree ").next()?.parse().ok()?,
            parents: values("parent ").filter_map(|parent| parent.parse().ok()).collect(),
            author: format!("{}>", person("author ").0),
            time: person("committer ").1.split(' ').next().and_then(|time| time.parse().ok()).unwrap_or(0),
            message: message.to_owned(),
        })
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Trailers are the lines of the last paragraph.
    pub fn trailer(&self, name: &str) -> Option<&str> {
        let (_, trailers) = self.message.trim_end().rsplit_once("\n\n")?;
        trailers.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct NewCommit<'a> {
    pub tree: ObjectId,
    pub parent: Option<CommitId>,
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
        let parent = self.parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
        let head = format!("tree {}\n{parent}author {person}\ncommitter {person}\n", self.tree);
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
