//! The steps that the controller takes, and the little that is remembered between them to save work.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::commit::Change;
use super::error::{PublishError, Result};
use super::lane::Lane;
use super::marker::{self, Counts, Marker, Owner};
use super::output::Output;
use super::plan::{self, Action, Claim, Plan};
use super::promoter::{NOTES, keep_note};
use super::site::Site;
use super::target::Target;
use crate::git::{CommitId, Snapshot, lock};
use crate::pipeline::Inputs;

/// Idle lanes are forgotten when there are more than this.
const MAX_LANES: usize = 8192;

#[derive(Default)]
pub struct Publisher {
    /// By repository and ref.
    lanes: Mutex<HashMap<(String, String), Arc<Lane>>>,
}

#[derive(Clone, Debug)]
pub struct Published {
    /// The commit that wrote the output.
    pub commit: CommitId,
    pub marker: Marker,
}

impl Publisher {
    /// `is_gone` says whether a KonfigEnv of this cluster no longer exists.
    pub async fn plan<Gone: Future<Output = bool>>(
        &self,
        claim: &Claim,
        output: &Output,
        input_digest: &str,
        inputs: &Inputs,
        max_age: Duration,
        is_gone: impl Fn(Owner) -> Gone,
    ) -> Result<Plan> {
        plan::plan(claim, output, input_digest, inputs, max_age, is_gone).await
    }

    /// Carries out a plan. `diff` goes into the marker and the commit message.
    pub async fn publish(&self, plan: Plan, diff: Counts) -> Result<Published> {
        let Plan { claim, action, current } = plan;
        drop(current);
        let published = match action {
            Action::Keep { marker, tip } => {
                Published { commit: self.author_of(&claim.target, &marker, &tip).await?, marker: *marker }
            }
            Action::Commit { output, input_digest, fingerprint } => {
                let marker = new_marker(&claim, &output, input_digest, diff);
                self.commit(Change { claim: claim.clone(), output, marker, fingerprint }).await?
            }
        };
        let Published { marker, commit, .. } = &published;
        lock(&self.lane_of(&claim.target).authors).insert(claim.target.path.clone(), (marker.clone(), *commit));
        self.keep_note(&claim).await?;
        Ok(published)
    }

    /// Whether the path is still as it was published. If so, it is taken to reflect the claim's source commit.
    pub async fn confirm(&self, claim: &Claim, published: &Published, max_age: Duration) -> Result<bool> {
        let tip = claim.target.tip(max_age).await?;
        let is_our_tip = tip.as_ref().is_some_and(|tip| tip.commit == published.commit);
        let (owned, marker) = (claim.clone(), published.marker.clone());
        let holds_it = move |objects: &_, root, site: Site| owned.is_met(&marker, &site, objects, root);
        let is_same = (is_our_tip && claim.promoter.is_none()) || claim.target.read(tip, holds_it).await?;
        if is_same {
            self.keep_note(claim).await?;
        }
        Ok(is_same)
    }

    async fn commit(&self, change: Change) -> Result<Published> {
        let (target, marker) = (change.claim.target.clone(), change.marker.clone());
        let commit = match self.lane_of(&target).push(Arc::new(change)).await? {
            Some(commit) => commit,
            None => target.author_of(&marker, &target.tip(Duration::MAX).await?.ok_or(PublishError::Stale)?).await?,
        };
        Ok(Published { commit, marker })
    }

    async fn author_of(&self, target: &Target, marker: &Marker, tip: &Snapshot) -> Result<CommitId> {
        let known = lock(&self.lane_of(target).authors).get(&target.path).cloned();
        match known {
            Some((known, commit)) if known == *marker => Ok(commit),
            _ => target.author_of(marker, tip).await,
        }
    }

    async fn keep_note(&self, claim: &Claim) -> Result<()> {
        if claim.promoter.is_some() {
            keep_note(claim, &self.lane(&claim.target, NOTES.to_owned())).await?;
        }
        Ok(())
    }

    fn lane_of(&self, target: &Target) -> Arc<Lane> {
        self.lane(target, target.reference())
    }

    fn lane(&self, target: &Target, reference: String) -> Arc<Lane> {
        let mut lanes = lock(&self.lanes);
        if lanes.len() > MAX_LANES {
            lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        }
        lanes.entry((target.repository.address(), reference)).or_default().clone()
    }
}

fn new_marker(claim: &Claim, output: &Output, input_digest: String, diff: Counts) -> Marker {
    Marker {
        version: marker::VERSION,
        owner: claim.owner.clone(),
        cluster: claim.cluster.clone(),
        source_commit: claim.source.commit,
        input_digest,
        output_hash: output.hash(),
        diff,
        group_folders: output.group_folders(),
    }
}
