//! Compares the render with what the target branch has.

use super::render;
use crate::api::reason;
use crate::base::failure::Result;
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::step::Done;
use crate::controller::services::jobs;
use crate::diff::{self, Counts};
use crate::publish::{Files, Inventory};
use crate::sandbox::{self, CompareJob, Comparison, RenderedFiles};

/// How `output` differs from `files`, and the objects in `files`.
pub async fn with_inventory(
    attempt: &Attempt<'_>,
    files: &Files,
    output: &RenderedFiles,
) -> Result<(Counts, Inventory)> {
    let Comparison { counts, replaced, .. } =
        compare(attempt, files.clone(), output, diff::Options::for_commit(Default::default())).await?;
    Ok((counts, replaced.with_untouched(files, &output.files, &output.inventory)))
}

/// The last step of an env in `DiffOnly` mode.
pub async fn diff_only(attempt: &Attempt<'_>, output: &RenderedFiles) -> Result<Done<Counts>> {
    let kept = render::keeping_values(attempt, output).await?;
    let counts = whoever_owns_the_path(attempt, kept.as_ref().unwrap_or(output)).await?;
    let branch = &attempt.env.spec.target.branch;
    Ok(if counts.is_empty() {
        Done::saying(format!("no difference from {branch}"), counts)
    } else {
        Done::withheld(reason::DIFF_NON_EMPTY, format!("{counts} against {branch}; DiffOnly pushes nothing"), counts)
    })
}

/// What publishing would change, without asking whether the env may write there.
pub async fn whoever_owns_the_path(attempt: &Attempt<'_>, output: &RenderedFiles) -> Result<Counts> {
    let current = attempt.services.files_replaced_by(attempt.env, output, attempt.freshness()).await?;
    Ok(compare(attempt, current, output, output.preview_options.clone()).await?.counts)
}

async fn compare(
    attempt: &Attempt<'_>,
    current: Files,
    output: &RenderedFiles,
    options: diff::Options,
) -> Result<Comparison> {
    let mask = jobs::mask(&attempt.variables);
    let job = CompareJob { current, next: output.files.clone(), options, format: None, next_mask: mask.clone(), mask };
    sandbox::compare(&attempt.services.comparison_slots, job).await
}
