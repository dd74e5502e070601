//! Decides whether a render may be committed, and whether it needs to be.

use super::marker::{Marker, Owner, hash_of};
use super::output_tree::{Files, OutputTree};
use super::ownership::{self, Claim, Findings};
use super::promoter_metadata;
use super::provenance::Provenance;
use super::request::PublishRequest;
use super::target_folder::{Fingerprint, TargetFolder};
use crate::base::failure::Result;
use crate::git::{Freshness, Revision, Snapshot};
use crate::source::Inputs;

pub struct Plan {
    /// The YAML files that the env owns at the tip of the branch.
    pub current: Files,
    /// The folder is exactly what its marker says.
    pub is_folder_untouched: bool,
    /// There is a commit, and it changes more in the folder than the marker.
    pub changes_files: bool,
    pub(super) request: PublishRequest,
    pub(super) action: Action,
}

pub(super) enum Action {
    /// The target folder stays as it is at `tip`.
    Keep { marker: Box<Marker>, tip: Snapshot },
    /// `output` replaces it. `fingerprint` is that of the folder as the plan found it, and `replaces` its marker.
    Commit { output: OutputTree, provenance: Provenance, fingerprint: Fingerprint, replaces: Option<Box<Marker>> },
}

impl Plan {
    pub fn commits(&self) -> bool {
        matches!(self.action, Action::Commit { .. })
    }

    /// The marker of the output that the commit would replace.
    pub fn replaced_marker(&self) -> Option<&Marker> {
        match &self.action {
            Action::Commit { replaces, .. } => replaces.as_deref(),
            Action::Keep { .. } => None,
        }
    }
}

/// `inputs` is what the render read, and `provenance` is for the marker. `is_gone` says whether a KonfigEnv of this
/// cluster has been deleted, and fails if that cannot be told.
pub async fn plan<Gone: Future<Output = Result<bool>>>(
    request: PublishRequest,
    output: OutputTree,
    provenance: Provenance,
    inputs: &Inputs,
    freshness: Freshness,
    is_gone: impl Fn(Owner) -> Gone,
) -> Result<Plan> {
    request.source.check()?;
    let tip = request.target.tip(freshness).await?;
    let (found, lacks_metadata) = inspect(&request, &output, inputs, tip.clone()).await?;
    if let Some(tip) = &tip
        && let Err(refusal) = ownership::check_rights(claim_of(&request), &found, tip.commit, is_gone).await
        && !is_adopted(&request, &output, &found.folder, freshness).await?
    {
        return Err(refusal);
    }
    let marker = up_to_date_marker(&request.owner, &output, &provenance, &found.folder);
    let action = match (tip, marker) {
        (Some(tip), Some(marker)) if !lacks_metadata => Action::Keep { marker: Box::new(marker.clone()), tip },
        _ => {
            let replaces = found.folder.marker().cloned().map(Box::new);
            Action::Commit { fingerprint: found.folder.fingerprint(&output), output, provenance, replaces }
        }
    };
    let changes_files =
        matches!(&action, Action::Commit { output, .. } if output.hash() != hash_of(&found.folder.replaced_by(output)));
    let is_folder_untouched = found.folder.is_untouched();
    Ok(Plan { current: found.contents.files, is_folder_untouched, changes_files, request, action })
}

fn claim_of(request: &PublishRequest) -> Claim<'_> {
    Claim { path: &request.target.path, owner: &request.owner, is_for_cluster: request.cluster.is_some() }
}

/// Reads the target folder at `tip`, and applies the rules that no annotation lifts. Also tells whether Promoter's
/// metadata file is missing.
async fn inspect(
    request: &PublishRequest,
    output: &OutputTree,
    inputs: &Inputs,
    tip: Option<Snapshot>,
) -> Result<(Findings, bool)> {
    let work = {
        let (request, output, read) = (request.clone(), output.clone(), inputs.paths_read());
        move |objects: &_, root, folder| {
            let PublishRequest { target, source, .. } = &request;
            let found = ownership::inspect(claim_of(&request), objects, root, folder, &output)?;
            let is_source_branch =
                source.reference == Some(target.reference()) && target.repository.is_origin_of(source);
            ownership::check_inputs(&target.path, &found, &read, is_source_branch, || Ok(source.source()?))?;
            Ok((found, promoter_metadata::is_missing(&request, objects, root)?))
        }
    };
    request.target.read(tip, work).await
}

/// Whether the adopt annotation names a commit in which the target folder was the same as it is now. So an annotation
/// that was left in place adopts nothing that has been written since.
async fn is_adopted(
    request: &PublishRequest,
    output: &OutputTree,
    now: &TargetFolder,
    freshness: Freshness,
) -> Result<bool> {
    let Some(commit) = &request.adopt else { return Ok(false) };
    let revision = Revision::Commit(commit.trim().to_owned());
    let Some(adopted) = request.target.repository.find(&revision, freshness).await? else { return Ok(false) };
    let (overwritten, output) = (now.overwritten_by(output), output.clone());
    request.target.read(Some(adopted), move |_, _, then| Ok(then.overwritten_by(&output) == overwritten)).await
}

/// The folder's marker, if the folder needs no commit.
fn up_to_date_marker<'a>(
    owner: &Owner,
    output: &OutputTree,
    provenance: &Provenance,
    folder: &'a TargetFolder,
) -> Option<&'a Marker> {
    let marker = folder.marker().filter(|marker| marker.owner == *owner)?;
    (provenance.is_met_by(marker, &output.hash()) && folder.is_untouched()).then_some(marker)
}
