//! An env's diff, validation and graph: for what it follows, or as a preview of any ref.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use clap::ValueEnum;
use serde::Deserialize;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{Content, ObjectBuilder, Ref, RefOr, Required, Response, ResponseBuilder, Type};
use utoipa::{IntoParams, IntoResponses};

use super::Server;
use super::auth::Action;
use super::envs::{EnvName, Requested};
use super::problem::{Answer, Problem};
use crate::git::is_ref_name;
use crate::manifest::graph as graphs;
use crate::{diff as diffs, validate};

const LONGEST_REF: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportQuery<F> {
    format: Option<F>,
    #[serde(rename = "ref")]
    reference: Option<String>,
}

#[derive(Clone, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum JsonOnly {
    Json,
}

impl<F: ValueEnum> IntoParams for ReportQuery<F> {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let formats =
            F::value_variants().iter().filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()));
        let parameter = |name, description, schema: ObjectBuilder| {
            let parameter =
                ParameterBuilder::new().name(name).parameter_in(ParameterIn::Query).required(Required::False);
            parameter.description(Some(description)).schema(Some(schema.schema_type(Type::String))).build()
        };
        let about_ref = "A branch, tag, commit or full ref such as `refs/pull/7/head` to preview. Needs `update`.";
        vec![
            parameter("format", "Default: `json`.", ObjectBuilder::new().enum_values(Some(formats))),
            parameter("ref", about_ref, ObjectBuilder::new()),
        ]
    }
}

impl<F> Requested<ReportQuery<F>> {
    /// The ref to preview, if any. A preview runs code that nobody has reviewed, so it needs `update`.
    async fn reference(&self, server: &Server) -> Answer<Option<&str>> {
        let Some(reference) = self.query.reference.as_deref() else { return Ok(None) };
        let update =
            Action { verb: "update", namespace: self.env.namespace().to_owned(), name: self.env.name().to_owned() };
        server.reviews.require(&self.caller, &update).await?;
        // Git allows control characters beyond ASCII in a ref, and so does `target.branch`. A request may not hold them.
        if reference.len() > LONGEST_REF || reference.contains(char::is_control) || !is_ref_name(reference) {
            return Err(Problem::bad_request(
                "ref must be a branch, a tag, a commit id or a full ref such as refs/pull/7/head",
            ));
        }
        Ok(Some(reference))
    }
}

/// The errors of all three routes.
struct Refusals;

impl IntoResponses for Refusals {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let refusals = [
            ("400", "A parameter is unknown or malformed"),
            ("401", "The token is missing or not accepted"),
            ("403", "The caller may not get the env or, with `ref`, update it"),
            ("404", "No such env or ref"),
            ("422", "The commit does not render"),
            ("429", "Too many previews are running"),
            ("500", "A bug in konfig ended the render"),
            ("502", "The git server, a chart repository or another dependency failed"),
            ("503", "Nothing is rendered yet, or the API server cannot review the token"),
        ];
        let problem = || Content::new(Some(Ref::from_schema_name("Problem")));
        let response = |text| ResponseBuilder::new().description(text).content("application/problem+json", problem());
        refusals.into_iter().map(|(status, text)| (status.to_owned(), response(text).build().into())).collect()
    }
}

/// The pending change, else the last published one. It holds no Secret value.
#[utoipa::path(get, path = "/api/v1/namespaces/{namespace}/konfigenvs/{name}/diff", tag = "reports",
    params(EnvName, ReportQuery<diffs::Format>),
    security(("token" = [])),
    responses(
        (status = OK, description = "The diff", content((Object = "application/json"), (str = "text/plain"), (str = "text/markdown"))),
        Refusals,
    ),
)]
pub async fn diff(
    State(server): State<Arc<Server>>,
    request: Requested<ReportQuery<diffs::Format>>,
) -> Answer<impl IntoResponse> {
    let format = request.query.format.unwrap_or_default();
    let body = server.controller.diff(&request.env, request.reference(&server).await?, format).await?;
    Ok(([(header::CONTENT_TYPE, format.content_type())], body))
}

/// Every validation issue. An invalid render is still a 200: read `valid`.
#[utoipa::path(get, path = "/api/v1/namespaces/{namespace}/konfigenvs/{name}/validation", tag = "reports",
    params(EnvName, ReportQuery<JsonOnly>),
    security(("token" = [])),
    responses((status = OK, description = "The report", body = Object), Refusals),
)]
pub async fn validation(
    State(server): State<Arc<Server>>,
    request: Requested<ReportQuery<JsonOnly>>,
) -> Answer<Json<validate::Report>> {
    Ok(Json(server.controller.validation(&request.env, request.reference(&server).await?).await?))
}

/// The modules, with what each needs and provides.
#[utoipa::path(get, path = "/api/v1/namespaces/{namespace}/konfigenvs/{name}/graph", tag = "reports",
    params(EnvName, ReportQuery<graphs::Format>),
    security(("token" = [])),
    responses(
        (status = OK, description = "The graph", content((Object = "application/json"), (str = "text/plain"), (str = "text/vnd.graphviz"))),
        Refusals,
    ),
)]
pub async fn graph(
    State(server): State<Arc<Server>>,
    request: Requested<ReportQuery<graphs::Format>>,
) -> Answer<impl IntoResponse> {
    let format = request.query.format.unwrap_or_default();
    let graph = server.controller.graph(&request.env, request.reference(&server).await?).await?;
    Ok(([(header::CONTENT_TYPE, format.content_type())], graph.format(format)))
}
