//! What the HTTP server may ask of the controller.

use std::net::SocketAddr;
use std::sync::Arc;

use kube::runtime::reflector::ObjectRef;

use super::context::Context;
use super::leader;
use super::reports::{ReportError, Request};
use crate::api::KonfigEnv;
use crate::graph::Graph;
use crate::publish::RenderedCommit;
use crate::{diff, git, validate};

/// In its reports, `reference` is a ref to preview; `None` stands for the commits that status names.
#[derive(Clone)]
pub struct Handle(Arc<Context>);

impl Handle {
    pub(super) fn new(ctx: Arc<Context>) -> Self {
        Handle(ctx)
    }

    pub fn client(&self) -> kube::Client {
        self.0.cluster.client.clone()
    }

    /// Whether the envs have been listed. Followers are ready too.
    pub fn is_ready(&self) -> bool {
        self.0.is_synced()
    }

    /// The envs that this process serves, in no order.
    pub fn envs(&self) -> Vec<Arc<KonfigEnv>> {
        self.0.envs.state()
    }

    pub fn env(&self, namespace: &str, name: &str) -> Option<Arc<KonfigEnv>> {
        self.0.envs.get(&ObjectRef::new(name).within(namespace))
    }

    /// Polls the env's repositories now. On a follower it does nothing.
    pub fn trigger(&self, env: &KonfigEnv) {
        for identity in [&env.spec.source.url, env.target_url()].into_iter().filter_map(git::identity) {
            self.0.git.invalidate(&identity);
        }
        self.0.trigger(env);
    }

    /// Where the leader answers HTTP, unless this replica is the leader or there is none.
    pub async fn leader(&self) -> Option<SocketAddr> {
        leader::address_of_other(&self.0).await
    }

    /// The pending change, else the last published one.
    pub async fn diff(
        &self,
        env: &KonfigEnv,
        reference: Option<&str>,
        format: diff::Format,
    ) -> Result<String, ReportError> {
        Request::admit(env, &self.0, reference)?.diff(format).await
    }

    pub async fn validation(&self, env: &KonfigEnv, reference: Option<&str>) -> Result<validate::Report, ReportError> {
        Ok(Request::admit(env, &self.0, reference)?.render().await?.1.report.clone())
    }

    pub async fn graph(&self, env: &KonfigEnv, reference: Option<&str>) -> Result<Graph, ReportError> {
        Ok(Request::admit(env, &self.0, reference)?.render().await?.1.graph.clone())
    }

    /// The env's recent commits on the target branch, newest first.
    pub async fn history(&self, env: &KonfigEnv) -> Result<Vec<RenderedCommit>, ReportError> {
        Request::admit(env, &self.0, None)?.history().await
    }
}
