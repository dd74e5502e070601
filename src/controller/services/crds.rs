//! The CRDs installed in the cluster, for `validation.level: Schema`. A CRD is read again only if it changed.

use std::collections::BTreeMap;
use std::time::Instant;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DynamicObject, ListParams, ObjectMeta};
use kube::{Api, ResourceExt};
use tokio::sync::Mutex;

use super::cluster::Cluster;
use crate::base::failure::Result;
use crate::manifest::value::Value;
use crate::validate::Crd;

const PAGE: u32 = 50;

/// A CRD's uid and generation, which change whenever its schema does.
type Version = (Option<String>, Option<i64>);

#[derive(Default)]
pub struct InstalledCrds(Mutex<Known>);

#[derive(Default)]
struct Known {
    listed_at: Option<Instant>,
    by_name: BTreeMap<String, (Version, Option<Crd>)>,
}

impl InstalledCrds {
    /// The CRDs, by a list that was made at `since` or later. So envs that poll together share one list.
    pub async fn get(&self, cluster: &Cluster, since: Instant) -> Result<Vec<Crd>> {
        let mut known = self.0.lock().await;
        if known.listed_at.is_none_or(|listed_at| listed_at < since) {
            known.refresh(cluster).await?;
        }
        Ok(known.by_name.values().filter_map(|(_, crd)| crd.clone()).collect())
    }
}

impl Known {
    async fn refresh(&mut self, cluster: &Cluster) -> Result<()> {
        let api = Api::all_with(cluster.client.clone(), &ApiResource::erase::<CustomResourceDefinition>(&()));
        let started = Instant::now();
        let versions = list(cluster, &api).await?;
        self.by_name.retain(|name, (version, _)| versions.get(name) == Some(version));
        for name in versions.into_keys() {
            if !self.by_name.contains_key(&name)
                && let Some(object) = cluster.call("read a CRD", api.get_opt(&name)).await?
            {
                let crd = Crd::from_object(&Value::from(serde_json::json!(object)));
                self.by_name.insert(name, (version(&object.metadata), crd));
            }
        }
        self.listed_at = Some(started);
        Ok(())
    }
}

async fn list(cluster: &Cluster, api: &Api<DynamicObject>) -> Result<BTreeMap<String, Version>> {
    let mut versions = BTreeMap::new();
    let mut params = ListParams::default().limit(PAGE);
    loop {
        let page = cluster.call("list the installed CRDs", api.list_metadata(&params)).await?;
        versions.extend(page.items.iter().map(|crd| (crd.name_any(), version(&crd.metadata))));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(versions);
        }
    }
}

fn version(metadata: &ObjectMeta) -> Version {
    (metadata.uid.clone(), metadata.generation)
}
