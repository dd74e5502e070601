//! The programs that konfig runs: helm, sops, kubeseal, kubeconform and a project's own commands.

mod cache;
mod chart_survey;
pub mod charts;
pub mod draws;
mod excerpt;
pub mod helm;
mod helm_options;
mod helm_output;
pub mod kubeconform;
mod process;
pub mod secrets;
mod sops_rules;
mod tool_dir;

use std::sync::Arc;

use self::cache::ToolCache;
use self::charts::Archives;
use self::draws::{Draws, KeptValues};
use crate::config::{Config, Overrides};
use crate::world::World;

/// What the programs of one render share.
pub struct Tools {
    pub world: Arc<World>,
    pub archives: Archives,
    pub cache: ToolCache,
    pub draws: Draws,
    /// `helm.kubeVersion` of konfig.json.
    kube_version: Option<String>,
}

impl Tools {
    pub fn new(world: Arc<World>, config: &Config, kept: KeptValues) -> Arc<Self> {
        let surroundings = &world.surroundings;
        let chart_cache = match world.confinement() {
            Some(confinement) => confinement.chart_cache.clone(),
            None => config.helm_cache(Overrides { variables: &surroundings.variables, cwd: &surroundings.start }),
        };
        let cache = ToolCache::new(surroundings.tool_cache.clone());
        let kube_version = config.kube_version().map(str::to_owned);
        Arc::new(Tools {
            world,
            archives: Archives::new(chart_cache),
            cache,
            draws: Draws::keeping(kept),
            kube_version,
        })
    }
}
