//! Calls to the API server, bounded in number and time.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};
use tokio::sync::{OnceCell, Semaphore};

use crate::api::KonfigEnv;
use crate::publish::Owner;

/// Each call in flight has a connection of its own, and a thousand envs wake at once.
const CALLS_AT_ONCE: usize = 16;
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct ApiError {
    action: String,
    cause: String,
}

pub struct Cluster {
    pub client: Client,
    calls: Semaphore,
    id: OnceCell<String>,
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Cluster { client, calls: Semaphore::new(CALLS_AT_ONCE), id: OnceCell::new() }
    }

    /// `action` completes "cannot …".
    pub async fn call<T>(&self, action: &str, call: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
        let _permit = self.calls.acquire().await;
        let cause = match tokio::time::timeout(DEADLINE, Box::pin(call)).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(kube::Error::Api(refusal))) => refusal.message,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the API server did not answer".to_owned(),
        };
        Err(ApiError { action: action.to_owned(), cause })
    }

    /// What a marker names as the owner of a path. A cluster is known by the uid of its `kube-system` namespace.
    pub async fn owner(&self, env: &KonfigEnv) -> Result<Owner, ApiError> {
        let id = self.id.get_or_try_init(|| async {
            let namespaces = Api::<Namespace>::all(self.client.clone());
            let system = self.call("identify the cluster", namespaces.get_metadata("kube-system")).await?;
            Ok(system.metadata.uid.unwrap_or_default())
        });
        Ok(Owner { cluster_id: id.await?.clone(), namespace: env.namespace().to_owned(), name: env.name().to_owned() })
    }

    /// Only a 404 counts: an env that we may not see, or that another controller serves, still owns its path.
    pub async fn is_gone(&self, owner: Owner) -> bool {
        // The names come from a file in the repository, and end up in a URL.
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
        };
        if !is_name(&owner.namespace) || !is_name(&owner.name) {
            return false;
        }
        let envs = Api::<KonfigEnv>::namespaced(self.client.clone(), &owner.namespace);
        matches!(self.call("look for the owner", envs.get_metadata_opt(&owner.name)).await, Ok(None))
    }
}
