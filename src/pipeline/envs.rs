//! Which envs a project has, and where their output goes.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Project;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text;
use crate::eval;
use crate::source::{Recorder, append};
use crate::validate::Layout;
use crate::world::RenderContext;

/// Files of `env/` that end like this hold types or tests.
const OTHER_ENDINGS: [&str; 3] = [".d", ".test", ".spec"];

pub struct Envs {
    /// Sorted, and never empty.
    pub names: Vec<String>,
    /// The files that are named like an env but have no default export. They are taken for helpers of the others.
    pub helpers: Vec<PathBuf>,
}

impl Project {
    /// Every env: those that konfig.json lists, and each other file `env/<name>.ts` that has a default export. No code
    /// is run. A file that cannot be read or parsed counts as an env, so that its render says what is wrong.
    pub fn envs(&self) -> Result<Envs> {
        let files = Recorder::new(self.surroundings.source.clone());
        let named = self.env_names()?;
        let source_of = |name: &String| text::decode(files.read(&self.config.entry(name)).ok()?).ok();
        let is_listed = |name: &String| self.config.listed_envs().any(|listed| listed == name);
        let sources: Vec<_> = named.iter().map(|name| if is_listed(name) { None } else { source_of(name) }).collect();
        let mut envs = Envs { names: Vec::new(), helpers: Vec::new() };
        for (name, is_helper) in named.into_iter().zip(eval::lack_default_exports(&sources)?) {
            if is_helper { envs.helpers.push(self.config.entry(&name)) } else { envs.names.push(name) }
        }
        if envs.names.is_empty() {
            let folder = self.env_folder();
            let message = format!("konfig.json lists no env, and no file in {} has a default export", folder.display());
            return Err(Failure::of(Kind::EnvEntryNotFound, message));
        }
        Ok(envs)
    }

    /// Where `konfig build` writes for `context`, and for the contexts that an Application might confuse it with.
    pub fn layout(&self, context: &RenderContext) -> Result<Layout> {
        // The output may lie outside the folder of konfig.json. Then only the part of its path that differs is known
        // to be in the repository.
        let relative = |folder: PathBuf| {
            let mut starts = self.config.folder.ancestors();
            starts.find_map(|start| folder.strip_prefix(start).ok()).map(Path::to_owned).unwrap_or_default()
        };
        let folder = relative(self.out_dir(context)?);
        let mut envs = self.env_names().unwrap_or_default();
        envs.insert(context.env.clone());
        let contexts = envs.iter().flat_map(|env| {
            [None, context.cluster.clone()].map(|cluster| RenderContext {
                env: env.clone(),
                cluster,
                ..Default::default()
            })
        });
        let all = contexts.filter_map(|other| self.out_dir(&other).ok()).map(relative);
        Ok(Layout { others: all.filter(|other| *other != folder).collect(), folder })
    }

    /// The names that may be envs, going by konfig.json and by file names alone.
    fn env_names(&self) -> Result<BTreeSet<String>> {
        let (files, folder) = (Recorder::new(self.surroundings.source.clone()), self.env_folder());
        let in_folder = match files.list(&folder) {
            Ok(names) => names,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
            Err(error) => {
                return Err(Failure::of(Kind::EnvEntryNotFound, format!("cannot list {}: {error}", folder.display())));
            }
        };
        // The entry of a listed env is not a second env under its file's name.
        let entries: BTreeSet<_> = self.config.listed_envs().map(|name| self.config.entry(name)).collect();
        let is_env = |name: &&str| {
            let path = append(&folder, &format!("{name}.ts"));
            !name.is_empty()
                && !name.starts_with(['_', '.'])
                && !OTHER_ENDINGS.iter().any(|ending| name.ends_with(ending))
                && !entries.contains(&path)
                && files.list(&path).is_err()
        };
        let unlisted = in_folder.iter().filter_map(|name| name.strip_suffix(".ts")).filter(is_env);
        Ok(self.config.listed_envs().chain(unlisted).map(str::to_owned).collect())
    }

    pub(super) fn env_folder(&self) -> PathBuf {
        self.config.root().join("env")
    }
}
