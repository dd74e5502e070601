//! Builds the sandbox's jobs for an env. What a render is given follows from its purpose.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Instant;

use super::Services;
use super::variables::{Variables, mask_of};
use crate::api::{KonfigEnv, Level};
use crate::base::digest::Digest;
use crate::base::failure::{Kind, Result};
use crate::base::git_url;
use crate::base::mask::Mask;
use crate::git::Snapshot;
use crate::manifest::draw::DrawKey;
use crate::publish::{OutputTree, Provenance, Renderer};
use crate::sandbox::{self, CheckedRender, Keep, RenderJob, RenderedFiles, Secrets, Slots, ToolCacheUse};
use crate::source::Inputs;
use crate::validate;
use crate::world::{Confinement, RenderContext, ToolCacheSettings};

/// The only variables of the controller's environment that helm, sops, kubeseal and kubeconform get.
const TOOL_VARIABLE_NAMES: [&str; 9] = [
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

static TOOL_VARIABLES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    TOOL_VARIABLE_NAMES.iter().filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?))).collect()
});

/// Covers the passwords in the proxy variables.
static CONTROLLER_MASK: LazyLock<Mask> = LazyLock::new(|| {
    let urls: Vec<_> = TOOL_VARIABLES.values().filter_map(|value| url::Url::parse(value).ok()).collect();
    mask_of(urls.iter().filter_map(url::Url::password))
});

/// What a render is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// A reconcile of the commit that the env follows.
    Publish,
    /// An HTTP report about that same commit.
    Report,
    /// An HTTP report about any other ref, whose code nobody may have reviewed.
    Preview,
}

impl Purpose {
    /// Whether the code is trusted with the env's [`Secrets`].
    pub fn gets_secrets(self, env: &KonfigEnv) -> bool {
        match self {
            Purpose::Publish | Purpose::Report => true,
            Purpose::Preview => env.spec.previews.env_from,
        }
    }

    fn secrets(self, env: &KonfigEnv, variables: &Variables) -> Result<Option<Secrets>> {
        if !self.gets_secrets(env) {
            return Ok(None);
        }
        Ok(Some(Secrets { variables: variables.values()?, mask: variables.mask() }))
    }

    fn tool_cache(self, cache: ToolCacheSettings) -> ToolCacheUse {
        match self {
            Purpose::Publish => ToolCacheUse::Own(cache),
            Purpose::Report | Purpose::Preview => ToolCacheUse::CopyOf(cache),
        }
    }
}

/// What a render is made of.
#[derive(Clone, Copy)]
pub struct RenderRequest<'a> {
    pub purpose: Purpose,
    pub slots: &'a Slots,
    pub env: &'a KonfigEnv,
    pub source: &'a Snapshot,
    pub variables: &'a Variables,
    /// Validation sees the cluster's CRDs as of this time or later.
    pub since: Instant,
}

impl Services {
    /// Renders and validates in the sandbox.
    pub async fn render(&self, request: &RenderRequest<'_>, keep: Option<Keep>) -> Result<CheckedRender> {
        let RenderRequest { purpose, slots, env, source, variables, since } = *request;
        let job = RenderJob {
            secrets: purpose.secrets(env, variables)?,
            tool_cache: purpose.tool_cache(self.cache_dir.tool_cache(env)),
            draw_key: draw_key(env),
            keep,
            objects: source.objects().to_owned(),
            commit: source.commit,
            start: env.spec.source.path.clone(),
            context: context(env),
            confinement: self.confinement(env, variables)?,
            validation: self.validation(env, since).await?,
            target_path: env.spec.target.path.clone(),
            controller_mask: CONTROLLER_MASK.clone(),
        };
        let result = sandbox::render(slots, job).await;
        if result.as_ref().is_err_and(|failure| failure.kind() == Kind::CacheDamaged) {
            // The next try then fetches afresh.
            source.discard();
        }
        result
    }

    /// A preview gets the registries too, or no change of a private chart's version could be previewed.
    fn confinement(&self, env: &KonfigEnv, variables: &Variables) -> Result<Confinement> {
        Ok(Confinement {
            registries: variables.registries()?,
            chart_cache: self.cache_dir.charts(env),
            scratch: self.cache_dir.scratch(),
            allowed_hosts: self.settings.allowed_hosts.clone(),
            tool_variables: TOOL_VARIABLES.clone(),
            memory_bytes: usize::try_from(self.settings.limits.memory).unwrap_or(usize::MAX),
        })
    }

