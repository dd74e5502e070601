//! The build cache: a record of a build's inputs and output, by which the next build can tell that it has nothing to do.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, sync::Arc};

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
const LEFT_OUT: [&str; 4] = ["node_modules", "dist", ".konfig", ".git"];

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
}

pub struct Cache<'a> {
    project: &'a Project,
    context: &'a RenderContext,
    out: PathBuf,
    keeps_clusters: bool,
    path: PathBuf,
    /// The inputs that are known without a render. They are read before it, so an edit meanwhile is a miss next time.
    declared: Digest,
}

/// Where builds of one env and context keep Helm's output.
pub fn helm_output_cache(project: &Project, context: &RenderContext) -> ToolCacheSettings {
    ToolCacheSettings {
        folder: entry_path(project, context).with_extension("helm"),
        salt: Vec::new(),
        ciphertext: false,
    }
}

fn entry_path(project: &Project, context: &RenderContext) -> PathBuf {
    let env: String = context.env.replace('/', "-").chars().take(48).collect();
    project.config.folder.join(format!(".konfig/cache/{env}-{}.json", &context_digest(context).hex()[..16]))
}

fn context_digest(context: &RenderContext) -> Digest {
    let mut flags = context.flags.clone();
    flags.sort();
    let mut digest = Digest::new();
    digest.add(format!("{:?}", (&context.env, &context.cluster, &context.k8s_version, flags)));
    digest
}

impl<'a> Cache<'a> {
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
        Ok(Cache {
            project,
            context,
            keeps_clusters: project.is_env_folder(context, &out),
            out,
            path: entry_path(project, context),
            declared,
        })
    }

    /// The number of files, if the output is what a build would write now.
    pub fn hit(&self) -> Option<usize> {
        let entry: Entry = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        let surroundings = &self.project.surroundings;
        let is_current = entry.out_dir_abs == self.out
            && entry.input_hash == self.input_hash(&entry.inputs)
            && entry.inputs.hold_in(&*surroundings.source)
            && entry.inputs.programs_hold(&surroundings.variables)
            && self.hash_on_disk(&entry.folders).is_ok_and(|hash| hash == entry.output_hash);
        is_current.then_some(entry.file_count)
    }

    pub fn store(&self, rendered: &Rendered) -> Result<()> {
        if rendered.inputs.ran_source_program {
            _ = fs::remove_file(&self.path);
            return Ok(());
        }
        let files = rendered.files.iter();
        let entry = Entry {
            input_hash: self.input_hash(&rendered.inputs),
            output_hash: tree_hash(files.clone().map(|file| (file.path.as_str(), sha256_hex(file.text.as_bytes())))),
            out_dir_abs: self.out.clone(),
            file_count: rendered.files.len(),
            timestamp: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            folders: files.filter_map(|file| Some(file.path.split_once('/')?.0.to_owned())).collect(),
            inputs: rendered.inputs.clone(),
        };
        self.save(&entry).map_err(|error| Failure::new("BuildCacheError", format!("{}: {error}", self.path.display())))
    }

    fn save(&self, entry: &Entry) -> io::Result<()> {
        atomic_file::write(&self.path, &serde_json::to_vec(entry)?)
    }

    /// The values of variables go only into this hash, as they may be secret.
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
            let (name, kind) =
                entry.and_then(|it| Ok((it.file_name().to_string_lossy().into_owned(), it.file_type()?)))?;
            entries.extend((!is_cluster(&name)).then_some((name, kind)));
        }
        let mut files = parallel::map(&entries, |(name, kind)| hash_files(&self.out, name, *kind))?.concat();
        files.sort_unstable();
        Ok(tree_hash(files.iter().map(|(path, hash)| (path.as_str(), hash))))
    }
}

/// The path and hash of each file at or below `path`. What a build never writes, such as a link, is an error.
fn hash_files(out: &Path, path: &str, kind: fs::FileType) -> io::Result<Vec<(String, String)>> {
    if kind.is_file() {
        return Ok(vec![(path.to_owned(), sha256_hex(&fs::read(out.join(path))?))]);
    }
    let mut files = Vec::new();
    for entry in kind.is_dir().then(|| fs::read_dir(out.join(path))).transpose()?.into_iter().flatten() {
        let entry = entry?;
        files.extend(hash_files(out, &format!("{path}/{}", entry.file_name().display()), entry.file_type()?)?);
    }
    if files.is_empty() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(files) }
}

fn tree_hash<'a>(files: impl Iterator<Item = (&'a str, impl AsRef<[u8]>)>) -> String {
    let mut digest = Digest::new();
    files.for_each(|(path, hash)| _ = digest.add(path).add(hash));
    digest.hex()
}

/// Every file under the root, and what `cacheInclude` matches.
fn declared_files(project: &Project, out: &Path) -> Vec<PathBuf> {
    let config = &project.config;
    let (root, manifests, disk) = (config.root(), config.manifests(), Recorder::new(Arc::new(Disk)));
    // Where envs are written straight into the root, only this env's own folder can be told from sources.
    let output = if root.starts_with(&manifests) { out } else { &manifests };
    let enters = |folder: &Path| !LEFT_OUT.contains(&glob::file_name(folder)) && !folder.starts_with(output);
    let included = config.cache_include.iter().flat_map(|pattern| glob::expand(&disk, &config.folder, pattern));
    let mut files = BTreeSet::new();
    for path in included.filter(|path| !path.starts_with(output)).chain([root.clone()]) {
        files.extend(disk.is_file(&path).then(|| path.clone()));
        glob::walk(&disk, &path, usize::MAX, &enters, &mut |path, entry| {
            files.extend((entry != source::Entry::Directory).then(|| path.to_owned()));
        });
    }
    // Reading a pipe or a device could take for ever.
    files.into_iter().filter(|path| path.is_file()).collect()
}
