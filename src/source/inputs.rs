//! The record of what a render read, so that a later run can tell whether anything changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::{Entry, Source};
use crate::base::digest::{Digest, sha256_hex};
use crate::base::lock;

/// Starts the fingerprint of an access that failed.
const ERROR_PREFIX: char = '!';

/// A question that the render asked of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// Whether it is a file, a folder or absent.
    Probe,
    /// The same, and a file's size.
    Stat,
    List,
    RealPath,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// Each access, with a fingerprint of its answer; sorted.
    pub accesses: Vec<(PathBuf, Access, String)>,
    /// The names of the environment variables that were looked up. Values are never recorded.
    pub variables: BTreeSet<String>,
    pub listed_variables: bool,
    pub used_working_folder: bool,
    pub used_flag_order: bool,
    /// The [`program_fingerprint`] of each program that was run. Another helm may render other bytes.
    pub programs: BTreeMap<String, String>,
    /// A program ran whose answer may change at any time, as that of a secret source does.
    pub ran_source_program: bool,
}

impl Inputs {
    /// Whether `source` gives every recorded answer again.
    pub fn hold_in(&self, source: &dyn Source) -> bool {
        self.accesses.iter().all(|(path, access, answer)| {
            *answer
                == match access {
                    Access::Read => fingerprint(&source.read(path), |bytes| sha256_hex(bytes)),
                    Access::Probe => fingerprint(&source.stat(path), entry_kind),
                    Access::Stat => fingerprint(&source.stat(path), entry_with_size),
                    Access::List => fingerprint(&source.list(path), |names| listing(names)),
                    Access::RealPath => fingerprint(&source.real_path(path), |real| real.display().to_string()),
                }
        })
    }

    /// The files that were read and the folders that were listed, without those that turned out not to exist.
    pub fn paths_read(&self) -> Vec<PathBuf> {
        let read = self.accesses.iter().filter(|(_, access, _)| matches!(access, Access::Read | Access::List));
        read.filter(|(.., answer)| !answer.starts_with(ERROR_PREFIX)).map(|(path, ..)| path.clone()).collect()
    }

    /// Whether each program that was run is still the same build.
    pub fn programs_hold(&self, variables: &BTreeMap<String, String>) -> bool {
        self.programs.iter().all(|(name, known)| *known == program_fingerprint(name, variables))
    }

    /// A digest of the accesses and their answers.
    pub fn digest(&self) -> String {
        let mut digest = Digest::new();
        for (path, access, answer) in &self.accesses {
            digest.add(path.as_os_str().as_encoded_bytes()).add([*access as u8]).add(answer);
        }
        digest.hex()
    }
}

/// Tells one build of a program on `PATH` from another without running it.
pub fn program_fingerprint(name: &str, variables: &BTreeMap<String, String>) -> String {
    let folders = variables.get("PATH").into_iter().flat_map(std::env::split_paths);
    folders
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .map(|path| file_fingerprint(&path))
        .unwrap_or_default()
}

pub fn file_fingerprint(path: &Path) -> String {
    let metadata = std::fs::metadata(path).ok();
    format!("{} {:?}", path.display(), metadata.map(|it| (it.len(), it.modified().ok())))
}

fn fingerprint<T>(answer: &io::Result<T>, of: impl FnOnce(&T) -> String) -> String {
    answer.as_ref().map_or_else(|error| format!("{ERROR_PREFIX}{:?}", error.kind()), of)
}

fn entry_kind(entry: &Entry) -> String {
    (if *entry == Entry::Directory { "folder" } else { "file" }).to_owned()
}

fn entry_with_size(entry: &Entry) -> String {
    match entry {
        Entry::File { size } => format!("file of {size}"),
        Entry::Directory => entry_kind(entry),
    }
}

fn listing(names: &[String]) -> String {
    sha256_hex(names.join("/").as_bytes())
}

/// A source that notes each access.
pub struct Recorder {
    source: Arc<dyn Source>,
    state: Mutex<Notes>,
}

impl Clone for Recorder {
    fn clone(&self) -> Self {
        Recorder { source: self.source.clone(), state: Mutex::new(self.notes().clone()) }
    }
}

#[derive(Clone, Default)]
struct Notes {
    accesses: BTreeMap<(PathBuf, Access), String>,
    rest: Inputs,
}

impl Recorder {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Recorder { source, state: Mutex::default() }
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(path, Access::Read, self.source.read(path), |bytes| sha256_hex(bytes))
    }

    /// Like [`Self::stat`], for callers that ignore the size.
    pub fn probe(&self, path: &Path) -> io::Result<Entry> {
        self.note(path, Access::Probe, self.source.stat(path), entry_kind)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.probe(path), Ok(Entry::File { .. }))
    }

    pub fn stat(&self, path: &Path) -> io::Result<Entry> {
        self.note(path, Access::Stat, self.source.stat(path), entry_with_size)
    }

    pub fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.note(path, Access::List, self.source.list(path), |names| listing(names))
    }

    pub fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.note(path, Access::RealPath, self.source.real_path(path), |real| real.display().to_string())
    }

    /// Notes an input that is not a file.
    pub fn update(&self, change: impl FnOnce(&mut Inputs)) {
        change(&mut self.notes().rest);
    }

    pub fn inputs(&self) -> Inputs {
        let notes = self.notes();
        let accesses = notes.accesses.iter().map(|((path, access), answer)| (path.clone(), *access, answer.clone()));
        Inputs { accesses: accesses.collect(), ..notes.rest.clone() }
    }

    fn note<T>(
        &self,
        path: &Path,
        access: Access,
        answer: io::Result<T>,
        of: impl FnOnce(&T) -> String,
    ) -> io::Result<T> {
        let fingerprint = fingerprint(&answer, of);
        let mut notes = self.notes();
        let known = notes.accesses.entry((path.to_owned(), access)).or_insert_with(|| fingerprint.clone());
        if *known != fingerprint {
            // No answer equals this, so a file that changed during the render never counts as unchanged.
            *known = "changed while it was read".to_owned();
        }
        answer
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        lock(&self.state)
    }
}
