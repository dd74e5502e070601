//! The values of `spec.envFrom`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Services;
use super::references::{Content, ObjectKind, ObjectReference};
use crate::api::KonfigEnv;
use crate::base::digest::Digest;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::mask::Mask;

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
struct Source {
    is_secret: bool,
    prefix: String,
    content: Arc<Content>,
}

impl Variables {
    pub async fn of(env: &KonfigEnv, services: &Services) -> Result<Self> {
        let mut sources = Vec::new();
        for source in &env.spec.env_from {
            let Some((reference, is_optional)) = ObjectReference::to_variables(env, source) else { continue };
            match services.references.get(&services.cluster, &reference).await? {
                Some(content) => sources.push(Source {
                    is_secret: reference.kind == ObjectKind::Secret,
                    prefix: source.prefix.clone().unwrap_or_default(),
                    content,
                }),
                None if is_optional => {}
                None => return Err(reference.not_found()),
            }
        }
        Ok(Variables { sources })
    }

    /// By name. Fails for a value that is not text, which code would otherwise see garbled.
    pub fn values(&self) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        for Source { prefix, content, .. } in &self.sources {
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
        let secrets = self.sources.iter().filter(|source| source.is_secret);
        mask_of(secrets.flat_map(|source| source.content.data.values()).filter_map(|value| str::from_utf8(value).ok()))
    }

    /// Changes with the spec, with konfig's annotations, and with any source of `spec.envFrom`.
    pub fn request_digest(&self, env: &KonfigEnv) -> Digest {
        let mut digest = env.request_digest();
        self.add_versions_to(&mut digest);
        digest
    }

    /// Adds the version of each source, and never a value: the digest ends up in the marker, which others can read.
    pub fn add_versions_to(&self, digest: &mut Digest) {
        digest.add(self.sources.len().to_string());
        for source in &self.sources {
            digest.add(&source.prefix).add(&source.content.version);
        }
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
        Variables { sources: vec![Source { is_secret: true, prefix: String::new(), content: Arc::new(content) }] }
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
