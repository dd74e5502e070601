//! The steps of one reconcile: fetch, render, validate, diff, guard, publish.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::access::{self, Variables};
use super::context::Context;
use super::outcome::{Build, Delivery, Nature, Outcome, Problem};
use super::recall::{Recall, Settled};
use super::render;
use crate::api::{self, DiffCounts, KonfigEnv, Level, Mode};
use crate::git::{CommitId, Repository, Revision, Snapshot};
use crate::pipeline::Inputs;
use crate::publish::{self, Claim, Promoter, PublishError, Published};
use crate::sandbox::{self, CompareJob, Comparison, Rendition, Texts, Verdict};
use crate::telemetry::Stage;
use crate::{diff, validate};

/// The shortest abbreviation of a commit id that an approval may use.
const SHORT_ID: usize = 7;
/// How often a reconcile starts over before it reports that its path keeps changing.
const RESTARTS: usize = 3;

pub async fn sync(env: &KonfigEnv, ctx: &Context, recall: &Recall) -> Outcome {
    let (mut since, mut restarts) = (recall.begin(), 0);
    loop {
        let outcome = sync_once(env, ctx, recall, since).await;
        if restarts == RESTARTS || outcome.problem().is_none_or(|problem| problem.nature != Nature::Raced) {
            return outcome;
        }
        // From the fetch: whoever changed the path may have published a newer commit than ours.
        (since, restarts) = (Instant::now(), restarts + 1);
    }
}

async fn sync_once(env: &KonfigEnv, ctx: &Context, recall: &Recall, since: Instant) -> Outcome {
    let attempt = match Stage::Fetch.run(Attempt::fetch(env, ctx, since)).await {
        Ok(attempt) => attempt,
        Err(problem) => return Outcome::NotFetched(problem),
    };
    let carried_over = match recall.settled(&attempt.request()) {
        Some(settled) => attempt.carry_over(settled).await,
        None => Ok(None),
    };
    let settled = match carried_over {
        Ok(Some(settled)) => settled,
        // Boxed, so that a thousand idle polls do not each carry room for it.
        Ok(None) => Box::pin(attempt.afresh()).await,
        // The earlier outcome is still the best that is known, and saves a render once the target answers again.
        Err((build, problem)) => return Outcome::NotPublished(attempt.source.commit, build, problem),
    };
    recall.settle(settled.clone());
    settled.outcome
}

/// One env at one source commit.
struct Attempt<'a> {
    env: &'a KonfigEnv,
    ctx: &'a Context,
    since: Instant,
    repository: Repository,
    source: Snapshot,
    variables: Variables,
}

impl<'a> Attempt<'a> {
    async fn fetch(env: &'a KonfigEnv, ctx: &'a Context, since: Instant) -> Result<Self, Problem> {
        let repository = access::source(env, ctx).await?;
        let variables = Variables::of(env, ctx).await?;
        let source = repository.fetch(&access::revision(env), since.elapsed()).await?;
        Ok(Attempt { env, ctx, since, repository, source, variables })
    }

    async fn afresh(&self) -> Settled {
        let (commit, started) = (self.source.commit, Instant::now());
        let settled = |outcome, inputs, target_tip| Settled {
            request: self.request(),
            outcome,
            inputs,
            target_tip,
            started,
            ended: Instant::now(),
        };
        let (rendition, verdict) = match self.render().await {
            Ok(result) => result,
            Err(problem) => return settled(Outcome::NotRendered(commit, problem), None, None),
        };
        let validation = verdict.report.message();
        let build = Arc::new(Build { path: rendition.path.clone(), files: rendition.files.len(), validation });
        if let Some(problem) = self.objection(verdict.report) {
            return settled(Outcome::NotValid(commit, build, problem), None, None);
        }
        let target_tip = match self.target_tip().await {
            Ok(tip) => tip,
            Err(problem) => return settled(Outcome::NotPublished(commit, build, problem), None, None),
        };
        match self.deliver(&rendition, target_tip).await {
            Ok(delivery) => {
                let tip = delivery.known_tip();
                settled(Outcome::Done(commit, build, delivery), Some(rendition.inputs.into()), tip)
            }
            Err(problem) => settled(Outcome::NotPublished(commit, build, self.masked(problem)), None, target_tip),
        }
    }

