//! Renders and validates. One child process does both, as it has the objects parsed already.

use crate::api::{KonfigEnv, Level};
use crate::base::failure::{Failure, Kind, Result};
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::step::Done;
use crate::controller::services::jobs::{Purpose, RenderRequest};
use crate::sandbox::{CheckedRender, RenderedFiles};

pub async fn render(attempt: &Attempt<'_>) -> Result<Done<CheckedRender>> {
    let render = attempt.services.render(&request(attempt), None).await?;
    Ok(Done::saying(format!("rendered {} file(s)", render.output.files.len()), render))
}

/// Gives the files only if they passed validation.
pub fn require_valid(env: &KonfigEnv, render: CheckedRender) -> Result<Done<RenderedFiles>> {
    let message = render.validation.message();
    let Some(failure) = &render.validation.failure else { return Ok(Done::saying(message, render.output)) };
    let kind = match env.spec.validation.level {
        _ if failure.kind() == Kind::SchemasUnavailable => Kind::SchemasUnavailable,
        // An unpinned chart, like a schema, may change while the source does not.
        Level::Structural if render.output.inputs.unpinned_charts.is_empty() => Kind::Invalid,
        Level::Structural | Level::Schema | Level::Strict => Kind::InvalidAgainstSchemas,
    };
    Err(Failure::new(&failure.tag, message).with_kind(kind))
}

/// Renders again if `output` has drawn random values or ciphertext that the published files have already. Gives `None`
/// if it has not.
pub async fn keeping_values(attempt: &Attempt<'_>, output: &RenderedFiles) -> Result<Option<RenderedFiles>> {
    let (services, request) = (attempt.services, request(attempt));
    let keep = services.values_to_keep(&request, output, attempt.freshness()).await?;
    if keep.is_none() {
        return Ok(None);
    }
    Ok(Some(require_valid(attempt.env, services.render(&request, keep).await?)?.value))
}

pub fn request<'a>(attempt: &'a Attempt<'_>) -> RenderRequest<'a> {
    let Attempt { env, services, source, variables, since, .. } = attempt;
    RenderRequest { purpose: Purpose::Publish, slots: &services.render_slots, env, source, variables, since: *since }
}
