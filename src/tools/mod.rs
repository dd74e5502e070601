//! The programs that konfig runs: helm, sops, kubeseal, kubeconform and a project's own commands.

mod cache;
pub mod charts;
pub mod helm;
mod helm_options;
pub mod kubeconform;
mod process;
pub mod secrets;
mod sops_rules;
mod tool_dir;

use std::sync::Arc;

use self::cache::ToolCache;
use self::charts::Archives;
use crate::config::{Config, Overrides};
use crate::world::World;

/// What the programs of one render share.
pub struct Tools {
    pub world: Arc<World>,
    pub archives: Archives,
    pub cache: ToolCache,
}

impl Tools {
    pub fn new(world: Arc<World>, config: &Config) -> Arc<Self> {
        let surroundings = &world.surroundings;
        let chart_cache = match world.confinement() {
            Some(confinement) => confinement.chart_cache.clone(),
            None => config.helm_cache(Overrides { variables: &surroundings.variables, cwd: &surroundings.start }),
        };
        let cache = ToolCache::new(surroundings.tool_cache.clone());
        Arc::new(Tools { world, archives: Archives::new(chart_cache), cache })
    }
}