    async fn render(&self) -> Result<(Rendition, Verdict), Problem> {
        let job = render::job(self.env, self.ctx, &self.source, &self.variables, self.since).await?;
        Ok(render::run(&self.ctx.renders, job, &self.source).await?)
    }

    fn objection(&self, report: validate::Report) -> Option<Problem> {
        // The other levels depend on the cluster's CRDs, or on kubeconform and its downloads.
        let nature =
            if self.env.spec.validation.level == Level::Structural { Nature::Lasting } else { Nature::Uncertain };
        report.failure.as_ref().map(|failure| Problem::new(nature, &failure.tag, report.message()))
    }

    async fn deliver(&self, rendition: &Rendition, tip: Option<CommitId>) -> Result<Delivery, Problem> {
        match self.env.spec.mode {
            Mode::DiffOnly => Ok(Delivery::Compared(tip, self.pending(rendition).await?)),
            Mode::Publish => Ok(Delivery::Published(self.publish(rendition).await?.into())),
        }
    }

    /// What would change, whoever owns the path.
    async fn pending(&self, rendition: &Rendition) -> Result<DiffCounts, Problem> {
        let target = access::target(self.env, self.ctx, &rendition.path).await?;
        let current = target.current(&render::output(rendition)?, self.max_age()).await?;
        Ok(self.diff(current, rendition, rendition.lenient.clone()).await?.counts.into())
    }

    async fn publish(&self, rendition: &Rendition) -> Result<Published, Problem> {
        let Context { publisher, cluster, .. } = self.ctx;
        let (claim, output) = (self.claim(&rendition.path).await?, render::output(rendition)?);
        let digest = render::input_digest(self.env, &self.variables, &rendition.inputs);
        let is_gone = |owner| cluster.is_gone(owner);
        let plan = match publisher.plan(&claim, &output, &digest, &rendition.inputs, self.max_age(), is_gone).await {
            Err(held @ PublishError::AdoptionHeld(_)) => {
                return Err(Problem::from(held).holding_back(self.pending(rendition).await?));
            }
            plan => plan?,
        };
        if !plan.commits() {
            return Ok(publisher.publish(plan, publish::Counts::default()).await?);
        }
        let change = self.diff(plan.current.clone(), rendition, diff::Options::default()).await?;
        let diff::Counts { added, changed, removed } = change.counts;
        let published = async {
            self.guard(&change.deletions, &rendition.inputs).await?;
            Ok(Stage::Publish.run(publisher.publish(plan, publish::Counts { added, changed, removed })).await?)
        };
        published.await.map_err(|problem: Problem| problem.holding_back(change.counts.into()))
    }

    async fn diff(&self, current: Texts, rendition: &Rendition, options: diff::Options) -> Result<Comparison, Problem> {
        let mask = render::mask(&self.variables);
        let job = CompareJob { current, next: rendition.files.clone(), options, format: None, mask };
        Ok(sandbox::compare(&self.ctx.comparisons, job).await?)
    }

    async fn guard(&self, deletions: &validate::Deletions, inputs: &Inputs) -> Result<(), Problem> {
        let limit = self.env.spec.guards.max_deletion_percent.unsigned_abs();
        if !deletions.exceeds(limit) || self.is_approved(inputs).await? {
            return Ok(());
        }
        let remedy = format!("to go ahead, annotate this KonfigEnv {}={}", api::APPROVE_DELETIONS, self.source.commit);
        Err(Problem::lasting("DeletionHeld", format!("{deletions}; {remedy}")))
    }

