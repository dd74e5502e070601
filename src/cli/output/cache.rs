//! The build cache: a record of a build's inputs and output, by which the next build can tell that it has nothing to
//! do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{holds_only_folders, parallel};
use crate::base::atomic_file;
use crate::base::digest::{Digest, sha256_hex};
use crate::base::failure::{Failure, Result};
use crate::manifest::Rendered;
use crate::pipeline::Project;
use crate::source::{self, Disk, Inputs, Recorder, Source, glob};
use crate::world::{RenderContext, ToolCacheSettings};

/// Folders under the root whose files count only if the render reads them.
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "dist", ".konfig", ".git"];

/// What is stored about the last build of one env and render context.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    input_hash: String,
    output_hash: String,
    out_dir_abs: PathBuf,
    file_count: usize,
    timestamp: String,
    /// The direct subfolders of the output that the build wrote into.
    folders: BTreeSet<String>,
    inputs: Inputs,
    /// The warnings of the render, which are still true as long as its output is.
    warnings: Vec<String>,
}

/// What the last build found, if it still holds.
pub struct Hit {
    pub files: usize,
    pub warnings: Vec<String>,
}

pub struct BuildCache<'a> {
    project: &'a Project,
    context: &'a RenderContext,
    out: PathBuf,
    /// Whether `out` may also hold the output of `--cluster` builds, which is no part of this build.
    keeps_clusters: bool,
    /// The file that holds the [`Entry`].
    path: PathBuf,
    /// A digest of the inputs that are known without a render. They are read before the render, so a file that is
    /// edited while it runs makes the next build a miss.
    declared: Digest,
}

/// The tool cache in which builds of one env and render context keep Helm's output.
pub fn tool_cache_settings(project: &Project, context: &RenderContext) -> ToolCacheSettings {
    ToolCacheSettings {
        folder: entry_path(project, context).with_extension("helm"),
        salt: Vec::new(),
        ciphertext: false,
        random_values: true,
    }
}

fn entry_path(project: &Project, context: &RenderContext) -> PathBuf {
    let env: String = context.env.replace('/', "-").chars().take(48).collect();
    let digest = context_digest(context).hex();
    project.config.folder.join(format!(".konfig/cache/{env}-{}.json", &digest[..16]))
}

fn context_digest(context: &RenderContext) -> Digest {
    let mut flags = context.flags.clone();
    flags.sort();
    let mut digest = Digest::new();
    digest.add(format!("{:?}", (&context.env, &context.cluster, &context.k8s_version, flags)));
    digest
}

impl<'a> BuildCache<'a> {
    pub fn open(project: &'a Project, context: &'a RenderContext) -> Result<Self> {
        let _span = tracing::info_span!("cache").entered();
        let out = project.out_dir(context)?;
        let mut declared = context_digest(context);
        let binary = std::env::current_exe().map(|path| source::file_fingerprint(&path)).unwrap_or_default();
        declared.add(env!("CARGO_PKG_VERSION")).add(binary).add(&project.config.json);
        let files = declared_files(project, &out);
        let hash =
            |path: &PathBuf| Ok(Disk.read(path).map_or_else(|error| error.to_string(), |bytes| sha256_hex(&bytes)));
        for (path, hash) in files.iter().zip(parallel::map(&files, hash).unwrap_or_default()) {
            declared.add(path.as_os_str().as_encoded_bytes()).add(hash);
        }
        Ok(BuildCache {
            project,
            context,
            keeps_clusters: project.is_env_folder(context, &out),
            out,
            path: entry_path(project, context),
            declared,
        })
    }

    /// `Some` if the output folder already holds what a build would write now.
    pub fn hit(&self) -> Option<Hit> {
        let entry: Entry = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        let surroundings = &self.project.surroundings;
        let is_current = entry.out_dir_abs == self.out
            && entry.input_hash == self.input_hash(&entry.inputs)
            && entry.inputs.hold_in(&*surroundings.source)
            && entry.inputs.programs_hold(&surroundings.variables)
            && self.hash_on_disk(&entry.folders).is_ok_and(|hash| hash == entry.output_hash);
        is_current.then_some(Hit { files: entry.file_count, warnings: entry.warnings })
    }

