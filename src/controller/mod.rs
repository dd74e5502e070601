//! `konfig controller`: keeps the branch of every KonfigEnv rendered.
//!
//! ```text
//! handle.rs    what the HTTP server may ask
//! operator/    when to reconcile: watches, leader election, polls and backoff
//! reconcile/   one reconcile: its steps, and the status and Events that report them
//! reports/     diffs, validation and graphs on request
//! services/    what those share: the cluster, Secrets, repositories, and jobs for the sandbox
//! ```
//!
//! Every replica watches and answers requests. Only the leader reconciles.

mod error;
mod handle;
mod operator;
mod reconcile;
mod reports;
mod services;
mod settings;

use std::sync::Arc;

use kube::runtime::reflector::{self, store::Writer};

pub use self::error::cannot;
pub use self::handle::Handle;
use self::operator::Operator;
pub use self::operator::{GRACE, Shutdown};
pub use self::reports::ReportError;
use self::reports::Reports;
use self::services::Services;
pub use self::services::cluster::connect;
pub use self::settings::Settings;
use crate::api::KonfigEnv;
use crate::base::failure::Result;

pub struct Controller {
    operator: Arc<Operator>,
    reports: Arc<Reports>,
    /// Fills the store of KonfigEnvs that [`Services::envs`] reads.
    writer: Writer<KonfigEnv>,
}

impl Controller {
    pub fn new(settings: Settings, client: kube::Client) -> Result<Self> {
        let (envs, writer) = reflector::store();
        let services = Arc::new(Services::new(settings, client, envs)?);
        let reports = Arc::new(Reports::new(services.clone()));
        Ok(Controller { operator: Arc::new(Operator::new(services)), reports, writer })
    }

    pub fn handle(&self) -> Handle {
        Handle::new(self.operator.clone(), self.reports.clone())
    }

    /// Returns when `shutdown` has resolved and the reconciles in progress have ended.
    pub async fn run(&mut self, shutdown: Shutdown) -> Result<()> {
        tokio::select! {
            result = operator::run(&self.operator, &mut self.writer, shutdown) => result,
            never = self.reports.expire_regularly() => match never {},
        }
    }

    /// Removes this process's files from the cache folder. Call it once no request is being answered any more.
    pub fn clean_up(self) {
        self.operator.services.cache_dir.remove_own_files();
    }
}
