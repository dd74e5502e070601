//! The names of git objects.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The SHA-1 hash that names a commit, a tree or a blob.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub(in crate::git) [u8; 20]);

pub type CommitId = ObjectId;

impl ObjectId {
    pub fn short(&self) -> String {
        self.to_string()[..7].to_owned()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether `text` is this id, or an abbreviation of it.
    pub fn starts_with(&self, text: &str) -> bool {
        is_abbreviation(text) && self.to_string().starts_with(&text.to_ascii_lowercase())
    }

    pub(in crate::git) fn from_oid(oid: git2::Oid) -> Self {
        ObjectId(oid.as_bytes().try_into().unwrap_or_default())
    }

    pub(in crate::git) fn oid(self) -> git2::Oid {
        git2::Oid::from_bytes(&self.0).unwrap_or(git2::Oid::ZERO_SHA1)
    }
}

/// Whether `text` can be the start, or the whole, of an id.
pub fn is_abbreviation(text: &str) -> bool {
    (7..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl FromStr for ObjectId {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 20];
        hex::decode_to_slice(text, &mut bytes)?;
        Ok(ObjectId(bytes))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ObjectId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
