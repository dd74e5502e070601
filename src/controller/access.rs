//! Turns what a spec names into what the steps work with: repositories, variables and the author of commits.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::Context;
use super::outcome::Problem;
use super::references::{Content, Kind, Reference};
use crate::api::{KonfigEnv, SecretRef};
use crate::digest::Digest;
use crate::git::{Repository, Revision, Signer};
use crate::publish::{Author, Target};
use crate::sandbox::Mask;

/// The values of `spec.envFrom`.
#[derive(Default)]
pub struct Variables {
    sources: Vec<(Kind, String, Arc<Content>)>,
}

impl Variables {
    pub async fn of(env: &KonfigEnv, ctx: &Context) -> Result<Self, Problem> {
        let mut sources = Vec::new();
        for source in &env.spec.env_from {
            let Some((reference, is_optional)) = Reference::to_variables(env, source) else { continue };
            match ctx.references.get(&ctx.cluster, &reference).await? {
                Some(content) => sources.push((reference.kind, source.prefix.clone().unwrap_or_default(), content)),
                None if is_optional => {}
                None => return Err(missing(&reference)),
            }
        }
        Ok(Variables { sources })
    }

    /// Fails for a value that is not text, which code would otherwise see garbled.
    pub fn values(&self) -> Result<BTreeMap<String, String>, Problem> {
        let entries = self.sources.iter().flat_map(|(_, prefix, it)| it.data.iter().map(move |entry| (prefix, entry)));
        let decoded = entries.map(|(prefix, (key, value))| match String::from_utf8(value.clone()) {
            Ok(text) => Ok((format!("{prefix}{key}"), text)),
            Err(_) => Err(Problem::lasting("InvalidVariable", format!("the envFrom key `{key}` is not UTF-8 text"))),
        });
        decoded.collect()
    }

    /// Covers the values that came from Secrets, and `others`.
    pub fn mask<'a>(&'a self, others: impl Iterator<Item = &'a str>) -> Mask {
        let secrets = self.sources.iter().filter(|(kind, ..)| *kind == Kind::Secret);
        let values = secrets.flat_map(|(.., content)| content.data.values());
        Mask::of(values.filter_map(|value| str::from_utf8(value).ok()).chain(others))
    }

    /// Adds their versions, never their values: the digest is published.
    pub fn add_to(&self, digest: &mut Digest) {
        digest.add(self.sources.len().to_string());
        for (_, prefix, content) in &self.sources {
            digest.add(prefix).add(&content.version);
        }
    }
}

pub fn revision(env: &KonfigEnv) -> Revision {
    let reference = env.spec.source.reference.clone().unwrap_or_default();
    let named = reference.branch.map(Revision::Branch).or(reference.tag.map(Revision::Tag));
    reference.commit.map(Revision::Commit).or(named).unwrap_or(Revision::Head)
}

pub async fn source(env: &KonfigEnv, ctx: &Context) -> Result<Repository, Problem> {
    repository(env, ctx, &env.spec.source.url, env.spec.source.secret_ref.as_ref()).await
}

pub async fn target_repository(env: &KonfigEnv, ctx: &Context) -> Result<Repository, Problem> {
    repository(env, ctx, env.target_url(), env.target_secret()).await
}

pub async fn target(env: &KonfigEnv, ctx: &Context, path: &str) -> Result<Target, Problem> {
    Ok(Target::new(target_repository(env, ctx).await?, &env.spec.target.branch, path)?)
}

pub async fn author(env: &KonfigEnv, ctx: &Context) -> Result<Author, Problem> {
    let key = secret(env, ctx, env.signing_secret()).await?;
    let signer = key.map(|key| Signer::from_secret(&key.data)).transpose()?;
    let commit = env.spec.target.commit.clone().unwrap_or_default();
    Ok(Author { name: commit.author_name, email: commit.author_email, signer })
}

async fn repository(
    env: &KonfigEnv,
    ctx: &Context,
    url: &str,
    name: Option<&SecretRef>,
) -> Result<Repository, Problem> {
    let credential = secret(env, ctx, name).await?;
    Ok(ctx.git.repository(env.namespace(), url, credential.as_ref().map(|secret| &secret.data))?)
}

async fn secret(env: &KonfigEnv, ctx: &Context, name: Option<&SecretRef>) -> Result<Option<Arc<Content>>, Problem> {
    let Some(name) = name else { return Ok(None) };
    let reference = Reference::to_secret(env, name);
    ctx.references.get(&ctx.cluster, &reference).await?.ok_or_else(|| missing(&reference)).map(Some)
}

/// Not a stall: objects that are applied together arrive in any order.
fn missing(reference: &Reference) -> Problem {
    Problem::transient(&format!("{:?}NotFound", reference.kind), format!("{reference} does not exist"))
}
