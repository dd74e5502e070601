//! Decides whether a render may, and must, be committed.

use std::time::Duration;

use super::error::Result;
use super::marker::{Marker, Owner};
use super::output::{Files, Output};
use super::ownership::{self, Rival};
use super::promoter::Promoter;
use super::site::Site;
use super::survey::Survey;
use super::target::Target;
use crate::git::{Entry, Objects, Revision, Signer, Snapshot};
use crate::pipeline::Inputs;

/// An env's wish to have a path reflect a source commit.
#[derive(Clone)]
pub struct Claim {
    pub target: Target,
    pub owner: Owner,
    pub source: Snapshot,
    /// `spec.cluster`.
    pub cluster: Option<String>,
    /// The target commit that the adopt annotation names.
    pub adopt: Option<String>,
    pub author: Author,
    pub promoter: Option<Promoter>,
}

impl Claim {
    /// Whether a commit has all that was published with `marker`.
    pub(super) fn is_met(&self, marker: &Marker, site: &Site, objects: &Objects, root: Option<Entry>) -> Result<bool> {
        Ok(site.marker() == Some(marker) && site.is_untouched() && !self.lacks_metadata(objects, root)?)
    }
}

#[derive(Clone, Default)]
pub struct Author {
    pub name: Option<String>,
    pub email: Option<String>,
    pub signer: Option<Signer>,
}

pub struct Plan {
    /// The YAML files that the env owns at the tip.
    pub current: Files,
    pub(super) claim: Claim,
    pub(super) action: Action,
}

pub(super) enum Action {
    /// The path stays as it is at `tip`.
    Keep {
        marker: Box<Marker>,
        tip: Snapshot,
    },
    Commit {
        output: Output,
        input_digest: String,
        fingerprint: String,
    },
}

impl Plan {
    pub fn commits(&self) -> bool {
        matches!(self.action, Action::Commit { .. })
    }
}

struct Findings {
    site: Site,
    survey: Survey,
    rivals: Vec<Rival>,
    lacks_metadata: bool,
}

pub async fn plan<Gone: Future<Output = bool>>(
    claim: &Claim,
    output: &Output,
    input_digest: &str,
    inputs: &Inputs,
    max_age: Duration,
    is_gone: impl Fn(Owner) -> Gone,
) -> Result<Plan> {
    claim.source.check()?;
    let tip = claim.target.tip(max_age).await?;
    let found = inspect(claim, output, inputs, tip.clone()).await?;
    if let Some(tip) = &tip
        && let Err(hold) = check_rights(claim, &found, tip, is_gone).await
        && !is_adopted(claim, output, &found.site, max_age).await?
    {
        return Err(hold);
    }
    let action = match tip.zip(up_to_date(claim, output, input_digest, &found)) {
        Some((tip, marker)) => Action::Keep { marker: Box::new(marker.clone()), tip },
        None => {
            let fingerprint = found.site.fingerprint(output);
            Action::Commit { output: output.clone(), input_digest: input_digest.to_owned(), fingerprint }
        }
    };
    Ok(Plan { current: found.survey.files, claim: claim.clone(), action })
}

async fn inspect(claim: &Claim, output: &Output, inputs: &Inputs, tip: Option<Snapshot>) -> Result<Findings> {
    let (owned, output, read) = (claim.clone(), output.clone(), ownership::paths_read(inputs));
    let work = move |objects: &_, root, site: Site| {
        let claim = &owned;
        let survey = Survey::of(objects, &site, &output)?;
        ownership::check_place(claim, &site, &survey)?;
        ownership::check_inputs(claim, &read, &survey, site.mark.is_some())?;
        let rivals = ownership::rivals(claim, objects, root, &site, &survey)?;
        Ok(Findings { site, survey, rivals, lacks_metadata: claim.lacks_metadata(objects, root)? })
    };
    claim.target.read(tip, work).await
}

async fn check_rights<Gone: Future<Output = bool>>(
    claim: &Claim,
    found: &Findings,
    tip: &Snapshot,
    is_gone: impl Fn(Owner) -> Gone,
) -> Result<()> {
    for rival in &found.rivals {
        // Only our own cluster can tell that an env no longer exists.
        match rival.mark.owner().filter(|owner| owner.cluster_id == claim.owner.cluster_id) {
            Some(owner) if is_gone(owner.clone()).await => {}
            _ => return Err(rival.conflict(&claim.owner, tip.commit)),
        }
    }
    ownership::check_unmarked(claim, &found.site, &found.survey, tip.commit)
}

/// Whether the annotation names a commit in which the path stood as it does now.
async fn is_adopted(claim: &Claim, output: &Output, site: &Site, max_age: Duration) -> Result<bool> {
    let Some(commit) = &claim.adopt else { return Ok(false) };
    let Some(then) = claim.target.repository.find(&Revision::Commit(commit.trim().to_owned()), max_age).await? else {
        return Ok(false);
    };
    let (now, output) = (site.content(output), output.clone());
    claim.target.read(Some(then), move |_, _, then| Ok(then.content(&output) == now)).await
}

/// The marker, if the path needs no commit. With equal inputs the output is not even compared, so a render that
/// differs from run to run is published once.
fn up_to_date<'a>(claim: &Claim, output: &Output, input_digest: &str, found: &'a Findings) -> Option<&'a Marker> {
    let marker = found.site.marker().filter(|marker| marker.owner == claim.owner)?;
    let is_same = marker.input_digest == input_digest || marker.output_hash == output.hash();
    (is_same && found.site.is_untouched() && !found.lacks_metadata).then_some(marker)
}
