//! What the HTTP server may ask of the controller.

use std::net::SocketAddr;
use std::sync::Arc;

use kube::runtime::reflector::ObjectRef;

use super::operator::{Operator, leader};
use super::reports::{ReportError, Reports};
use crate::api::KonfigEnv;
use crate::base::git_url;
use crate::manifest::graph::Graph;
use crate::publish::RenderedCommit;
use crate::{diff, validate};

/// Where a method takes `reference`, that is a ref to preview. `None` stands for the commits that status names.
#[derive(Clone)]
pub struct Handle {
    operator: Arc<Operator>,
    reports: Arc<Reports>,
}

impl Handle {
    pub(super) fn new(operator: Arc<Operator>, reports: Arc<Reports>) -> Self {
        Handle { operator, reports }
    }

    pub fn client(&self) -> kube::Client {
        self.operator.services.cluster.client.clone()
    }

    /// Whether the envs have been listed. A replica that does not lead is ready too.
    pub fn is_ready(&self) -> bool {
        self.operator.has_listed_envs()
    }

    /// The envs that this process serves, in no order.
    pub fn envs(&self) -> Vec<Arc<KonfigEnv>> {
        self.operator.services.envs.state()
    }

    pub fn env(&self, namespace: &str, name: &str) -> Option<Arc<KonfigEnv>> {
        self.operator.services.envs.get(&ObjectRef::new(name).within(namespace))
    }

    /// Polls the env's repositories now. On a replica that does not lead, no reconcile follows.
    pub fn trigger(&self, env: &KonfigEnv) {
        for identity in [&env.spec.source.url, env.target_url()].into_iter().filter_map(git_url::identity) {
            self.operator.services.git.invalidate(&identity);
        }
        self.operator.trigger(env);
    }

    /// Where the leader answers HTTP, unless this replica is the leader or there is none.
    pub async fn leader(&self) -> Option<SocketAddr> {
        leader::address_of_other(&self.operator.services).await
    }

    /// The pending change, else the last published one.
    pub async fn diff(
        &self,
        env: &KonfigEnv,
        reference: Option<&str>,
        format: diff::Format,
    ) -> Result<String, ReportError> {
        self.reports.admit(env, reference)?.diff(format).await
    }

    pub async fn validation(&self, env: &KonfigEnv, reference: Option<&str>) -> Result<validate::Report, ReportError> {
        Ok(self.reports.admit(env, reference)?.render().await?.validation.clone())
    }

    pub async fn graph(&self, env: &KonfigEnv, reference: Option<&str>) -> Result<Graph, ReportError> {
        Ok(self.reports.admit(env, reference)?.render().await?.graph.clone())
    }

    /// The env's recent commits on the target branch, newest first.
    pub async fn history(&self, env: &KonfigEnv) -> Result<Vec<RenderedCommit>, ReportError> {
        self.reports.admit(env, None)?.history().await
    }
}
