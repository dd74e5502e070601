//! One HTTP request about one env.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::SemaphorePermit;

use super::error::ReportError;
use super::{Quota, Reports};
use crate::api::{KonfigEnv, Mode, PUBLISHED, RENDERED, VALIDATED};
use crate::base::failure::{Failure, Kind};
use crate::controller::services::Services;
use crate::controller::services::jobs::{self, Purpose, RenderRequest};
use crate::controller::services::variables::Variables;
use crate::diff;
use crate::git::{Freshness, Revision, Snapshot};
use crate::publish::{Files, RenderedCommit};
use crate::sandbox::{self, CheckedRender, CompareJob, Keep};
use crate::telemetry::Stage;

const HISTORY_LENGTH: usize = 20;
/// Someone who asks for a report has often just pushed, so refs are listed anew.
const FRESHNESS: Freshness = Freshness::Now;

type Result<T, E = ReportError> = std::result::Result<T, E>;

pub struct Request<'a> {
    env: &'a KonfigEnv,
    /// The ref to preview. `None` stands for the commits that status names.
    reference: Option<&'a str>,
    reports: &'a Reports,
    services: &'a Services,
    quota: &'a Quota,
    _permit: SemaphorePermit<'a>,
}

impl Reports {
    /// Fails if too many requests of this sort are being answered.
    pub fn admit<'a>(&'a self, env: &'a KonfigEnv, reference: Option<&'a str>) -> Result<Request<'a>> {
        let quota = if reference.is_some() { &self.previews } else { &self.others };
        let permit = quota.requests.try_acquire().map_err(|_| ReportError::Busy)?;
        Ok(Request { env, reference, reports: self, services: &self.services, quota, _permit: permit })
    }
}

