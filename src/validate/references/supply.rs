//! The Secrets, ConfigMaps, accounts and claims that a render brings into being, itself or through an operator.

use std::fmt;

use super::Object;
use super::scoped::Scoped;
use crate::manifest::File;
use crate::manifest::object::{is_sops_ciphertext, text};
use crate::manifest::value::Value;
use crate::validate::checks::Check;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Secret,
    ConfigMap,
    ServiceAccount,
    Claim,
}

impl Kind {
    /// Reads a key of the dependency graph.
    pub fn of_dependency(key: &str) -> Option<(Kind, &str)> {
        match key.split_once(':')? {
            ("Secret", name) => Some((Kind::Secret, name)),
            ("ConfigMap", name) => Some((Kind::ConfigMap, name)),
            ("ServiceAccount", name) => Some((Kind::ServiceAccount, name)),
            ("Pvc", name) => Some((Kind::Claim, name)),
            _ => None,
        }
    }

    /// The check that reports a missing one.
    pub fn check(self) -> Check {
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

pub struct Supplier<'a> {
    pub file: &'a File,
    keys: Keys<'a>,
}

impl Supplier<'_> {
    pub fn may_hold(&self, key: &str) -> bool {
        match self.keys {
            Keys::Unknown => true,
            Keys::Of(maps) => maps.iter().any(|map| !map.get(key).is_null()),
            Keys::Listed(items) => items.iter().any(|item| text(item.get("secretKey")) == key),
        }
    }
}

#[derive(Clone, Copy)]
enum Keys<'a> {
    /// Only the cluster will know.
    Unknown,
    /// The keys of these mappings.
    Of([&'a Value; 2]),
    /// The `secretKey` of each item.
    Listed(&'a [Value]),
}

impl<'a> Keys<'a> {
    fn of_secret(secret: &'a Value) -> Self {
        let maps = [secret.get("data"), secret.get("stringData")];
        // An empty Secret is there to be filled in by someone, and the cluster adds to a token's.
        let is_filled_later = maps.iter().all(|map| map.members().next().is_none())
            || text(secret.get("type")) == "kubernetes.io/service-account-token";
        if is_filled_later { Keys::Unknown } else { Keys::Of(maps) }
    }
}

pub struct Supply<'a> {
    suppliers: Scoped<'a, (Kind, &'a str), Supplier<'a>>,
    /// The claim templates of each StatefulSet, under the template's name and the set's.
    claim_templates: Scoped<'a, (&'a str, &'a str), ()>,
    /// CloudNativePG clusters, which make Secrets named `<cluster>-<role>`.
    databases: Scoped<'a, &'a str, ()>,
}

impl<'a> Supply<'a> {
    pub fn of(objects: &[Object<'a>]) -> Self {
        let mut supply = Supply { suppliers: Scoped::new(), claim_templates: Scoped::new(), databases: Scoped::new() };
        objects.iter().for_each(|object| supply.add(*object));
        supply
    }

    pub fn find(&self, kind: Kind, namespace: &'a str, name: &'a str) -> impl Iterator<Item = &Supplier<'a>> {
        self.suppliers.find((kind, name), namespace)
    }

    pub fn is_made_by_cluster(&self, kind: Kind, namespace: &'a str, name: &'a str) -> bool {
        let (stem, suffix) = name.rsplit_once('-').unwrap_or_default();
        match kind {
            Kind::ServiceAccount => name == "default",
            Kind::ConfigMap => name == "kube-root-ca.crt",
            Kind::Secret => self.databases.count(stem, namespace) > 0,
            Kind::Claim => {
                let mut splits = stem.match_indices('-').map(|(at, _)| (&stem[..at], &stem[at + 1..]));
                suffix.parse::<u32>().is_ok() && splits.any(|names| self.claim_templates.count(names, namespace) > 0)
            }
        }
    }

    fn add(&mut self, Object { file, id }: Object<'a>) {
        let (object, spec) = (&file.object, file.object.get("spec"));
        let or_own = |name: &'a Value| name.as_str().filter(|_| !is_sops_ciphertext(name)).unwrap_or(id.name);
        let mut add =
            |kind, namespace, name, keys| self.suppliers.insert((kind, name), namespace, Supplier { file, keys });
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
                for template in spec.get("secretTemplates").items() {
                    secret(or_own(template.get("name")), Keys::of_secret(template));
                }
            }
            (_, "SealedSecret") => {
                secret(id.name, Keys::Of([spec.get("encryptedData"), spec.at(&["template", "data"])]))
            }
            (_, "ExternalSecret") => secret(or_own(spec.at(&["target", "name"])), external_keys(spec)),
            (_, "ClusterExternalSecret") => {
                let inner = spec.get("externalSecretSpec");
                let name = inner.at(&["target", "name"]).as_str().unwrap_or(or_own(spec.get("externalSecretName")));
                add(Kind::Secret, "", name, external_keys(inner));
            }
            ("cert-manager.io", "Certificate") => secret(text(spec.get("secretName")), Keys::Unknown),
            ("trust.cert-manager.io", "Bundle") => add(Kind::ConfigMap, "", id.name, Keys::Unknown),
            ("networking.k8s.io", "Ingress") if asks_for_certificate(object) => {
                spec.get("tls").items().iter().for_each(|tls| secret(text(tls.get("secretName")), Keys::Unknown));
            }
            ("secrets.hashicorp.com", _) => secret(text(spec.at(&["destination", "name"])), Keys::Unknown),
            (_, "OnePasswordItem") => secret(id.name, Keys::Unknown),
            (_, "SecretProviderClass") => {
                spec.get("secretObjects")
                    .items()
                    .iter()
                    .for_each(|it| secret(text(it.get("secretName")), Keys::Unknown));
            }
            ("postgresql.cnpg.io", "Cluster") => self.databases.insert(id.name, id.namespace, ()),
            _ => {}
        }
    }
}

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
