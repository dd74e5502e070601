//! Calls to the API server, bounded in number and time.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};
use tokio::sync::{OnceCell, Semaphore};

use crate::api::KonfigEnv;
use crate::base::failure::{Failure, Kind, Result};
use crate::publish::Owner;

/// Each call in flight takes a connection of its own, and without a bound a thousand envs would call at once.
const CALLS_AT_ONCE: usize = 16;
const DEADLINE: Duration = Duration::from_secs(30);

/// Finds the cluster as kubectl does.
pub async fn connect() -> kube::Result<Client> {
    let mut config = kube::Config::infer().await.map_err(kube::Error::InferConfig)?;
    // The proxy variables are meant for git and Helm. kube applies them to the API server too, whatever `NO_PROXY`
    // says, so a proxy that came from them is dropped. One from the kubeconfig stays.
    let variables = ["HTTPS_PROXY", "https_proxy"].map(|name| std::env::var(name).ok().and_then(|it| it.parse().ok()));
    config.proxy_url.take_if(|proxy| variables.contains(&Some(proxy.clone())));
    config.try_into()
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

    /// Makes one call. For the message of a failure, `action` completes the sentence "cannot …".
    pub async fn call<T>(&self, action: &str, call: impl Future<Output = kube::Result<T>>) -> Result<T> {
        let _permit = self.calls.acquire().await;
        let cause = match tokio::time::timeout(DEADLINE, Box::pin(call)).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(kube::Error::Api(refusal))) => refusal.message,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the API server did not answer".to_owned(),
        };
        Err(Failure::of(Kind::ApiServerError, format!("cannot {action}: {cause}")))
    }

    /// What a marker names as the owner of a path. A cluster is known by the uid of its `kube-system` namespace.
    pub async fn owner(&self, env: &KonfigEnv) -> Result<Owner> {
        let id = self.id.get_or_try_init(|| async {
            let namespaces = Api::<Namespace>::all(self.client.clone());
            let system = self.call("identify the cluster", namespaces.get_metadata("kube-system")).await?;
            Ok::<_, Failure>(system.metadata.uid.unwrap_or_default())
        });
        Ok(Owner { cluster_id: id.await?.clone(), namespace: env.namespace().to_owned(), name: env.name().to_owned() })
    }

    /// Whether the KonfigEnv has been deleted. One that we may not see, or that another controller serves, still exists.
    /// Fails if the API server does not tell.
    pub async fn is_gone(&self, owner: Owner) -> Result<bool> {
        // The names come from a marker in the repository and end up in a URL, so they are checked first.
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
        };
        if !is_name(&owner.namespace) || !is_name(&owner.name) {
            return Ok(false);
        }
        let envs = Api::<KonfigEnv>::namespaced(self.client.clone(), &owner.namespace);
        let look_up = async {
            match envs.get_metadata_opt(&owner.name).await {
                Err(kube::Error::Api(refusal)) if refusal.is_forbidden() => Ok(false),
                answer => answer.map(|env| env.is_none()),
            }
        };
        self.call(&format!("look for KonfigEnv {owner}, which owns the target path"), look_up).await
    }
}

#[cfg(test)]
mod tests {
    use axum::extract::Path;
    use axum::http::StatusCode;
    use axum::routing::get;
    use axum::{Json, Router};
    use serde_json::json;

    use super::*;

    /// A real API server cannot be made to fail this one call, so a stand-in answers with the status that the env is
    /// named for.
    #[tokio::test]
    async fn only_a_404_means_that_an_owner_is_gone_and_an_outage_is_no_answer() {
        let answer = async |Path(code): Path<u16>| {
            let status = StatusCode::from_u16(code).unwrap();
            let reason = status.canonical_reason().unwrap().replace(' ', "");
            let refusal = json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason});
            (status, Json(if code == 200 { json!({"metadata": {"name": "200"}}) } else { refusal }))
        };
        let router = Router::new().route("/apis/konfig.dev/v1alpha1/namespaces/shop/konfigenvs/{name}", get(answer));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, router).await });
        let cluster = Cluster::new(kube::Config::new(url.parse().unwrap()).try_into().unwrap());

        for (name, expected) in [
            ("404", Ok(true)),
            ("200", Ok(false)),
            ("403", Ok(false)),
            ("../404", Ok(false)),
            ("401", Err(Kind::ApiServerError)),
            ("500", Err(Kind::ApiServerError)),
        ] {
            let owner = Owner { cluster_id: String::new(), namespace: "shop".to_owned(), name: name.to_owned() };
            assert_eq!(cluster.is_gone(owner).await.map_err(|failure| failure.kind()), expected, "{name}");
        }
    }
}