    pub fn store(&self, rendered: &Rendered) -> Result<()> {
        // A program such as a secret source may answer differently at any time, so this render cannot be reused.
        if rendered.inputs.ran_source_program {
            _ = fs::remove_file(&self.path);
            return Ok(());
        }
        let hashes = rendered.files.iter().map(|file| (file.path.as_str(), sha256_hex(file.text.as_bytes())));
        let folders = rendered.files.iter().filter_map(|file| file.path.split_once('/')).map(|(folder, _)| folder);
        let entry = Entry {
            input_hash: self.input_hash(&rendered.inputs),
            output_hash: tree_hash(hashes),
            out_dir_abs: self.out.clone(),
            file_count: rendered.files.len(),
            timestamp: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            folders: folders.map(str::to_owned).collect(),
            inputs: rendered.inputs.clone(),
            warnings: rendered.warnings.iter().map(ToString::to_string).collect(),
        };
        self.save(&entry).map_err(|error| Failure::new("BuildCacheError", format!("{}: {error}", self.path.display())))
    }

    fn save(&self, entry: &Entry) -> io::Result<()> {
        atomic_file::write(&self.path, &serde_json::to_vec(entry)?)
    }

    /// A hash of all the inputs. The values of environment variables may be secret, so they go into this hash and are
    /// not stored in the entry.
    fn input_hash(&self, inputs: &Inputs) -> String {
        let surroundings = &self.project.surroundings;
        let values: Vec<_> = inputs.variables.iter().map(|name| (name, surroundings.variables.get(name))).collect();
        let names = inputs.listed_variables.then(|| surroundings.variables.keys());
        let folder = inputs.used_working_folder.then_some(&surroundings.start);
        let flags = inputs.used_flag_order.then_some(&self.context.flags);
        self.declared.clone().add(inputs.digest()).add(format!("{:?}", (values, names, folder, flags))).hex()
    }

    fn hash_on_disk(&self, own_folders: &BTreeSet<String>) -> io::Result<String> {
        let is_cluster = |name: &String| {
            self.keeps_clusters && !own_folders.contains(name) && holds_only_folders(&self.out.join(name))
        };
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.out)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let kind = entry.file_type()?;
            if !is_cluster(&name) {
                entries.push((name, kind));
            }
        }
        let mut files = parallel::map(&entries, |(name, kind)| hash_files(&self.out, name, *kind))?.concat();
        files.sort_unstable();
        Ok(tree_hash(files.iter().map(|(path, hash)| (path.as_str(), hash))))
    }
}

/// The path and hash of each file at or below `path`. Anything that a build never writes, such as a link or an empty
/// folder, is an error and so makes the cache miss.
fn hash_files(out: &Path, path: &str, kind: fs::FileType) -> io::Result<Vec<(String, String)>> {
    if kind.is_file() {
        return Ok(vec![(path.to_owned(), sha256_hex(&fs::read(out.join(path))?))]);
    }
    if !kind.is_dir() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(out.join(path))? {
        let entry = entry?;
        files.extend(hash_files(out, &format!("{path}/{}", entry.file_name().display()), entry.file_type()?)?);
    }
    if files.is_empty() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(files) }
}

fn tree_hash<'a>(files: impl Iterator<Item = (&'a str, impl AsRef<[u8]>)>) -> String {
    let mut digest = Digest::new();
    for (path, hash) in files {
        digest.add(path).add(hash);
    }
    digest.hex()
}

/// The files that count as inputs whether or not the render reads them: those under the root and those that
/// `cacheInclude` matches, except for the output and the [`SKIPPED_FOLDERS`].
fn declared_files(project: &Project, out: &Path) -> Vec<PathBuf> {
    let config = &project.config;
    let root = config.root();
    let manifests = config.manifests();
    let disk = Recorder::new(Arc::new(Disk));
    // If envs are written into the root or above it, skipping the folder of all envs would skip the sources too. Then
    // only the folder of this env counts as output.
    let output = if root.starts_with(&manifests) { out } else { &manifests };
    let enters = |folder: &Path| !SKIPPED_FOLDERS.contains(&glob::file_name(folder)) && !folder.starts_with(output);
    let included = config.cache_include.iter().flat_map(|pattern| glob::expand(&disk, &config.folder, pattern));
    let mut files = BTreeSet::new();
    for path in included.filter(|path| !path.starts_with(output)).chain([root.clone()]) {
        if disk.is_file(&path) {
            files.insert(path.clone());
        }
        glob::walk(&disk, &path, usize::MAX, &enters, &mut |path, entry| {
            if entry != source::Entry::Directory {
                files.insert(path.to_owned());
            }
        });
    }
    // Only regular files are kept, because reading a pipe or a device could take for ever.
    files.into_iter().filter(|path| path.is_file()).collect()
}
