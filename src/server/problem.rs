//! Errors as `application/problem+json` (RFC 9457).

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::reason;
use crate::base::failure::{Failure, Kind};
use crate::controller::ReportError;

pub type Answer<T> = Result<T, Problem>;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: `status` and `reason` tell problems apart.
    #[serde(rename = "type")]
    type_: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    /// The reason that a condition would give, such as `MissingProvider`.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<Box<Place>>,
}

/// Where in the repository a render failed.
#[derive(Debug, Serialize, ToSchema)]
struct Place {
    file: String,
    line: u32,
    column: u32,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Problem {
            type_: "about:blank",
            title,
            status: status.as_u16(),
            detail: detail.into(),
            reason: None,
            place: None,
        }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Problem::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(self)).into_response();
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("2"));
        } else if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<ReportError> for Problem {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Busy => {
                Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many reports are being worked on; try again shortly")
            }
            ReportError::NotYet => Problem::unavailable("nothing has been rendered for this env yet"),
            ReportError::NotRendered { reason, message } => {
                Problem { reason: Some(reason), ..Problem::new(StatusCode::UNPROCESSABLE_ENTITY, message) }
            }
            ReportError::Failed(failure) => Problem::from(&failure),
        }
    }
}

impl From<&Failure> for Problem {
    fn from(failure: &Failure) -> Self {
        let (status, reason, message) = (status_of(failure.kind()), reason::of(failure), reason::message(failure));
        if status == StatusCode::BAD_GATEWAY {
            // `reason` and `place` are about the commit, and this failure says nothing about that.
            return Problem::new(status, format!("{reason}: {message}"));
        }
        let place = failure.chain().find_map(|failure| failure.place.clone());
        Problem {
            reason: Some(reason.to_owned()),
            place: place.map(|place| Box::new(Place { file: place.file, line: place.line, column: place.column })),
            ..Problem::new(status, message)
        }
    }
}

fn status_of(kind: Kind) -> StatusCode {
    match kind {
        Kind::RefNotFound => StatusCode::NOT_FOUND,
        // The commit or the spec is at fault.
        Kind::Input
        | Kind::InvalidVariable
        | Kind::UrlNotAllowed
        | Kind::ConfigNotFound
        | Kind::EnvEntryNotFound
        | Kind::UnsafeOutputPath
        | Kind::ProgramFailed
        | Kind::ChartNotFound
        | Kind::RenderLimitExceeded
        | Kind::Invalid
        | Kind::InvalidAgainstSchemas
        | Kind::PathConflict
        | Kind::AdoptionHeld
        | Kind::DeletionHeld => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::RenderPanicked => StatusCode::INTERNAL_SERVER_ERROR,
        // Something that the controller depends on has failed it.
        Kind::ApiServerError
        | Kind::SecretNotFound
        | Kind::ConfigMapNotFound
        | Kind::AuthenticationFailed
        | Kind::GitUnavailable
        | Kind::PushRejected
        | Kind::PushContended
        | Kind::TargetChanged
        | Kind::ChartDownloadFailed
        | Kind::ChartDownloadTimedOut
        | Kind::SchemasUnavailable
        | Kind::SandboxUnavailable
        | Kind::CacheDamaged => StatusCode::BAD_GATEWAY,
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        Problem::bad_request(rejection.body_text())
    }
}

impl From<QueryRejection> for Problem {
    fn from(rejection: QueryRejection) -> Self {
        Problem::bad_request(rejection.body_text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_follows_from_the_kind_of_a_failure_and_not_from_its_tag() {
        let helm = |kind| Failure::new("HelmRenderError", "why").with_kind(kind);
        for (failure, status, reason, detail) in [
            (Failure::of(Kind::RefNotFound, "why"), 404, Some("RefNotFound"), "why"),
            (Failure::of(Kind::CacheDamaged, "why"), 502, None, "CacheDamaged: why"),
            (Failure::of(Kind::RenderPanicked, "why"), 500, Some("RenderPanicked"), "why"),
            (helm(Kind::ChartDownloadFailed), 502, None, "HelmRenderError: why"),
            (helm(Kind::ChartNotFound), 422, Some("HelmRenderError"), "why"),
            (Failure::new("OutOfStock", "why"), 422, Some("OutOfStock"), "why"),
            (Failure::new("RefNotFound", "why"), 422, Some("Failed"), "RefNotFound: why"),
            (Failure::new("CacheDamaged", "why"), 422, Some("Failed"), "CacheDamaged: why"),
        ] {
            let problem = Problem::from(&failure);
            assert_eq!((problem.status, problem.reason.as_deref(), &*problem.detail), (status, reason, detail));
        }
    }
}
