//! The marker file, a stored format. It has no extension, so Argo CD does not read it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::renderer::Renderer;
use crate::base::digest::Digest;
use crate::diff::Counts;
use crate::git::{CommitId, Entry, GitError, Objects, Tree};
use crate::manifest::draw::DrawRecords;

pub const MARKER: &str = ".konfig-env";
pub const VERSION: u64 = 1;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Marker {
    pub version: u64,
    pub owner: Owner,
    /// The env's `spec.cluster`. With one, an env whose path holds this folder leaves it alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    pub source_commit: CommitId,
    /// A digest of all that the render depended on. While it stays the same, nothing is committed.
    pub input_digest: String,
    /// A hash of the files that were written, by which a hand edit is noticed.
    pub output_hash: String,
    /// What the commit that wrote this marker changed.
    #[serde(default)]
    pub diff: Counts,
    /// Folders of the output that hold only folders, and would otherwise be taken for cluster folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub group_folders: Vec<String>,
    #[serde(default, skip_serializing_if = "Renderer::is_unknown")]
    pub renderer: Renderer,
    /// `None` if the render drew nothing, or was made before there were records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draws: Option<DrawRecords>,
}

/// The KonfigEnv that owns a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    /// The uid of its cluster's `kube-system` namespace.
    pub cluster_id: String,
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace.escape_debug(), self.name.escape_debug())
    }
}

/// What a folder's marker file says. A file that cannot be understood, as after a bad hand edit, counts as no marker.
#[derive(Clone, Debug)]
pub enum MarkerFile {
    Known(Box<Marker>),
    /// Written by a later konfig. The path has an owner, but we cannot tell who.
    Newer(u64),
}

impl MarkerFile {
    pub fn of(objects: &Objects, folder: &Tree) -> Result<Option<Self>, GitError> {
        let Some(file) = folder.get(MARKER.as_bytes()).filter(|entry| entry.is_file()) else { return Ok(None) };
        Ok(if objects.size(file.id)? > MAX_BYTES { None } else { Self::decode(&objects.blob(file.id)?) })
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let json: serde_json::Value =
            serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).ok()?;
        match json.get("version")?.as_u64()? {
            version if version > VERSION => Some(MarkerFile::Newer(version)),
            _ => serde_json::from_value(json).ok().map(MarkerFile::Known),
        }
    }

    pub fn marker(&self) -> Option<&Marker> {
        match self {
            MarkerFile::Known(marker) => Some(marker),
            MarkerFile::Newer(_) => None,
        }
    }

    pub fn owner(&self) -> Option<&Owner> {
        self.marker().map(|marker| &marker.owner)
    }
}

impl Marker {
    /// The records of the render's draws. `None` if it kept none, or made them with another key.
    pub fn draw_records(&self, key_id: &str) -> Option<DrawRecords> {
        match &self.draws {
            Some(draws) => (draws.key_id == key_id).then(|| draws.clone()),
            None => (!self.renderer.is_unknown()).then(DrawRecords::default),
        }
    }

    pub fn encode(&self) -> String {
        format!("{}\n", serde_json::to_string_pretty(self).unwrap_or_default())
    }
}

/// A hash of a folder's entries. It covers everything below them too, since each entry's git id does.
pub fn hash_of(entries: &Tree) -> String {
    let mut digest = Digest::new();
    for (name, Entry { mode, id }) in entries {
        digest.add(name).add(mode.0.to_le_bytes()).add(id.as_bytes());
    }
    digest.hex()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = r#"{
  "version": 1,
  "owner": {
    "clusterId": "c",
    "namespace": "platform",
    "name": "prod"
  },
  "sourceCommit": "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
  "inputDigest": "i",
  "outputHash": "o",
  "diff": {
    "added": 1,
    "changed": 2,
    "removed": 0
  }
}
"#;

    #[test]
    fn the_first_format_is_read_and_written_unchanged() {
        assert_eq!(MarkerFile::decode(STORED.as_bytes()).unwrap().marker().unwrap().encode(), STORED);
        let saved_on_windows = format!("\u{feff}{}", STORED.replace('\n', "\r\n"));
        assert_eq!(MarkerFile::decode(saved_on_windows.as_bytes()).unwrap().marker().unwrap().encode(), STORED);
    }

    #[test]
    fn a_later_format_still_marks_its_path_but_rubbish_does_not() {
        assert!(matches!(MarkerFile::decode(br#"{"version": 2}"#), Some(MarkerFile::Newer(2))));
        assert!(MarkerFile::decode(b"<<<<<<< HEAD").is_none() && MarkerFile::decode(br#"{"version": 1}"#).is_none());
    }
}
