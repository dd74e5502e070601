//! The programs that konfig runs: helm, kustomize, sops, kubeseal, kubeconform and a project's own commands.

mod cache;
pub mod charts;
pub mod draws;
mod excerpt;
pub mod helm;
pub mod kubeconform;
pub mod kustomize;
mod process;
pub mod secrets;
mod sops_rules;
mod tool_dir;

use std::sync::Arc;

use self::cache::ToolCache;
use self::charts::Archives;
use self::draws::{Draws, KeptValues};
use crate::config::Config;
use crate::world::World;

/// What the programs of one render share.
pub struct Tools {
    pub world: Arc<World>,
    pub archives: Arc<Archives>,
    pub cache: ToolCache,
    pub draws: Draws,
    /// `helm.kubeVersion` of konfig.json.
    kube_version: Option<String>,
    /// `helm.apiVersions` of konfig.json.
    api_versions: Vec<String>,
}

impl Tools {
    pub fn new(world: Arc<World>, config: &Config, kept: KeptValues, archives: Arc<Archives>) -> Arc<Self> {
        let surroundings = &world.surroundings;
        let cache = ToolCache::new(surroundings.tool_cache.clone());
        let kube_version = config.kube_version().map(str::to_owned);
        Arc::new(Tools {
            world,
            archives,
            cache,
            draws: Draws::keeping(kept),
            kube_version,
            api_versions: config.api_versions().to_vec(),
        })
    }
}