    async fn validation(&self, env: &KonfigEnv, since: Instant) -> Result<validate::Options> {
        let wanted = &env.spec.validation;
        let schema = wanted.level == Level::Schema;
        Ok(validate::Options {
            schema,
            strict: wanted.level == Level::Strict,
            crds: if schema { self.crds.get(&self.cluster, since).await? } else { Vec::new() },
            ignore_missing_schemas: wanted.ignore_missing_schemas,
            k8s_version: env.spec.k8s_version.clone(),
            schema_locations: self.settings.schema_locations.clone(),
            silence: wanted.silence.clone(),
            deny_warnings: wanted.deny_warnings,
            destination: Some(validate::Destination {
                url: git_url::scrub_url(env.target_url()),
                branch: synced_branch(env).to_owned(),
                path: String::new(),
            }),
            layout: None,
            allow_plaintext_secrets: Some(env.spec.guards.allow_plaintext_secrets.clone()),
        })
    }
}

/// Covers every secret value that the controller knows to be around an env: its variables, and the controller's own.
pub fn mask(variables: &Variables) -> Mask {
    CONTROLLER_MASK.union(&variables.mask())
}

pub fn output_tree(output: &RenderedFiles) -> Result<OutputTree> {
    let files = output.files.iter().map(|(path, text)| (path.as_str(), &**text));
    OutputTree::new(files, output.app_folders.iter().map(String::as_str))
}

/// The uid is random, is known to every replica, and never goes into git.
pub fn draw_key(env: &KonfigEnv) -> DrawKey {
    DrawKey(env.uid().to_owned())
}

pub fn provenance(env: &KonfigEnv, variables: &Variables, output: &RenderedFiles) -> Provenance {
    let RenderedFiles { inputs, draws, .. } = output;
    Provenance {
        input_digest: input_digest(env, variables, inputs),
        renderer: Renderer::of(inputs),
        draws: draws.clone(),
    }
}

/// The marker's `inputDigest`. Two renders with the same digest and renderer give the same output, apart from random
/// values. Stored digests must stay comparable, so how it is made may not change.
pub fn input_digest(env: &KonfigEnv, variables: &Variables, inputs: &Inputs) -> String {
    let mut digest = Digest::new();
    digest.add("1").add(&env.spec.source.path).add(serde_json::json!(context(env)).to_string());
    variables.add_versions_to(&mut digest);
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

/// The branch that Argo CD syncs. With GitOps Promoter that is `<active>`, into which Promoter merges the target
/// branch, `<active>-next` or `<active>-next/<path>`.
fn synced_branch(env: &KonfigEnv) -> &str {
    let branch = &env.spec.target.branch;
    if env.spec.target.promoter.is_none() {
        return branch;
    }
    branch.split_once("-next/").map(|(active, _)| active).or(branch.strip_suffix("-next")).unwrap_or(branch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_code_gets_secrets_and_only_a_reconcile_changes_the_tool_cache() {
        let variables = Variables::from_secret("PASSWORD", "hunter2");
        for (purpose, opts_in, gets_secrets, owns_cache) in [
            (Purpose::Publish, false, true, true),
            (Purpose::Report, false, true, false),
            (Purpose::Preview, false, false, false),
            (Purpose::Preview, true, true, false),
        ] {
            let mut env = KonfigEnv::example();
            env.spec.previews.env_from = opts_in;
            let secrets = purpose.secrets(&env, &variables).unwrap();
            let seen = secrets.map(|it| (it.variables["PASSWORD"].clone(), it.mask.apply("hunter2")));
            assert_eq!(seen, gets_secrets.then(|| ("hunter2".to_owned(), "<redacted>".to_owned())), "{purpose:?}");

            let cache =
                ToolCacheSettings { folder: "/cache".into(), salt: Vec::new(), ciphertext: true, random_values: true };
            assert_eq!(matches!(purpose.tool_cache(cache), ToolCacheUse::Own(_)), owns_cache, "{purpose:?}");
        }
    }
}
