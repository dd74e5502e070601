//! What a render is given from Secrets and ConfigMaps: the values of `spec.envFrom`, and the logins of `spec.helm`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Services;
use super::references::{Content, ObjectKind, ObjectReference};
use crate::api::{ChartRepository, KonfigEnv};
use crate::base::digest::Digest;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::mask::Mask;
use crate::git::Keys;
use crate::world::Registry;

/// A secret value that is a part of these words is not masked. It tells nothing, and a diff, which parses masked text,
/// needs these words to find the values that it must hide.
const STRUCTURE: &str = "true false null apiVersion metadata stringData encryptedData secretTemplates \
    kind: Secret kind: SopsSecret kind: SealedSecret kubectl.kubernetes.io/last-applied-configuration annotations";

#[derive(Clone, Default)]
pub struct Variables {
    /// In the order of the spec.
    sources: Vec<Source>,
}

#[derive(Clone)]
enum Source {
    EnvFrom(EnvFrom),
    /// The Secret of an entry of `spec.helm.repositories`. Project code never sees it.
    Registry(ChartRepository, Arc<Content>),
}

#[derive(Clone)]
struct EnvFrom {
    is_secret: bool,
    prefix: String,
    content: Arc<Content>,
}

impl Variables {
    pub async fn of(env: &KonfigEnv, services: &Services) -> Result<Self> {
        let Variables { mut sources } = Self::of_registries(env, services).await?;
        for source in &env.spec.env_from {
            let Some((reference, is_optional)) = ObjectReference::to_variables(env, source) else { continue };
            match services.references.get(&services.cluster, &reference).await? {
                Some(content) => sources.push(Source::EnvFrom(EnvFrom {
                    is_secret: reference.kind == ObjectKind::Secret,
                    prefix: source.prefix.clone().unwrap_or_default(),
                    content,
                })),
                None if is_optional => {}
                None => return Err(reference.not_found()),
            }
        }
        Ok(Variables { sources })
    }

    /// Without `spec.envFrom`.
    pub async fn of_registries(env: &KonfigEnv, services: &Services) -> Result<Self> {
        let mut sources = Vec::new();
        for repository in env.chart_repositories() {
            let reference = ObjectReference::to_secret(env, &repository.secret_ref);
            let content = services.references.get(&services.cluster, &reference).await?;
            sources.push(Source::Registry(repository.clone(), content.ok_or_else(|| reference.not_found())?));
        }
        Ok(Variables { sources })
    }

    /// Fails for a Secret that cannot be what was meant.
    pub fn registries(&self) -> Result<Vec<Registry>> {
        let read = |(repository, content): (&ChartRepository, &Content)| {
            let [username, password, ca] =
                ["username", "password", "ca.crt"].map(|key| Keys(Some(&content.data)).get(&[key]));
            let (url, secret) = (repository.url.clone(), repository.secret_ref.name.clone());
            if username.is_some() != password.is_some() || (username.is_none() && ca.is_none()) {
                let message = format!(
                    "the Secret {secret}, for {url}, needs `username` and `password`, or `ca.crt`, or all three"
                );
                return Err(Failure::of(Kind::AuthenticationFailed, message));
            }
            Ok(Registry { url, secret, login: username.zip(password), ca })
        };
        self.registry_secrets().map(read).collect()
    }

    /// By name. Fails for a value that is not text, which code would otherwise see garbled.
    pub fn values(&self) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        for EnvFrom { prefix, content, .. } in self.env_from() {
            for (key, bytes) in &content.data {
                let text = str::from_utf8(bytes).map_err(|_| {
                    Failure::of(Kind::InvalidVariable, format!("the envFrom key `{key}` is not UTF-8 text"))
                })?;
                values.insert(format!("{prefix}{key}"), text.to_owned());
            }
        }
        Ok(values)
    }

    /// Covers the values that came from Secrets.
    pub fn mask(&self) -> Mask {
        let secrets = self.env_from().filter(|source| source.is_secret);
        mask_of(secrets.flat_map(|source| source.content.data.values()).filter_map(|value| str::from_utf8(value).ok()))
    }

    /// Changes with the spec, with konfig's annotations, and with any of these Secrets and ConfigMaps.
    pub fn request_digest(&self, env: &KonfigEnv) -> Digest {
        let mut digest = env.request_digest();
        self.add_versions_to(&mut digest);
        for (_, content) in self.registry_secrets() {
            digest.add(&content.version);
        }
        digest
    }

    /// Adds the version of each source of `spec.envFrom`, and never a value: the digest ends up in the marker, which
    /// others can read. A registry's login is left out, since it has no bearing on the output.
    pub fn add_versions_to(&self, digest: &mut Digest) {
        digest.add(self.env_from().count().to_string());
        for source in self.env_from() {
            digest.add(&source.prefix).add(&source.content.version);
        }
    }

    fn env_from(&self) -> impl Iterator<Item = &EnvFrom> {
        self.sources.iter().filter_map(|source| if let Source::EnvFrom(it) = source { Some(it) } else { None })
    }

    fn registry_secrets(&self) -> impl Iterator<Item = (&ChartRepository, &Content)> {
        self.sources.iter().filter_map(|source| match source {
            Source::Registry(repository, content) => Some((repository, &**content)),
            Source::EnvFrom(_) => None,
        })
    }
}

/// A mask that leaves the structure of manifests readable.
pub fn mask_of<'a>(values: impl IntoIterator<Item = &'a str>) -> Mask {
    Mask::of(values.into_iter().filter(|value| !STRUCTURE.contains(value.trim())))
}

#[cfg(test)]
impl Variables {
    /// As if `spec.envFrom` named one Secret with this key and value.
    pub fn from_secret(key: &str, value: &str) -> Self {
        let content = Content { version: "1".to_owned(), data: [(key.to_owned(), value.into())].into() };
        let source = EnvFrom { is_secret: true, prefix: String::new(), content: Arc::new(content) };
        Variables { sources: vec![Source::EnvFrom(source)] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_tell_nothing_leave_text_readable() {
        assert_eq!(mask_of(["", "1", "true", "data"]).apply("data: [1, true]"), "data: [1, true]");
    }
}
