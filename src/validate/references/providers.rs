//! The Secrets, ConfigMaps, ServiceAccounts and PersistentVolumeClaims that will exist once a render is applied, either
//! because it holds them or because an operator makes them from one of its objects.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::namespace_index::NamespaceIndex;
use super::pods::Pod;
use super::{Object, hooks};
use crate::manifest::File;
use crate::manifest::object::{is_sops_ciphertext, text};
use crate::manifest::value::Value;
use crate::validate::checks::Check;

/// The kinds of object that a pod can refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Secret,
    ConfigMap,
    ServiceAccount,
    Claim,
}

impl Kind {
    /// Splits a key of the dependency graph, such as `Secret:db`, into kind and name. `None` for any other kind.
    pub fn of_dependency(key: &str) -> Option<(Kind, &str)> {
        match key.split_once(':')? {
            ("Secret", name) => Some((Kind::Secret, name)),
            ("ConfigMap", name) => Some((Kind::ConfigMap, name)),
            ("ServiceAccount", name) => Some((Kind::ServiceAccount, name)),
            ("Pvc", name) => Some((Kind::Claim, name)),
            _ => None,
        }
    }

    /// The check that reports a reference to a missing object of this kind.
    pub fn missing_check(self) -> Check {
        match self {
            Kind::Secret => Check::MissingSecret,
            Kind::ConfigMap => Check::MissingConfigMap,
            Kind::ServiceAccount => Check::MissingServiceAccount,
            Kind::Claim => Check::MissingClaim,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Secret => "Secret",
            Kind::ConfigMap => "ConfigMap",
            Kind::ServiceAccount => "ServiceAccount",
            Kind::Claim => "PersistentVolumeClaim",
        })
    }
}

/// The file that provides an object: it holds the object itself, or the resource that an operator makes it from.
pub struct Provider<'a> {
    pub file: &'a File,
    keys: Keys<'a>,
}

impl Provider<'_> {
    /// False only if the provided Secret or ConfigMap is known to lack `key`.
    pub fn may_hold(&self, key: &str) -> bool {
        match self.keys {
            Keys::Unknown => true,
            Keys::Of(maps) => maps.iter().filter_map(|map| map.as_object()).any(|map| map.get(key).is_some()),
            Keys::Listed(items) => items.iter().any(|item| text(item.get("secretKey")) == key),
        }
    }
}

/// The keys that a provided Secret or ConfigMap will have.
#[derive(Clone, Copy)]
enum Keys<'a> {
    /// The keys cannot be told from the render.
    Unknown,
    /// The keys of these mappings. One whose value is null counts, as the API server makes that an empty string.
    Of([&'a Value; 2]),
    /// The `secretKey` of each item, as in the `data` of an ExternalSecret.
    Listed(&'a [Value]),
}

impl<'a> Keys<'a> {
    fn of_secret(secret: &'a Value) -> Self {
        let maps = [secret.get("data"), secret.get("stringData")];
        // An empty Secret exists for something else to fill in, and Kubernetes adds keys to a service account token.
        let is_filled_later = maps.iter().all(|map| map.members().next().is_none())
            || text(secret.get("type")) == "kubernetes.io/service-account-token";
        if is_filled_later { Keys::Unknown } else { Keys::Of(maps) }
    }
}

/// An index of all that a render provides.
pub struct Providers<'a> {
    by_name: NamespaceIndex<'a, (Kind, &'a str), Provider<'a>>,
    /// The claim templates of the StatefulSets, keyed by the name of the template and that of the StatefulSet.
    claim_templates: NamespaceIndex<'a, (&'a str, &'a str), ()>,
    /// CloudNativePG clusters, which make Secrets named `<cluster>-<role>`.
    databases: NamespaceIndex<'a, &'a str, ()>,
    made_by_hooks: NamespaceIndex<'a, &'a str, ()>,
    /// The Secrets of SopsSecrets whose names are encrypted, by the length of the name, which is all that shows.
    encrypted_names: NamespaceIndex<'a, usize, ()>,
}

impl<'a> Providers<'a> {
    pub fn of(objects: &[Object<'a>], pods: &[Pod<'a>]) -> Self {
        let mut providers = Providers {
            by_name: NamespaceIndex::new(),
            claim_templates: NamespaceIndex::new(),
            databases: NamespaceIndex::new(),
            made_by_hooks: hooks::made_secrets(objects, pods),
            encrypted_names: NamespaceIndex::new(),
        };
        for object in objects {
            providers.add(*object);
        }
        providers
    }

