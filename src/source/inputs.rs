//! The record of what a render read, so that a later run can tell whether anything changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::withheld::LFS_POINTER_LIMIT;
use super::{Entry, Source, Withheld};
use crate::base::digest::{Digest, sha256_hex};
use crate::base::failure::Result;
use crate::base::lock;

/// The first character of the fingerprint of an access that failed.
const ERROR_PREFIX: char = '!';

/// The ways in which a render can look at a path. Each variant's position goes into [`Inputs::digest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Access {
    Read,
    /// Asks whether the path is a file, a folder or absent.
    Probe,
    /// Asks what `Probe` does, and also for a file's size.
    Stat,
    List,
    RealPath,
}

/// What a render read from its source and its surroundings, and the programs that it ran.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    /// Each access to the source, with a fingerprint of its result, sorted by path.
    accesses: Vec<(PathBuf, Access, String)>,
    /// The names of the environment variables that were looked up. Values are never recorded.
    pub variables: BTreeSet<String>,
    /// The project listed all environment variables, so its output may depend on which ones are set.
    pub listed_variables: bool,
    /// The project's output may depend on the folder in which konfig was started.
    pub used_working_folder: bool,
    /// The project's output may depend on the order in which the flags were given.
    pub used_flag_order: bool,
    /// The [`program_fingerprint`] of each program that was run, by name. Another build of helm, for example, may
    /// render different bytes.
    pub programs: BTreeMap<String, String>,
    /// The render ran a program whose output can change while all other inputs stay the same, such as one that fetches
    /// a secret.
    pub ran_source_program: bool,
    /// The SHA-256 of each chart that was left to its repository to choose, by the chart's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unpinned_charts: BTreeMap<String, String>,
    /// One of those was asked for by a range, for which its repository may have a newer version at any time.
    #[serde(default)]
    pub follows_a_range: bool,
}

impl Inputs {
    /// Whether every recorded access still gives the same result in `source`. With an unpinned chart, only a render can
    /// tell whether anything changed, so the answer is no.
    pub fn hold_in(&self, source: &dyn Source) -> bool {
        if !self.unpinned_charts.is_empty() {
            return false;
        }
        self.accesses.iter().all(|(path, access, recorded)| {
            let current = match access {
                Access::Read => fingerprint(&source.read(path), |bytes| sha256_hex(bytes)),
                Access::Probe => fingerprint(&source.stat(path), entry_kind),
                Access::Stat => fingerprint(&stat_content(source, path), entry_with_size),
                Access::List => fingerprint(&source.list(path), |names| listing(names)),
                Access::RealPath => fingerprint(&source.real_path(path), |real| real.display().to_string()),
            };
            current == *recorded
        })
    }

    /// The files that were read and the folders that were listed, without those that turned out not to exist.
    pub fn paths_read(&self) -> Vec<PathBuf> {
        let read = self.accesses.iter().filter(|(_, access, _)| matches!(access, Access::Read | Access::List));
        read.filter(|(.., answer)| !answer.starts_with(ERROR_PREFIX)).map(|(path, ..)| path.clone()).collect()
    }

    /// The files that were looked for and found, whether or not they were then read.
    pub fn files_found(&self) -> impl Iterator<Item = &Path> {
        let probes = self.accesses.iter().filter(|(_, access, _)| matches!(access, Access::Probe | Access::Stat));
        probes.filter(|(.., answer)| answer.starts_with("file")).map(|(path, ..)| path.as_path())
    }

    /// Whether each program that was run is still the same build.
    pub fn programs_hold(&self, variables: &BTreeMap<String, String>) -> bool {
        self.programs.iter().all(|(name, known)| *known == program_fingerprint(name, variables))
    }

    /// A digest of the accesses and their results, and of the unpinned charts. The other fields are not part of it.
    pub fn digest(&self) -> String {
        let mut digest = Digest::new();
        for (path, access, answer) in &self.accesses {
            digest.add(path.as_os_str().as_encoded_bytes()).add([*access as u8]).add(answer);
        }
        for (chart, sha256) in &self.unpinned_charts {
            digest.add(chart).add(sha256);
        }
        digest.hex()
    }
}

/// Tells one build of a program from another without running it. The program is looked up on the `PATH` in `variables`,
/// and the fingerprint is empty if it is not found.
pub fn program_fingerprint(name: &str, variables: &BTreeMap<String, String>) -> String {
    let folders = variables.get("PATH").into_iter().flat_map(std::env::split_paths);
    folders
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .map(|path| file_fingerprint(&path))
        .unwrap_or_default()
}