impl Request<'_> {
    pub async fn diff(&self, format: diff::Format) -> Result<String> {
        let (current, next, options) = if self.is_about_pending_change() {
            let output = &self.render_keeping_values().await?.output;
            let current = self.services.files_replaced_by(self.env, output, FRESHNESS).await?;
            (current, output.files.clone(), output.preview_options.clone())
        } else {
            self.last_published().await?
        };
        // Even for a preview that got no values, the files on the branch may hold one.
        let mask = jobs::mask(&self.variables().await?);
        let next_mask = if self.gets_secrets() { mask.clone() } else { jobs::mask(&Variables::default()) };
        let job = CompareJob { current, next, options, format: Some(format), mask, next_mask };
        Ok(sandbox::compare(&self.reports.comparison_slots, job).await?.text.unwrap_or_default())
    }

    pub async fn render(&self) -> Result<Arc<CheckedRender>> {
        let (source, variables) = self.inputs().await?;
        self.render_or_recall(&self.render_request(&source, &variables), None).await
    }

    /// The render, with the random values and the ciphertext that publishing it would keep.
    async fn render_keeping_values(&self) -> Result<Arc<CheckedRender>> {
        let (source, variables) = self.inputs().await?;
        let request = self.render_request(&source, &variables);
        let fresh = self.render_or_recall(&request, None).await?;
        match self.services.values_to_keep(&request, &fresh.output, FRESHNESS).await? {
            None => Ok(fresh),
            keep => self.render_or_recall(&request, keep).await,
        }
    }

    async fn inputs(&self) -> Result<(Snapshot, Variables)> {
        Ok((Stage::Fetch.run(self.fetch(&self.revision()?)).await?, self.variables().await?))
    }

    fn render_request<'r>(&'r self, source: &'r Snapshot, variables: &'r Variables) -> RenderRequest<'r> {
        let (purpose, slots) = (self.purpose(), &self.quota.slots);
        RenderRequest { purpose, slots, env: self.env, source, variables, since: Instant::now() }
    }

    async fn render_or_recall(&self, request: &RenderRequest<'_>, keep: Option<Keep>) -> Result<Arc<CheckedRender>> {
        let key = self.cache_key(request, keep.as_ref());
        let render = async {
            let _permit = self.quota.renders.try_acquire().map_err(|_| ReportError::Busy)?;
            Ok(self.services.render(request, keep).await?)
        };
        self.reports.renders.get_or_render(key, render).await
    }

    pub async fn history(&self) -> Result<Vec<RenderedCommit>> {
        let Some(path) = self.env.status.as_ref().and_then(|status| status.path.as_ref()) else {
            return Ok(Vec::new());
        };
        let owner = self.services.cluster.owner(self.env).await?;
        let target = self.services.target(self.env, path).await?;
        Ok(target.history(&owner, HISTORY_LENGTH, FRESHNESS).await?)
    }

    fn purpose(&self) -> Purpose {
        if self.reference.is_some() { Purpose::Preview } else { Purpose::Report }
    }

    fn gets_secrets(&self) -> bool {
        self.purpose().gets_secrets(self.env)
    }

    fn cache_key(&self, request: &RenderRequest, keep: Option<&Keep>) -> [u8; 32] {
        let mut key = request.variables.request_digest(self.env);
        key.add(request.source.commit.to_string()).add([u8::from(self.gets_secrets())]);
        key.add(keep.map(|keep| serde_json::json!(keep).to_string()).unwrap_or_default());
        // Validation of one commit can change, with the cluster's CRDs or kubeconform's schemas. Once status shows that,
        // the report must not be older.
        let validated = self.env.condition(VALIDATED).filter(|_| self.purpose() == Purpose::Report);
        key.add(validated.map_or("", |condition| &condition.message)).bytes()
    }

    fn is_about_pending_change(&self) -> bool {
        let is_held = self.env.condition(PUBLISHED).is_some_and(|published| published.status == "False");
        let is_unpublished = self.env.status.as_ref().is_none_or(|status| status.rendered_commit.is_none());
        self.reference.is_some() || self.env.spec.mode == Mode::DiffOnly || is_held || is_unpublished
    }

    /// A preview that gets no values can do without a Secret or ConfigMap that is missing.
    async fn variables(&self) -> Result<Variables> {
        let is_missing = |failure: &Failure| matches!(failure.kind(), Kind::SecretNotFound | Kind::ConfigMapNotFound);
        match Variables::of(self.env, self.services).await {
            Err(failure) if is_missing(&failure) && !self.gets_secrets() => {
                Ok(Variables::of_registries(self.env, self.services).await.unwrap_or_default())
            }
            variables => Ok(variables?),
        }
    }

    fn revision(&self) -> Result<Revision> {
        if let Some(reference) = self.reference {
            return Ok(Revision::Any(reference.to_owned()));
        }
        // Rendering the commit again would tell no more than status does, and might take the whole time limit.
        if let Some(failed) = self.env.condition(RENDERED).filter(|rendered| rendered.status == "False") {
            return Err(ReportError::NotRendered { reason: failed.reason.clone(), message: failed.message.clone() });
        }
        let status = self.env.status.as_ref().ok_or(ReportError::NotYet)?;
        let commit = status.attempted_commit.as_ref().or(status.source_commit.as_ref());
        Ok(Revision::Commit(commit.ok_or(ReportError::NotYet)?.clone()))
    }

    async fn fetch(&self, revision: &Revision) -> Result<Snapshot> {
        let repository = self.services.source_repository(self.env).await?;
        Ok(repository.fetch_for_report(revision, FRESHNESS).await?)
    }

    /// The env's files before and after the rendered commit that status names, and how to compare them.
    async fn last_published(&self) -> Result<(Files, Files, diff::Options)> {
        let status = self.env.status.as_ref().ok_or(ReportError::NotYet)?;
        let commit = status.rendered_commit.as_ref().and_then(|commit| commit.parse().ok());
        let (Some(commit), Some(path)) = (commit, &status.path) else { return Err(ReportError::NotYet) };
        let target = self.services.target(self.env, path).await?;
        let (before, after) = target.change(commit).await?;
        let draws = target.written_in(commit, Freshness::Any).await?.and_then(|written| written.marker.draws);
        Ok((before, after, diff::Options::for_commit(draws.unwrap_or_default().random_fields())))
    }
}