    pub fn find(&self, kind: Kind, namespace: &'a str, name: &'a str) -> impl Iterator<Item = &Provider<'a>> {
        self.by_name.find((kind, name), namespace)
    }

    /// Whether Kubernetes, an operator or a hook makes this object, under a name that no field of the render gives.
    pub fn is_made_by_cluster(&self, kind: Kind, namespace: &'a str, name: &'a str) -> bool {
        let (stem, suffix) = name.rsplit_once('-').unwrap_or_default();
        match kind {
            Kind::ServiceAccount => name == "default",
            Kind::ConfigMap => name == "kube-root-ca.crt",
            Kind::Secret => {
                self.databases.count(stem, namespace) > 0
                    || self.made_by_hooks.count(name, namespace) > 0
                    || self.encrypted_names.count(name.len(), namespace) > 0
            }
            Kind::Claim => {
                // A StatefulSet's claims are named `<template>-<set>-<ordinal>`. Both names may hold dashes, so try
                // each split.
                let mut splits = stem.match_indices('-').map(|(at, _)| (&stem[..at], &stem[at + 1..]));
                suffix.parse::<u32>().is_ok() && splits.any(|names| self.claim_templates.count(names, namespace) > 0)
            }
        }
    }

    fn add(&mut self, Object { file, id }: Object<'a>) {
        let object = &file.object;
        let spec = object.get("spec");
        // If the name of the Secret to be made is absent or encrypted, assume that it is this object's own name.
        let or_own_name = |name: &'a Value| match name.as_str() {
            Some(text) if !is_sops_ciphertext(name) => text,
            _ => id.name,
        };
        let mut add =
            |kind, namespace, name, keys| self.by_name.insert((kind, name), namespace, Provider { file, keys });
        let mut secret = |name, keys| add(Kind::Secret, id.namespace, name, keys);
        match (id.group, id.kind) {
            ("", "Secret") => secret(id.name, Keys::of_secret(object)),
            ("", "ConfigMap") => {
                add(Kind::ConfigMap, id.namespace, id.name, Keys::Of([object.get("data"), object.get("binaryData")]));
            }
            ("", "ServiceAccount") => add(Kind::ServiceAccount, id.namespace, id.name, Keys::Unknown),
            ("", "PersistentVolumeClaim") => add(Kind::Claim, id.namespace, id.name, Keys::Unknown),
            ("apps", "StatefulSet") => {
                for template in spec.get("volumeClaimTemplates").items() {
                    self.claim_templates.insert((text(template.at(&["metadata", "name"])), id.name), id.namespace, ());
                }
            }
            (_, "SopsSecret") => {
                let mut has_own_name = false;
                for template in spec.get("secretTemplates").items() {
                    let name = template.get("name");
                    let length = plaintext_length(name);
                    let may_be_own = length.is_none_or(|length| length == id.name.len());
                    if may_be_own {
                        secret(or_own_name(name), Keys::of_secret(template));
                    }
                    // Only one of the templates can have the SopsSecret's own name.
                    if let Some(length) = length
                        && (!may_be_own || std::mem::replace(&mut has_own_name, true))
                    {
                        self.encrypted_names.insert(length, id.namespace, ());
                    }
                }
            }
            (_, "SealedSecret") => {
                secret(id.name, Keys::Of([spec.get("encryptedData"), spec.at(&["template", "data"])]))
            }
            (_, "ExternalSecret") => secret(or_own_name(spec.at(&["target", "name"])), external_keys(spec)),
            (_, "ClusterExternalSecret") => {
                let inner = spec.get("externalSecretSpec");
                let name =
                    inner.at(&["target", "name"]).as_str().unwrap_or(or_own_name(spec.get("externalSecretName")));
                add(Kind::Secret, "", name, external_keys(inner));
            }
            ("cert-manager.io", "Certificate") => secret(text(spec.get("secretName")), Keys::Unknown),
            ("trust.cert-manager.io", "Bundle") => add(Kind::ConfigMap, "", id.name, Keys::Unknown),
            ("networking.k8s.io", "Ingress") if asks_for_certificate(object) => {
                for tls in spec.get("tls").items() {
                    secret(text(tls.get("secretName")), Keys::Unknown);
                }
            }
            ("secrets.hashicorp.com", _) => secret(text(spec.at(&["destination", "name"])), Keys::Unknown),
            (_, "OnePasswordItem") => secret(id.name, Keys::Unknown),
            (_, "SecretProviderClass") => {
                for secret_object in spec.get("secretObjects").items() {
                    secret(text(secret_object.get("secretName")), Keys::Unknown);
                }
            }
            ("postgresql.cnpg.io", "Cluster") => self.databases.insert(id.name, id.namespace, ()),
            _ => {}
        }
    }
}

/// The data in a ciphertext of sops is as long as its plaintext. `None` for any other value.
fn plaintext_length(value: &Value) -> Option<usize> {
    let data = text(value).strip_prefix("ENC[")?.split(',').find_map(|part| part.strip_prefix("data:"))?;
    Some(BASE64_STANDARD.decode(data).ok()?.len())
}

/// The keys of the Secret that an ExternalSecret makes. They are known only if `data` is their one source: `dataFrom`,
/// a template, or merging into an existing Secret can each add others.
fn external_keys(spec: &Value) -> Keys<'_> {
    let target = spec.get("target");
    let is_listed = spec.get("dataFrom").items().is_empty()
        && ["data", "templateFrom"].iter().all(|source| target.at(&["template", source]).is_null())
        && text(target.get("creationPolicy")) != "Merge";
    if is_listed { Keys::Listed(spec.get("data").items()) } else { Keys::Unknown }
}

fn asks_for_certificate(ingress: &Value) -> bool {
    let mut names = ingress.at(&["metadata", "annotations"]).members().map(|(name, _)| name);
    names.any(|name| name.starts_with("cert-manager.io/") || name == "kubernetes.io/tls-acme")
}
