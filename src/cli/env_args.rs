//! The arguments that every rendering command shares.

use super::stdout::say;
use crate::base::failure::{Failure, Result};
use crate::world::RenderContext;

#[derive(clap::Args)]
pub struct EnvArgs {
    /// The env to render: a key of `envs` in konfig.json, or the name of a file `env/<ENV>.ts`
    pub env: String,
    #[command(flatten)]
    context: ContextArgs,
}

/// The render context, but for the env.
#[derive(clap::Args)]
pub struct ContextArgs {
    /// The cluster to render for; also a level of the output path
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The Kubernetes version that manifests see
    #[arg(long, value_name = "VERSION")]
    pub k8s_version: Option<String>,
    /// A flag that manifests see; repeatable
    #[arg(long = "flag", value_name = "KEY=VALUE", value_parser = parse_flag)]
    flags: Vec<(String, String)>,
}

impl ContextArgs {
    pub fn of(&self, env: &str) -> RenderContext {
        // A repeated key keeps its first position and its last value.
        let flags: indexmap::IndexMap<_, _> = self.flags.iter().cloned().collect();
        RenderContext {
            env: env.to_owned(),
            cluster: self.cluster.clone(),
            k8s_version: self.k8s_version.clone(),
            flags: flags.into_iter().collect(),
        }
    }
}

impl EnvArgs {
    pub fn context(&self) -> RenderContext {
        self.context.of(&self.env)
    }

    /// Passes `result` on. With `is_json`, it first prints a failure as the one JSON value that `--log json` and
    /// `--format json` promise on standard output.
    pub fn printing_failure<T>(&self, is_json: bool, result: Result<T>) -> Result<T> {
        if is_json && let Err(failure) = &result {
            say(failure_as_json(Some(&self.env), failure));
        }
        result
    }
}

pub fn failure_as_json(env: Option<&str>, failure: &Failure) -> serde_json::Value {
    serde_json::json!({"env": env, "error": failure.tag, "message": failure.summary()})
}

fn parse_flag(text: &str) -> Result<(String, String), &'static str> {
    match text.split('=').collect::<Vec<_>>()[..] {
        [key, value] if !key.is_empty() && !value.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err("expected KEY=VALUE, with exactly one `=` and neither side empty"),
    }
}
