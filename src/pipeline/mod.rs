//! The one entry that the command line and the controller both call: [`Project::open`], then [`Project::render`],
//! and then [`validate()`].

mod collect;
mod draws;
mod envs;
mod validate;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::draws::Earlier;
pub use self::validate::validate;
use crate::api::reason;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text;
use crate::config::Config;
use crate::eval;
use crate::manifest::{Rendered, naming};
use crate::source::Recorder;
use crate::tools::Tools;
use crate::tools::charts::{Archives, Purpose};
use crate::tools::draws::{KeptValues, forget_tied};
use crate::world::{Notes, Observer, RenderContext, Surroundings, World};

pub struct Project {
    pub config: Config,
    pub surroundings: Surroundings,
    /// The folder on the branch, if a KonfigEnv's `target.path` says where the render goes.
    pub target_path: Option<String>,
    /// Has recorded the search for konfig.json and its reading, which are inputs of every render.
    files: Recorder,
    /// With `None`, each render has its own.
    archives: Option<Arc<Archives>>,
}

impl Project {
    pub fn open(surroundings: Surroundings) -> Result<Self> {
        let files = Recorder::new(surroundings.source.clone());
        let config = files.unless_withheld(Config::find(&files, &surroundings.start))?;
        Ok(Project { config, surroundings, target_path: None, files, archives: None })
    }

    /// For commands that also work without a konfig.json.
    pub fn open_or_default(surroundings: Surroundings) -> Result<Self> {
        match Self::open(surroundings.clone()) {
            Err(failure) if failure.kind() == Kind::ConfigNotFound => {
                let files = Recorder::new(surroundings.source.clone());
                Ok(Project {
                    config: Config::absent(&surroundings.start),
                    surroundings,
                    target_path: None,
                    files,
                    archives: None,
                })
            }
            opened => opened,
        }
    }

    /// Leaves the bytes of konfig.json out of a render's inputs, for a caller that compares [`Config::json`] itself.
    pub fn forget_config_reads(&mut self) {
        self.files = Recorder::new(self.surroundings.source.clone());
    }

    /// From now on, all renders get their charts through the result, and so download each once.
    pub fn share_archives(&mut self, purpose: Purpose) -> Arc<Archives> {
        self.archives.insert(Arc::new(Archives::new(&self.surroundings, &self.config, purpose))).clone()
    }

    /// A fresh world, with its tools, for one evaluation.
    pub fn tools(&self) -> Arc<Tools> {
        self.tools_with(KeptValues::new(), self.surroundings.observer.clone())
    }

    fn tools_with(&self, kept: KeptValues, observer: Arc<dyn Observer>) -> Arc<Tools> {
        let surroundings = Surroundings { observer, ..self.surroundings.clone() };
        let own = || Arc::new(Archives::new(&surroundings, &self.config, Purpose::Render));
        let archives = self.archives.clone().unwrap_or_else(own);
        Tools::new(World::new(surroundings, &self.config, self.files.clone()), &self.config, kept, archives)
    }

    /// Where `konfig build` writes. Fails for an env or cluster name that would lead to another folder.
    pub fn out_dir(&self, context: &RenderContext) -> Result<PathBuf> {
        let env = naming::folder_for("env", &context.env)?;
        if env.is_empty() {
            return Err(naming::unsafe_name("env", &context.env, "it leads to the folder of all envs"));
        }
        let cluster = naming::folder_for("cluster", context.cluster.as_deref().unwrap_or_default())?;
        Ok(crate::source::append(&self.config.manifests().join(env), &cluster))
    }

    /// Whether `out` is the folder of the env itself and not of one of its clusters. Only that may hold cluster folders.
    pub fn is_env_folder(&self, context: &RenderContext, out: &Path) -> bool {
        self.out_dir(&RenderContext { cluster: None, ..context.clone() }).is_ok_and(|folder| folder == out)
    }

    pub fn render(&self, context: &RenderContext) -> Result<Rendered> {
        self.evaluate(context, KeptValues::new(), self.surroundings.observer.clone())
    }

    fn evaluate(&self, context: &RenderContext, kept: KeptValues, observer: Arc<dyn Observer>) -> Result<Rendered> {
        let _span = tracing::info_span!("evaluate", otel.name = format!("konfig.render.{}", context.env)).entered();
        let out_dir = self.out_dir(context)?;
        let tools = self.tools_with(kept, observer);
        let world = &tools.world;
        let entry = world.files.unless_withheld(self.entry(world, &context.env))?;
        let mut collector = collect::Collector::new(world);
        let target_path = self.target_path.as_deref();
        let evaluated = eval::render(&tools, &entry, context, target_path, |output| collector.receive(output));
        let collected = world.files.unless_withheld(evaluated.and_then(|()| collector.finish()));
        let collect::Collected { files, apps, applications_folder, declared_folder } =
            collected.map_err(|failure| world.masked(self.lead_with_limit(failure)))?;
        tools.cache.forget_unused();
        let Notes { warnings, modules, mut encrypted } = world.take_notes();
        let inputs = world.files.inputs();
        let mut draws = tools.draws.take();
        draws::locate(&mut draws, &files);
        draws::tie(&mut draws);
        forget_tied(&tools.cache, &draws);
        encrypted.extend(draws.iter().filter_map(|draw| draw.text_in_a_field().map(str::to_owned)));
        let edition = self.config.edition;
        Ok(Rendered {
            files,
            apps,
            applications_folder,
            declared_folder,
            modules,
            edition,
            warnings,
            encrypted,
            draws,
            inputs,
            out_dir,
        })
    }

    fn entry(&self, world: &World, env: &str) -> Result<PathBuf> {
        let entry = self.config.entry(env);
        if world.files.is_file(&entry) {
            return Ok(entry);
        }
        let files = world.files.list(&self.env_folder()).unwrap_or_default();
        let known = self.config.listed_envs().chain(files.iter().filter_map(|name| name.strip_suffix(".ts")));
        let nearest = text::nearest(env, known.filter(|name| *name != env));
        let failure = Failure::of(Kind::EnvEntryNotFound, format!("env '{env}' has no entry file {}", entry.display()));
        Err(failure.with_hint(nearest.map(|name| format!("did you mean '{name}'?"))))
    }

    /// A limit that confined code hit may lie deep in a chain of other errors. This says so in the first line,
    /// unless the tag there already does.
    fn lead_with_limit(&self, failure: Failure) -> Failure {
        let is_confined = self.surroundings.trust.confinement().is_some();
        if !is_confined || failure.kind() != Kind::RenderLimitExceeded || failure.tag == reason::RENDER_LIMIT_EXCEEDED {
            return failure;
        }
        Failure::of(Kind::RenderLimitExceeded, "the render passed a limit on memory or nesting").caused_by(failure)
    }
}
