//! Says what the sandbox is to render for an env, and what that render depends on.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Instant;

use super::access::Variables;
use super::context::Context;
use super::outcome::Problem;
use crate::api::{KonfigEnv, Level};
use crate::digest::Digest;
use crate::failure::Result;
use crate::git::{self, Snapshot};
use crate::pipeline::{Confinement, Inputs, OUTPUT_VERSION, RenderContext};
use crate::publish::Output;
use crate::sandbox::{self, Lane, Mask, RenderJob, Rendition, Verdict};
use crate::validate;

/// All that helm, sops, kubeseal and kubeconform get of the controller's environment.
const TOOL_VARIABLES: [&str; 9] = [
    "PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

static TOOLS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    TOOL_VARIABLES.iter().filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?))).collect()
});

static PROXY_PASSWORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    TOOLS.values().filter_map(|value| Some(url::Url::parse(value).ok()?.password()?.to_owned())).collect()
});

/// The render that is published. Others are derived from it.
pub async fn job(
    env: &KonfigEnv,
    ctx: &Context,
    source: &Snapshot,
    variables: &Variables,
    since: Instant,
) -> Result<RenderJob, Problem> {
    Ok(RenderJob {
        objects: source.objects().to_owned(),
        commit: source.commit,
        start: env.spec.source.path.clone(),
        context: context(env),
        variables: variables.values()?,
        confinement: Confinement {
            chart_cache: ctx.workspace.charts(env),
            scratch: ctx.workspace.scratch(),
            allowed_hosts: ctx.settings.allowed_hosts.clone(),
            tool_variables: TOOLS.clone(),
            memory_bytes: usize::try_from(ctx.settings.limits.memory).unwrap_or(usize::MAX),
            placeholder_secrets: false,
        },
        memo: ctx.workspace.memo(env),
        is_trial: false,
        validation: validation(env, ctx, since).await?,
        target_path: env.spec.target.path.clone(),
        mask: mask(variables),
    })
}

/// A damaged mirror is thrown away, so that the next try fetches afresh.
pub async fn run(lane: &Lane, job: RenderJob, source: &Snapshot) -> Result<(Rendition, Verdict)> {
    let result = sandbox::render(lane, job).await;
    if result.as_ref().is_err_and(|failure| failure.tag == sandbox::CACHE_DAMAGED) {
        source.discard();
    }
    result
}

pub fn mask(variables: &Variables) -> Mask {
    variables.mask(PROXY_PASSWORDS.iter().map(String::as_str))
}

pub fn output(rendition: &Rendition) -> Result<Output, Problem> {
    let files = rendition.files.iter().map(|(path, text)| (path.as_str(), &**text));
    Ok(Output::new(files, rendition.app_folders.iter().map(String::as_str))?)
}

/// What the marker records: equal digests stand for the same output, random values aside.
pub fn input_digest(env: &KonfigEnv, variables: &Variables, inputs: &Inputs) -> String {
    let mut digest = Digest::new();
    digest.add(OUTPUT_VERSION).add(&env.spec.source.path).add(serde_json::json!(context(env)).to_string());
    variables.add_to(&mut digest);
    digest.add(inputs.digest()).hex()
}

fn context(env: &KonfigEnv) -> RenderContext {
    RenderContext {
        env: env.env_name().to_owned(),
        cluster: env.spec.cluster.clone(),
        k8s_version: env.spec.k8s_version.clone(),
        flags: env.spec.flags.clone().into_iter().collect(),
    }
}

/// GitOps Promoter merges `<active>-next`, or `<active>-next/<path>`, into the branch that Argo CD syncs.
fn synced_branch(env: &KonfigEnv) -> &str {
    let branch = &env.spec.target.branch;
    let active = branch.split_once("-next/").map(|(active, _)| active).or(branch.strip_suffix("-next"));
    active.filter(|_| env.spec.target.promoter.is_some()).unwrap_or(branch)
}

async fn validation(env: &KonfigEnv, ctx: &Context, since: Instant) -> Result<validate::Options, Problem> {
    let wanted = &env.spec.validation;
    let schema = wanted.level == Level::Schema;
    Ok(validate::Options {
        schema,
        strict: wanted.level == Level::Strict,
        crds: if schema { ctx.crds.get(&ctx.cluster, since).await? } else { Vec::new() },
        ignore_missing_schemas: wanted.ignore_missing_schemas,
        k8s_version: env.spec.k8s_version.clone(),
        schema_locations: ctx.settings.schema_locations.clone(),
        silence: wanted.silence.clone(),
        deny_warnings: wanted.deny_warnings,
        destination: Some(validate::Destination {
            url: git::scrub_url(env.target_url()),
            branch: synced_branch(env).to_owned(),
            path: String::new(),
        }),
        allow_plaintext_secrets: Some(env.spec.guards.allow_plaintext_secrets.clone()),
    })
}
