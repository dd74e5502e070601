//! konfig.lock: the archive that each chart of the project stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::json;
use crate::base::failure::{Failure, Result};
use crate::source::Recorder;

pub const FILE_NAME: &str = "konfig.lock";
const SCHEMA: &str = include_str!("../../schema/lock.schema.json");
const FORMAT_VERSION: u32 = 1;
const TAG: &str = "LockParseError";

#[derive(Default, PartialEq)]
pub struct Lock {
    /// How `konfig lock` renders the envs that it has been given options for.
    pub contexts: BTreeSet<Context>,
    pub charts: BTreeMap<Key, Pin>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub env: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k8s_version: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub flags: BTreeMap<String, String>,
}

/// A chart as the project asks for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub chart: String,
    /// Without a login, a query or a final slash.
    pub repo: String,
    /// It may be a range.
    pub version: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub version: String,
    /// In hex, without `sha256:`.
    pub sha256: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    lock_version: u32,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    contexts: BTreeSet<Context>,
    charts: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved: Option<String>,
    digest: String,
}

impl Context {
    pub fn plain(env: &str) -> Self {
        Context { env: env.to_owned(), ..Context::default() }
    }

    pub fn is_plain(&self) -> bool {
        *self == Context::plain(&self.env)
    }
}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "env '{}'", self.env)?;
        self.cluster.iter().try_for_each(|cluster| write!(f, " --cluster {cluster}"))?;
        self.k8s_version.iter().try_for_each(|version| write!(f, " --k8s-version {version}"))?;
        self.flags.iter().try_for_each(|(name, value)| write!(f, " --flag {name}={value}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{} of {}", self.chart, self.version, self.repo)
    }
}

impl Lock {
    /// A file that does not exist is an empty lock.
    pub fn read(files: &Recorder, path: &Path) -> Result<Self> {
        match files.read(path) {
            Ok(bytes) => Self::decode(path, &bytes).map_err(|it| {
                it.with_hint("after a merge conflict, take either side and run `konfig lock`".to_owned())
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Lock::default()),
            Err(error) => Err(Failure::new(TAG, format!("{}: {error}", path.display()))),
        }
    }

    fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        let file = File::deserialize(json::decode(TAG, path, bytes.to_vec(), SCHEMA)?)
            .map_err(|error| Failure::new(TAG, format!("{}: {error}", path.display())))?;
        let mut charts = BTreeMap::new();
        for (index, Entry { key, resolved, digest }) in file.charts.into_iter().enumerate() {
            let refuse =
                |reason: &str| json::refuse(TAG, path, bytes, &["charts", &index.to_string(), "digest"], reason);
            let Some(sha256) =
                digest.strip_prefix("sha256:").and_then(|it| hex::decode(it).ok()).filter(|it| it.len() == 32)
            else {
                return Err(refuse("a digest must be `sha256:` and 64 hexadecimal digits"));
            };
            let pin = Pin { version: resolved.unwrap_or_else(|| key.version.clone()), sha256: hex::encode(sha256) };
            if charts.insert(key.clone(), pin.clone()).is_some_and(|earlier| earlier != pin) {
                return Err(refuse(&format!("{key} is listed twice, with different archives")));
            }
        }
        Ok(Lock { contexts: file.contexts, charts })
    }

    /// Sorted, with a line for each field and nothing that changes by itself.
    pub fn text(&self) -> String {
        let entry = |(key, pin): (&Key, &Pin)| Entry {
            key: key.clone(),
            resolved: Some(pin.version.clone()).filter(|version| *version != key.version),
            digest: format!("sha256:{}", pin.sha256),
        };
        let charts = self.charts.iter().map(entry).collect();
        let file = File { lock_version: FORMAT_VERSION, contexts: self.contexts.clone(), charts };
        format!("{:#}\n", serde_json::json!(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_is_damaged_or_of_a_later_format_is_refused_at_its_line() {
        let entry =
            |digest: &str| format!(r#"{{"chart": "web", "repo": "r", "version": "1", "digest": "sha256:{digest}"}}"#);
        let lock = |version: u32, second: &str| {
            format!("{{\"lockVersion\": {version}, \"charts\": [\n{},\n{second}\n]}}", entry(&"a".repeat(64)))
        };
        for (text, line, reason) in [
            (lock(2, "{}"), 1, "`lockVersion` must be 1, not 2"),
            (lock(1, &entry("abc")), 3, "64 hexadecimal digits"),
            (lock(1, &entry(&"b".repeat(64))), 3, "web@1 of r is listed twice"),
            (lock(1, "<<<<<<< HEAD"), 3, "expected value"),
        ] {
            let failure = Lock::decode(Path::new("konfig.lock"), text.as_bytes()).err().unwrap();
            assert!(failure.message.contains(reason), "{failure}");
            assert_eq!(failure.place.as_ref().map(|place| place.line), Some(line), "{failure}");
        }
        let repeated = lock(1, &entry(&"A".repeat(64)));
        assert_eq!(Lock::decode(Path::new("konfig.lock"), repeated.as_bytes()).unwrap().charts.len(), 1);
    }
}
