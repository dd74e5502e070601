//! Keeps the target branch mergeable for GitOps Promoter, which needs the active branch to exist and to share history
//! with it. Nothing here forces a push, or changes a file of the active branch.

use std::collections::HashSet;
use std::sync::Mutex;

use super::commit::{Chain, target_changed};
use super::promoter_join;
use super::push_queue::{MAX_RACES, contended, pause, push_for};
use super::request::PublishRequest;
use super::target::Target;
use crate::base::failure::Result;
use crate::base::lock;
use crate::git::{CommitId, Freshness, Revision, Snapshot, Tree, blocking};

/// How far back both branches are read, step by step, for a common commit. The last step stands for all of it.
const SEARCH_DEPTHS: [u32; 4] = [8, 128, 2048, 1 << 20];

/// A commit of the target branch and one of the active branch that are known to share history. Their descendants do too,
/// which saves reading back to a common commit: where Promoter squashes, that is the first one.
#[derive(Default)]
pub struct Related(Mutex<Option<[CommitId; 2]>>);

/// What becomes of a target branch that does not exist.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Create,
    /// The caller is about to create it with a commit.
    Leave,
}

/// Creates the branches that are missing, and joins two that have no history in common.
pub async fn connect(request: &PublishRequest, related: &Related, if_missing: IfMissing) -> Result<()> {
    let target = &request.target;
    let Some(active_branch) = &target.active_branch else { return Ok(()) };
    let find = async |branch: &str| target.repository.find(&Revision::Branch(branch.to_owned()), Freshness::Any).await;
    for tries in 0..MAX_RACES {
        pause(tries).await;
        let Some(active) = find(active_branch).await? else {
            create_empty(request, active_branch).await?;
            continue;
        };
        let is_connected = match find(&target.branch).await? {
            None if if_missing == IfMissing::Leave => true,
            None => branch_from(request, active).await?,
            Some(next) if share_history(target, [&next, &active], related).await? => true,
            // The mirror was replaced between the two fetches, and one commit must be built from both.
            Some(next) if next.objects() != active.objects() => false,
            Some(next) => {
                let (old, join) = (Some(next.commit), request.clone());
                let chain = blocking(move || promoter_join::join(&join, &next, &active)).await?;
                push_for(request, &target.reference(), old, chain).await?
            }
        };
        if is_connected {
            return Ok(());
        }
    }
    Err(contended(&target.reference()).into())
}

/// The branch starts without files, since only Promoter may put output there.
async fn create_empty(request: &PublishRequest, branch: &str) -> Result<bool> {
    let mut chain = Chain::on(None)?;
    let root = chain.objects.add_folder(&Tree::new());
    chain.commit(root, &request.author, "Start the branch that GitOps Promoter merges into\n")?;
    push_for(request, &format!("refs/heads/{branch}"), None, chain).await
}

/// Creates the target branch with what the active branch holds. Apps that share an active branch each get an empty commit
/// on top, because each needs a note of its own on its tip.
async fn branch_from(request: &PublishRequest, active: Snapshot) -> Result<bool> {
    let mut chain = Chain::on(Some(&active))?;
    let is_shared = request.promoter.as_ref().is_some_and(|promoter| promoter.active_path.is_some());
    match chain.root.filter(|_| is_shared) {
        Some(root) => _ = chain.commit(root, &request.author, &format!("Start the branch of {}\n", request.owner))?,
        None => chain.commits.push(active.commit),
    }
    push_for(request, &request.target.reference(), None, chain).await
}

/// `tips` are those of the target branch and of the active branch.
async fn share_history(target: &Target, tips: [&Snapshot; 2], related: &Related) -> Result<bool> {
    let (known, commits) = (*lock(&related.0), tips.map(|tip| tip.commit));
    if known == Some(commits) {
        return Ok(true);
    }
    // The first round uses only what is in the mirror, which is enough after a commit or a merge on known tips.
    for (round, depth) in [SEARCH_DEPTHS[0]].into_iter().chain(SEARCH_DEPTHS).enumerate() {
        let next = Ancestors::read(target, tips[0], depth, round > 0).await?;
        let active = Ancestors::read(target, tips[1], depth, round > 0).await?;
        let descend_from_known = known.is_some_and(|[a, b]| next.commits.contains(&a) && active.commits.contains(&b));
        if descend_from_known || !next.commits.is_disjoint(&active.commits) {
            *lock(&related.0) = Some(commits);
            return Ok(true);
        }
        if next.is_complete && active.is_complete {
            return Ok(false);
        }
    }
    // A branch was rewritten while it was read.
    Err(target_changed())
}

struct Ancestors {
    /// The commits that were read, and their parents.
    commits: HashSet<CommitId>,
    /// Whether they go back to the start of the branch.
    is_complete: bool,
}

impl Ancestors {
    async fn read(target: &Target, tip: &Snapshot, depth: u32, may_download: bool) -> Result<Self> {
        let log = target.repository.log(tip, depth, |_| !may_download).await?;
        let parents = log.iter().flat_map(|commit| commit.parents.iter().copied());
        let commits: HashSet<_> = parents.chain([tip.commit]).collect();
        Ok(Ancestors { is_complete: commits.len() == log.len(), commits })
    }
}