/// The path, size and modification time of a file on disk.
pub fn file_fingerprint(path: &Path) -> String {
    let metadata = std::fs::metadata(path).ok();
    format!("{} {:?}", path.display(), metadata.map(|file| (file.len(), file.modified().ok())))
}

/// Like [`Source::stat`], but an LFS pointer has the size of the file that it stands for.
fn stat_content(source: &dyn Source, path: &Path) -> io::Result<Entry> {
    let entry = source.stat(path)?;
    // Pipes and devices have the size 0, and must not be read.
    if let Entry::File { size: 1..LFS_POINTER_LIMIT } = entry
        && let Some(&Withheld::LfsObject { size }) = Withheld::of(&source.read(path))
    {
        return Ok(Entry::File { size });
    }
    Ok(entry)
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

/// Wraps a source and records each access to it.
pub struct Recorder {
    source: Arc<dyn Source>,
    state: Mutex<Recorded>,
}

impl Clone for Recorder {
    fn clone(&self) -> Self {
        Recorder { source: self.source.clone(), state: Mutex::new(self.recorded().clone()) }
    }
}

#[derive(Clone, Default)]
struct Recorded {
    accesses: BTreeMap<(PathBuf, Access), String>,
    /// The inputs that are not files. Its own `accesses` stays empty.
    other_inputs: Inputs,
    /// The paths that the source could not answer for.
    withheld: BTreeMap<PathBuf, Withheld>,
}

impl Recorder {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Recorder { source, state: Mutex::default() }
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.record(path, Access::Read, self.source.read(path), |bytes| sha256_hex(bytes))
    }

    /// Like [`Self::stat`], for callers that ignore the size. The size is not recorded, so a change to it alone does
    /// not count as a changed input.
    pub fn probe(&self, path: &Path) -> io::Result<Entry> {
        self.record(path, Access::Probe, self.source.stat(path), entry_kind)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.probe(path), Ok(Entry::File { .. }))
    }

    pub fn stat(&self, path: &Path) -> io::Result<Entry> {
        self.record(path, Access::Stat, stat_content(&*self.source, path), entry_with_size)
    }

    pub fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.record(path, Access::List, self.source.list(path), |names| listing(names))
    }

    pub fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.record(path, Access::RealPath, self.source.real_path(path), |real| real.display().to_string())
    }

    /// Probes a path for a caller that can do without it, so this does not count for [`Self::unless_withheld`].
    pub fn is_withheld(&self, path: &Path) -> bool {
        let answer = self.source.stat(path);
        self.record_fingerprint(path, Access::Probe, fingerprint(&answer, entry_kind));
        Withheld::of(&answer).is_some()
    }

    /// Passes on the `result` of work that read through this recorder, unless it asked for [`Withheld`] content. Code
    /// that caught the error, or took it for a missing file, would otherwise succeed with fewer objects.
    pub fn unless_withheld<T>(&self, result: Result<T>) -> Result<T> {
        let recorded = self.recorded();
        let Some((path, withheld)) = recorded.withheld.first_key_value() else { return result };
        let failure = withheld.failure(path);
        // If the work failed, its own error knows the line that asked.
        let place = result.err().and_then(|own| own.chain().find_map(|link| link.place.clone()));
        Err(failure.at(place))
    }

    /// Records an input that is not a file.
    pub fn update(&self, change: impl FnOnce(&mut Inputs)) {
        change(&mut self.recorded().other_inputs);
    }

    pub fn inputs(&self) -> Inputs {
        let recorded = self.recorded();
        let accesses = recorded.accesses.iter().map(|((path, access), answer)| (path.clone(), *access, answer.clone()));
        Inputs { accesses: accesses.collect(), ..recorded.other_inputs.clone() }
    }

    fn record<T>(
        &self,
        path: &Path,
        access: Access,
        answer: io::Result<T>,
        of: impl FnOnce(&T) -> String,
    ) -> io::Result<T> {
        self.record_fingerprint(path, access, fingerprint(&answer, of));
        if let Some(withheld) = Withheld::of(&answer) {
            self.recorded().withheld.insert(path.to_owned(), withheld.clone());
        }
        answer
    }

    fn record_fingerprint(&self, path: &Path, access: Access, fingerprint: String) {
        let mut recorded = self.recorded();
        let known = recorded.accesses.entry((path.to_owned(), access)).or_insert_with(|| fingerprint.clone());
        if *known != fingerprint {
            // No real fingerprint equals this text, so a file that changed during the render never counts as unchanged.
            *known = "changed while it was read".to_owned();
        }
    }

    fn recorded(&self) -> MutexGuard<'_, Recorded> {
        lock(&self.state)
    }
}
