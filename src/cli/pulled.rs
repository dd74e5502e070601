//! Finds the charts that envs pull, for `konfig lock` and `konfig helm fetch`. Only a render can tell which those are.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::terminal;
use crate::base::failure::{Failure, Result};
use crate::config::lock::{self, Context, Lock};
use crate::manifest::Warning;
use crate::pipeline::Project;
use crate::source::Recorder;
use crate::tools::charts::{Archives, Purpose, Request};
use crate::world::{Observer, RenderContext};

/// Renders with placeholders for secrets, so that it needs no keys.
pub struct Finder {
    pub project: Project,
    archives: Arc<Archives>,
}

pub struct Pulled {
    pub requests: Vec<Request>,
    /// Why the render failed. The env may then have more charts.
    pub failure: Option<Failure>,
}

impl Finder {
    pub fn new(mut project: Project, purpose: Purpose) -> Self {
        project.surroundings.placeholder_secrets = true;
        project.surroundings.observer = Arc::new(WithoutChecks(project.surroundings.observer));
        Finder { archives: project.share_archives(purpose), project }
    }

    pub fn read_lock(&self) -> Result<Lock> {
        let files = Recorder::new(self.project.surroundings.source.clone());
        Lock::read(&files, &self.project.config.folder.join(lock::FILE_NAME))
    }

    pub fn pulled_by(&self, context: &Context) -> Pulled {
        let Context { env, cluster, k8s_version, flags } = context.clone();
        let given = RenderContext { env, cluster, k8s_version, flags: flags.into_iter().collect() };
        let failure = terminal::about_env(&context.env, || self.project.render(&given)).err();
        Pulled { requests: self.archives.take_requests(), failure }
    }
}

/// Those of `listed` whose env exists, and each other env with no options.
pub fn contexts(envs: &[String], listed: &BTreeSet<Context>) -> BTreeSet<Context> {
    let is_listed = |env: &&String| listed.iter().any(|context| context.env == **env);
    let plain = envs.iter().filter(|env| !is_listed(env)).map(|env| Context::plain(env));
    listed.iter().filter(|context| envs.contains(&context.env)).cloned().chain(plain).collect()
}

/// Leaves the findings about the objects to `konfig validate`.
struct WithoutChecks(Arc<dyn Observer>);

impl Observer for WithoutChecks {
    fn log(&self, line: &str) {
        self.0.log(line);
    }

    fn warning(&self, warning: &Warning) {
        if warning.check.is_none() {
            self.0.warning(warning);
        }
    }

    fn downloading(&self, chart: &str) -> Box<dyn Send> {
        self.0.downloading(chart)
    }
}
