//! Diffs, validation and graphs for the HTTP API, of the commits that status names or of any ref.
//!
//! Every replica works them out on request, so none is kept per env and followers need nothing from the leader. They
//! run in lanes of their own at a low priority, and write nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::access::{self, Variables};
use super::context::Context;
use super::outcome::{self, Problem};
use super::recent::Recent;
use super::{Settings, render};
use crate::api::{KonfigEnv, Mode, PUBLISHED, RENDERED, VALIDATED};
use crate::diff;
use crate::failure::Failure;
use crate::git::{Revision, Snapshot};
use crate::publish::RenderedCommit;
use crate::sandbox::{self, CompareJob, Lane, Rendition, Texts, Verdict};
use crate::telemetry::Stage;

/// A page asks for the diff, validation and graph of one ref at once, and they share a render.
const REQUESTS_PER_PREVIEW: usize = 4;
const OTHER_REQUESTS: usize = 64;
const HISTORY_LENGTH: usize = 20;
/// A person who asks has often just pushed.
const FRESH: Duration = Duration::ZERO;

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("too many reports are being worked on; try again shortly")]
    Busy,
    #[error("nothing has been rendered for this env yet")]
    NotYet,
    #[error("{0}")]
    RefNotFound(String),
    /// Git or the API server failed us.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Failed(Failure),
}

impl From<Problem> for ReportError {
    fn from(Problem { reason, message, .. }: Problem) -> Self {
        match reason.as_str() {
            "RefNotFound" => ReportError::RefNotFound(message),
            "PathConflict" | "InvalidVariable" | "UrlNotAllowed" => ReportError::Failed(Failure::new(reason, message)),
            _ => ReportError::Unavailable(format!("{reason}: {message}")),
        }
    }
}

impl From<Failure> for ReportError {
    fn from(failure: Failure) -> Self {
        match outcome::nature_of(&failure).is_transient() {
            true => ReportError::Unavailable(failure.to_string()),
            false => ReportError::Failed(failure),
        }
    }
}

type Result<T, E = ReportError> = std::result::Result<T, E>;
type Render = Arc<(Rendition, Verdict)>;

pub struct Reports {
    previews: Class,
    /// Reports of what status names, which a flood of previews must not lock out.
    others: Class,
    comparisons: Lane,
    renders: Recent<Result<Render, Failure>>,
}

struct Class {
    requests: Semaphore,
    renders: Semaphore,
    lane: Lane,
}

impl Reports {
    pub fn new(settings: &Settings) -> Self {
        let lane = |slots| Lane::new(slots, settings.limits).in_background();
        let class = |requests, renders, slots| Class {
            requests: Semaphore::new(requests),
            renders: Semaphore::new(renders),
            lane: lane(slots),
        };
        let previews = settings.max_previews;
        Reports {
            previews: class(previews * REQUESTS_PER_PREVIEW, previews, previews),
            others: class(OTHER_REQUESTS, OTHER_REQUESTS, settings.concurrency),
            comparisons: lane(settings.concurrency),
            renders: Recent::new(),
        }
    }

    pub fn forget_old(&self) {
        self.renders.trim();
    }
}

/// One HTTP request about one env.
pub struct Request<'a> {
    env: &'a KonfigEnv,
    ctx: &'a Context,
    /// The ref to preview.
    reference: Option<&'a str>,
    class: &'a Class,
    _admission: SemaphorePermit<'a>,
}

impl<'a> Request<'a> {
    pub fn admit(env: &'a KonfigEnv, ctx: &'a Context, reference: Option<&'a str>) -> Result<Self> {
        let class = if reference.is_some() { &ctx.reports.previews } else { &ctx.reports.others };
        let admission = class.requests.try_acquire().map_err(|_| ReportError::Busy)?;
        Ok(Request { env, ctx, reference, class, _admission: admission })
    }

    pub async fn diff(&self, format: diff::Format) -> Result<String> {
        let (current, next, options) = if self.is_about_pending_change() {
            let (rendition, _) = &*self.render().await?;
            (self.files_at_tip(rendition).await?, rendition.files.clone(), rendition.lenient.clone())
        } else {
            let (before, after) = self.last_published().await?;
            (before, after, diff::Options::default())
        };
        let mask = render::mask(&self.variables().await?);
        let job = CompareJob { current, next, options, format: Some(format), mask };
        Ok(sandbox::compare(&self.ctx.reports.comparisons, job).await?.text.unwrap_or_default())
    }

