//! Carries out plans, and keeps the push queue of each branch.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::commit::{Change, is_published, target_changed};
use super::marker::{self, Marker};
use super::path::TargetPath;
use super::plan::{Action, Plan};
use super::promoter_branches::{self, IfMissing, Related};
use super::promoter_note::{self, LastNote, NOTES};
use super::provenance::Provenance;
use super::push_queue::PushQueue;
use super::request::PublishRequest;
use super::target::Target;
use super::target_folder::TargetFolder;
use crate::base::failure::Result;
use crate::base::lock;
use crate::diff::Counts;
use crate::git::{CommitId, Freshness, Snapshot};

/// When more refs than this are known, those that nobody is using are forgotten.
const MAX_REFS: usize = 8192;

#[derive(Default)]
pub struct Publisher {
    /// By the repository's address and the ref's full name.
    refs: Mutex<HashMap<(String, String), Arc<RefState>>>,
}

#[derive(Default)]
struct RefState {
    queue: PushQueue,
    /// What was last published to each path. It saves searching history for the commit that wrote a marker.
    published: Mutex<HashMap<TargetPath, Published>>,
    related: Related,
    last_note: LastNote,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Published {
    /// The commit that wrote the output.
    pub commit: CommitId,
    pub marker: Marker,
}

impl Publisher {
    /// Carries out a plan. `diff` goes into the marker and the commit message.
    pub async fn publish(&self, plan: Plan, diff: Counts) -> Result<Published> {
        let Plan { request, action, current, .. } = plan;
        // The push may wait long for its turn, and does not need the old files.
        drop(current);
        let branch = self.branch(&request.target);
        let published = match action {
            Action::Keep { marker, tip } => {
                Published { commit: self.commit_that_wrote(&request.target, &marker, &tip).await?, marker: *marker }
            }
            Action::Commit {
                output, provenance: Provenance { input_digest, renderer, draws }, fingerprint, ..
            } => {
                promoter_branches::connect(&request, &branch.related, IfMissing::Leave).await?;
                let marker = Marker {
                    version: marker::VERSION,
                    owner: request.owner.clone(),
                    cluster: request.cluster.clone(),
                    source_commit: request.source.commit,
                    input_digest,
                    output_hash: output.hash(),
                    diff,
                    group_folders: output.group_folders(),
                    renderer,
                    draws: (!draws.records.is_empty()).then_some(draws),
                };
                self.commit(Change { request: request.clone(), output, marker, fingerprint }).await?
            }
        };
        lock(&branch.published).insert(request.target.path.clone(), published.clone());
        if request.promoter.is_some() && !self.confirm(&request, &published, Freshness::Any).await? {
            return Err(target_changed());
        }
        Ok(published)
    }

    /// Whether the target folder is still as it was published. If so, it also keeps the branch mergeable for Promoter,
    /// and points its note at the request's source commit. So call it only when that commit gives the same output.
    pub async fn confirm(&self, request: &PublishRequest, published: &Published, freshness: Freshness) -> Result<bool> {
        let tip = request.target.tip(freshness).await?;
        let is_our_commit = tip.as_ref().is_some_and(|tip| tip.commit == published.commit);
        if request.promoter.is_none() {
            return Ok(is_our_commit || has_published(request, published, tip).await?);
        }
        let judged = tip.as_ref().map(|tip| tip.commit);
        if !has_published(request, published, tip).await? {
            return Ok(false);
        }
        let branch = self.branch(&request.target);
        promoter_branches::connect(request, &branch.related, IfMissing::Create).await?;
        // The note must not go on a commit that holds other output, nor on that of the active branch in our place.
        let tip = request.target.tip(Freshness::Any).await?.filter(|tip| request.target.is_at(tip));
        let Some(commit) = tip.as_ref().map(|tip| tip.commit) else { return Ok(false) };
        if Some(commit) != judged && !has_published(request, published, tip).await? {
            return Ok(false);
        }
        let notes = self.ref_state(&request.target, NOTES.to_owned());
        promoter_note::update(request, commit, &branch.last_note, &notes.queue).await?;
        Ok(true)
    }

    async fn commit(&self, change: Change) -> Result<Published> {
        let (target, marker) = (change.request.target.clone(), change.marker.clone());
        if let Some(commit) = self.branch(&target).queue.push(Arc::new(change)).await? {
            return Ok(Published { commit, marker });
        }
        // An earlier push has put the change there already.
        let tip = target.tip(Freshness::Any).await?.ok_or_else(target_changed)?;
        Ok(Published { commit: target.commit_that_wrote(&marker, &tip).await?, marker })
    }

    async fn commit_that_wrote(&self, target: &Target, marker: &Marker, tip: &Snapshot) -> Result<CommitId> {
        let known = lock(&self.branch(target).published).get(&target.path).cloned();
        match known {
            Some(known) if known.marker == *marker => Ok(known.commit),
            _ => target.commit_that_wrote(marker, tip).await,
        }
    }

    fn branch(&self, target: &Target) -> Arc<RefState> {
        self.ref_state(target, target.reference())
    }

    fn ref_state(&self, target: &Target, reference: String) -> Arc<RefState> {
        let mut refs = lock(&self.refs);
        if refs.len() > MAX_REFS {
            refs.retain(|_, state| Arc::strong_count(state) > 1);
        }
        refs.entry((target.repository.address(), reference)).or_default().clone()
    }
}

/// Whether `tip` has the target folder as it was published.
async fn has_published(request: &PublishRequest, published: &Published, tip: Option<Snapshot>) -> Result<bool> {
    let check = {
        let (request, marker) = (request.clone(), published.marker.clone());
        move |objects: &_, root, folder: TargetFolder| is_published(&request, &marker, &folder, objects, root)
    };
    request.target.read(tip, check).await
}

#[cfg(test)]
impl Published {
    /// For tests of what the controller does with a publication.
    pub fn example(commit: CommitId, diff: Counts) -> Self {
        let owner = marker::Owner { cluster_id: "here".into(), namespace: "platform".into(), name: "prod".into() };
        let marker = Marker {
            version: marker::VERSION,
            owner,
            cluster: None,
            source_commit: commit,
            input_digest: String::new(),
            output_hash: String::new(),
            diff,
            group_folders: Vec::new(),
            renderer: Default::default(),
            draws: None,
        };
        Published { commit, marker }
    }
}
