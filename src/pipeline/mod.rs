//! The one entry that the command line and the controller both call: [`Project::open`], then [`Project::render`].

mod collect;
mod inputs;
mod mask;
mod naming;
mod rendered;
mod request;
mod world;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::collect::take_items;
pub use self::inputs::{Access, Inputs, Recorder, file_fingerprint, program_fingerprint};
pub use self::mask::Mask;
pub use self::naming::file_name_for;
pub use self::rendered::{App, File, Identity, Module, Rendered};
pub use self::request::{Confinement, Memo, Observer, RenderContext, Surroundings, Trust};
pub use self::world::{World, lock};
use crate::config::Config;
use crate::failure::{Failure, Result};
use crate::{eval, text};

/// Goes up whenever the same inputs could give other bytes, so that what was published is rendered anew.
pub const OUTPUT_VERSION: &str = "1";

const LIMIT_EXCEEDED: &str = "RenderLimitExceeded";

pub struct Project {
    pub config: Config,
    pub surroundings: Surroundings,
    /// What finding konfig.json read, which is an input of every render.
    files: Recorder,
}

impl Project {
    pub fn open(surroundings: Surroundings) -> Result<Self> {
        let files = Recorder::new(surroundings.source.clone());
        let config = Config::find(&files, &surroundings.start)?;
        Ok(Project { config, surroundings, files })
    }

    /// For commands that also work without a konfig.json.
    pub fn open_or_default(surroundings: Surroundings) -> Result<Self> {
        match Self::open(surroundings.clone()) {
            Err(failure) if failure.tag == "ConfigNotFound" => {
                let files = Recorder::new(surroundings.source.clone());
                Ok(Project { config: Config::absent(&surroundings.start), surroundings, files })
            }
            opened => opened,
        }
    }

    /// Leaves the bytes of konfig.json out of a render's inputs, for a caller that compares [`Config::json`] itself.
    pub fn forget_config_reads(&mut self) {
        self.files = Recorder::new(self.surroundings.source.clone());
    }

    /// A fresh view for one evaluation.
    pub fn world(&self) -> Arc<World> {
        World::new(self.surroundings.clone(), &self.config, self.files.clone())
    }

    /// Where `konfig build` writes. Refuses names that lead elsewhere.
    pub fn out_dir(&self, context: &RenderContext) -> Result<PathBuf> {
        let env = naming::folder_for("env", &context.env)?;
        if env.is_empty() {
            return Err(naming::unsafe_name("env", &context.env, "it leads to the folder of all envs"));
        }
        let cluster = naming::folder_for("cluster", context.cluster.as_deref().unwrap_or_default())?;
        Ok(crate::source::append(&self.config.manifests().join(env), &cluster))
    }

    /// Whether `out` is the env's own folder, which may hold those of clusters, and not a cluster's.
    pub fn is_env_folder(&self, context: &RenderContext, out: &Path) -> bool {
        self.out_dir(&RenderContext { cluster: None, ..context.clone() }).is_ok_and(|folder| folder == out)
    }

    pub fn render(&self, context: &RenderContext) -> Result<Rendered> {
        let _span = tracing::info_span!("evaluate", otel.name = format!("konfig.render.{}", context.env)).entered();
        let out_dir = self.out_dir(context)?;
        let world = self.world();
        let entry = self.entry(&world, &context.env)?;
        let mut collector = collect::Collector::new(&world);
        let evaluated = eval::render(&world, &entry, context, |output| collector.receive(output));
        let collected = evaluated.and_then(|()| collector.finish());
        let collect::Collected { files, apps, applications_folder } =
            collected.map_err(|failure| world.masked(self.naming_limits(failure)))?;
        world.memo.forget_unused();
        let world::Notes { warnings, modules, encrypted } = world.take_notes();
        let inputs = world.files.inputs();
        Ok(Rendered { files, apps, applications_folder, modules, warnings, encrypted, inputs, out_dir })
    }

    fn entry(&self, world: &World, env: &str) -> Result<PathBuf> {
        let entry = self.config.entry(env);
        if world.files.is_file(&entry) {
            return Ok(entry);
        }
        let files = world.files.list(&self.config.root().join("env")).unwrap_or_default();
        let known = self.config.listed_envs().chain(files.iter().filter_map(|name| name.strip_suffix(".ts")));
        let hint =
            text::nearest(env, known.filter(|name| *name != env)).map(|name| format!("; did you mean '{name}'?"));
        let message = format!("env '{env}' has no entry file {}{}", entry.display(), hint.unwrap_or_default());
        Err(Failure::new("EnvEntryNotFound", message))
    }

    /// For confined code, a limit that was hit is the reason, whatever error it surfaced as.
    fn naming_limits(&self, failure: Failure) -> Failure {
        let is_limit = |link: &Failure| {
            link.tag == LIMIT_EXCEEDED
                || ["out of memory", "Maximum call stack size exceeded", "string too long"].contains(&&*link.message)
        };
        if self.surroundings.trust.confinement().is_none()
            || failure.tag == LIMIT_EXCEEDED
            || !failure.chain().any(is_limit)
        {
            return failure;
        }
        Failure::new(LIMIT_EXCEEDED, "the render passed a limit on memory or nesting").caused_by(failure)
    }
}