    pub async fn render(&self) -> Result<Render> {
        let source = Stage::Fetch.run(self.fetch(&self.revision()?)).await?;
        let variables = self.variables().await?;
        let mut key = self.env.request_digest();
        // The verdict in status moves when the cluster's CRDs or kubeconform's schemas do.
        key.add(self.env.condition(VALIDATED).filter(|_| self.reference.is_none()).map_or("", |it| &it.message));
        variables.add_to(key.add(source.commit.to_string()).add([u8::from(self.gets_variables())]));
        Ok(self.ctx.reports.renders.get(key.bytes(), self.render_afresh(&source, &variables)).await??)
    }

    pub async fn history(&self) -> Result<Vec<RenderedCommit>> {
        let Some(path) = self.env.status.as_ref().and_then(|status| status.path.as_ref()) else {
            return Ok(Vec::new());
        };
        let history = async {
            let (owner, target) =
                (self.ctx.cluster.owner(self.env).await?, access::target(self.env, self.ctx, path).await?);
            Ok::<_, Problem>(target.history(&owner, HISTORY_LENGTH, FRESH).await?)
        };
        Ok(history.await?)
    }

    fn is_about_pending_change(&self) -> bool {
        let is_held = self.env.condition(PUBLISHED).is_some_and(|published| published.status == "False");
        let is_unpublished = self.env.status.as_ref().is_none_or(|status| status.rendered_commit.is_none());
        self.reference.is_some() || self.env.spec.mode == Mode::DiffOnly || is_held || is_unpublished
    }

    fn gets_variables(&self) -> bool {
        self.reference.is_none() || self.env.spec.previews.env_from
    }

    /// A preview that gets no values still masks them, as the target's files may hold one.
    async fn variables(&self) -> Result<Variables> {
        match Variables::of(self.env, self.ctx).await {
            Err(missing) if !self.gets_variables() && missing.reason.ends_with("NotFound") => Ok(Variables::default()),
            variables => Ok(variables?),
        }
    }

    fn revision(&self) -> Result<Revision> {
        if let Some(reference) = self.reference {
            return Ok(Revision::Any(reference.to_owned()));
        }
        // Rendering it again would tell no more, and might take the whole time limit.
        if let Some(failed) = self.env.condition(RENDERED).filter(|rendered| rendered.status == "False") {
            return Err(ReportError::Failed(Failure::new(&failed.reason, &failed.message)));
        }
        let status = self.env.status.as_ref().ok_or(ReportError::NotYet)?;
        let commit = status.attempted_commit.as_ref().or(status.source_commit.as_ref());
        Ok(Revision::Commit(commit.ok_or(ReportError::NotYet)?.clone()))
    }

    async fn fetch(&self, revision: &Revision) -> Result<Snapshot, Problem> {
        Ok(access::source(self.env, self.ctx).await?.fetch_aside(revision, FRESH).await?)
    }

    /// The inner result is kept, with its size.
    async fn render_afresh(
        &self,
        source: &Snapshot,
        variables: &Variables,
    ) -> Result<(Result<Render, Failure>, usize)> {
        let _admission = self.class.renders.try_acquire().map_err(|_| ReportError::Busy)?;
        let mut job = render::job(self.env, self.ctx, source, variables, Instant::now()).await?;
        if !self.gets_variables() {
            job.variables.clear();
            job.confinement.placeholder_secrets = true;
            // Or the code could learn from what is masked whether it has guessed a value.
            job.mask = render::mask(&Variables::default());
        }
        job.is_trial = true;
        match render::run(&self.class.lane, job, source).await {
            Ok(render) => {
                let size = render.0.files.iter().map(|(path, text)| path.len() + text.len()).sum();
                Ok((Ok(Arc::new(render)), size))
            }
            Err(failure) if outcome::nature_of(&failure).is_transient() => Err(failure.into()),
            Err(failure) => {
                let size = failure.summary().len();
                Ok((Err(failure), size))
            }
        }
    }

    async fn files_at_tip(&self, rendition: &Rendition) -> Result<Texts, Problem> {
        let target = access::target(self.env, self.ctx, &rendition.path).await?;
        Ok(target.current(&render::output(rendition)?, FRESH).await?)
    }

    async fn last_published(&self) -> Result<(Texts, Texts)> {
        let status = self.env.status.as_ref();
        let published = status.and_then(|it| Some((it.rendered_commit.as_ref()?.parse().ok()?, it.path.as_ref()?)));
        let (commit, path) = published.ok_or(ReportError::NotYet)?;
        let target = access::target(self.env, self.ctx, path).await?;
        Ok(target.change(commit).await.map_err(Problem::from)?)
    }
}
