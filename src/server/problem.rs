//! Errors as `application/problem+json` (RFC 9457).

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::controller::ReportError;

pub type Answer<T> = Result<T, Problem>;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: `status` and `reason` tell problems apart.
    #[serde(rename = "type")]
    kind: &'static str,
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
            kind: "about:blank",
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
        let with = |status| Problem::new(status, error.to_string());
        match &error {
            ReportError::Busy => with(StatusCode::TOO_MANY_REQUESTS),
            ReportError::NotYet => with(StatusCode::SERVICE_UNAVAILABLE),
            ReportError::Unavailable(_) => with(StatusCode::BAD_GATEWAY),
            ReportError::RefNotFound(_) => {
                Problem { reason: Some("RefNotFound".into()), ..with(StatusCode::NOT_FOUND) }
            }
            ReportError::Failed(failure) => {
                let place = failure.chain().find_map(|failure| failure.place.clone());
                Problem {
                    reason: Some(failure.tag.clone()),
                    place: place
                        .map(|place| Box::new(Place { file: place.file, line: place.line, column: place.column })),
                    ..Problem::new(StatusCode::UNPROCESSABLE_ENTITY, failure.summary())
                }
            }
        }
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
