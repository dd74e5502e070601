//! The Secrets and ConfigMaps that envs name. Each is read once, and again when the watch says that it changed.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Api;
use kube::api::ObjectMeta;
use tokio::sync::OnceCell;

use super::cluster::Cluster;
use crate::api::{EnvFrom, KonfigEnv, SecretRef};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::lock;
use crate::git::SecretData;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    Secret,
    ConfigMap,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectReference {
    pub kind: ObjectKind,
    pub namespace: String,
    pub name: String,
}

impl ObjectReference {
    pub fn to_secret(env: &KonfigEnv, secret: &SecretRef) -> Self {
        ObjectReference { kind: ObjectKind::Secret, namespace: env.namespace().to_owned(), name: secret.name.clone() }
    }

    /// The object that `source` names, and whether it is optional.
    pub fn to_variables(env: &KonfigEnv, source: &EnvFrom) -> Option<(Self, bool)> {
        let secret = source.secret_ref.as_ref().map(|it| (ObjectKind::Secret, it));
        let (kind, it) = secret.or(source.config_map_ref.as_ref().map(|it| (ObjectKind::ConfigMap, it)))?;
        Some((ObjectReference { kind, namespace: env.namespace().to_owned(), name: it.name.clone() }, it.optional))
    }

    /// The failure for an object that does not exist.
    pub fn not_found(&self) -> Failure {
        let kind = match self.kind {
            ObjectKind::Secret => Kind::SecretNotFound,
            ObjectKind::ConfigMap => Kind::ConfigMapNotFound,
        };
        Failure::of(kind, format!("{self} does not exist"))
    }

    /// Every object that the env's spec names.
    pub fn all_of(env: &KonfigEnv) -> impl Iterator<Item = Self> {
        let secrets = [env.spec.source.secret_ref.as_ref(), env.target_secret(), env.signing_secret()];
        let variables = env.spec.env_from.iter().filter_map(|source| Some(Self::to_variables(env, source)?.0));
        let of_charts = env.chart_repositories().iter().map(|repository| &repository.secret_ref);
        secrets.into_iter().flatten().chain(of_charts).map(|secret| Self::to_secret(env, secret)).chain(variables)
    }
}

impl fmt::Display for ObjectReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}/{}", self.kind, self.namespace, self.name)
    }
}

pub struct Content {
    /// The uid and resourceVersion. It changes whenever the data does, and unlike a hash of the data it may be published.
    pub version: String,
    pub data: SecretData,
}

impl Content {
    fn new(metadata: ObjectMeta, data: impl Iterator<Item = (String, Vec<u8>)>) -> Arc<Self> {
        let (uid, resource_version) = (metadata.uid.unwrap_or_default(), metadata.resource_version.unwrap_or_default());
        Arc::new(Content { version: format!("{uid}/{resource_version}"), data: data.collect() })
    }
}

type Entry = Arc<OnceCell<Option<Arc<Content>>>>;

#[derive(Default)]
pub struct References(Mutex<HashMap<ObjectReference, Entry>>);

impl References {
    /// `None` if the object does not exist.
    pub async fn get(&self, cluster: &Cluster, reference: &ObjectReference) -> Result<Option<Arc<Content>>> {
        let entry = lock(&self.0).entry(reference.clone()).or_default().clone();
        entry.get_or_try_init(|| read(cluster, reference)).await.cloned()
    }

    pub fn forget(&self, reference: &ObjectReference) {
        lock(&self.0).remove(reference);
    }

    pub fn forget_kind(&self, kind: ObjectKind) {
        lock(&self.0).retain(|reference, _| reference.kind != kind);
    }

    pub fn forget_unused(&self, envs: &[Arc<KonfigEnv>]) {
        let used: HashSet<_> = envs.iter().flat_map(|env| ObjectReference::all_of(env)).collect();
        lock(&self.0).retain(|reference, _| used.contains(reference));
    }
}

async fn read(cluster: &Cluster, reference: &ObjectReference) -> Result<Option<Arc<Content>>> {
    let (client, action) = (cluster.client.clone(), format!("read {reference}"));
    let ObjectReference { namespace, name, .. } = reference;
    Ok(match reference.kind {
        ObjectKind::Secret => {
            let secret = cluster.call(&action, Api::<Secret>::namespaced(client, namespace).get_opt(name)).await?;
            secret.map(|it| Content::new(it.metadata, it.data.into_iter().flatten().map(|(key, value)| (key, value.0))))
        }
        ObjectKind::ConfigMap => {
            let map = cluster.call(&action, Api::<ConfigMap>::namespaced(client, namespace).get_opt(name)).await?;
            map.map(|it| Content::new(it.metadata, it.data.into_iter().flatten().map(|(key, text)| (key, text.into()))))
        }
    })
}