    /// An approval covers the commit that it names, and any other in which the render reads the same.
    async fn is_approved(&self, inputs: &Inputs) -> Result<bool, Problem> {
        let approval = self.env.annotation(api::APPROVE_DELETIONS).unwrap_or_default().trim();
        if approval.len() >= SHORT_ID && self.source.commit.to_string().starts_with(approval) {
            return Ok(true);
        }
        if approval.parse::<CommitId>().is_err() {
            return Ok(false);
        }
        Ok(match self.repository.find(&Revision::Commit(approval.to_owned()), self.max_age()).await? {
            Some(approved) => self.holds_in(Arc::new(inputs.clone()), approved).await,
            None => false,
        })
    }

    /// The earlier outcome, moved to this commit, unless something that it depends on has changed.
    async fn carry_over(&self, mut settled: Settled) -> Result<Option<Settled>, (Arc<Build>, Problem)> {
        if let (Outcome::Done(commit, ..), Some(inputs)) = (&mut settled.outcome, &settled.inputs)
            && *commit != self.source.commit
            && self.holds_in(inputs.clone(), self.source.clone()).await
        {
            *commit = self.source.commit;
        }
        if settled.outcome.commit() != Some(self.source.commit) {
            return Ok(None);
        }
        let (Outcome::Done(_, build, _) | Outcome::NotPublished(_, build, _)) = &settled.outcome else {
            return Ok(Some(settled));
        };
        let build = build.clone();
        self.if_target_allows(settled).await.map_err(|problem| (build, problem))
    }

    async fn if_target_allows(&self, settled: Settled) -> Result<Option<Settled>, Problem> {
        let target_tip = self.target_tip().await?;
        let has_moved = target_tip != settled.target_tip;
        let holds = match &settled.outcome {
            // Promoter's note must follow the source commit even where the branch stands still.
            Outcome::Done(_, build, Delivery::Published(published))
                if has_moved || self.env.spec.target.promoter.is_some() =>
            {
                self.ctx.publisher.confirm(&self.claim(&build.path).await?, published, self.max_age()).await?
            }
            _ => !has_moved,
        };
        Ok(holds.then_some(Settled { target_tip, ..settled }))
    }

    async fn holds_in(&self, inputs: Arc<Inputs>, snapshot: Snapshot) -> bool {
        let _slot = self.ctx.comparisons.slot().await;
        let check = move || snapshot.source().is_ok_and(|tree| inputs.hold_in(&tree) && tree.damage().is_none());
        tokio::task::spawn_blocking(check).await.unwrap_or(false)
    }

    /// `None` for a branch that does not exist yet.
    async fn target_tip(&self) -> Result<Option<CommitId>, Problem> {
        let repository = access::target_repository(self.env, self.ctx).await?;
        let branch = Revision::Branch(self.env.spec.target.branch.clone());
        Ok(repository.find(&branch, self.max_age()).await?.map(|tip| tip.commit))
    }

    async fn claim(&self, path: &str) -> Result<Claim, Problem> {
        let Attempt { env, ctx, .. } = self;
        Ok(Claim {
            target: access::target(env, ctx, path).await?,
            owner: ctx.cluster.owner(env).await?,
            source: self.source.clone(),
            cluster: env.spec.cluster.clone(),
            adopt: env.annotation(api::ADOPT).map(str::to_owned),
            author: access::author(env, ctx).await?,
            promoter: env.spec.target.promoter.as_ref().map(|it| Promoter { active_path: it.active_path.clone() }),
        })
    }

    fn request(&self) -> [u8; 32] {
        let mut digest = self.env.request_digest();
        self.variables.add_to(&mut digest);
        digest.bytes()
    }

    /// File and object names are the code's choice, and a server's refusal may quote anything.
    fn masked(&self, problem: Problem) -> Problem {
        Problem { message: render::mask(&self.variables).apply(&problem.message), ..problem }
    }

    fn max_age(&self) -> Duration {
        self.since.elapsed()
    }
}
