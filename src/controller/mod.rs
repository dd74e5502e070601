//! `konfig controller`: keeps the branch of every KonfigEnv rendered.
//!
//! Every replica watches ([`watch`]) and answers HTTP through a [`Handle`]. The one that leads ([`leader`]) also
//! reconciles: [`reconcile`] runs the steps of [`sync`] and reports their outcome through [`status`] and [`events`].

mod access;
mod cluster;
mod context;
mod crds;
mod events;
mod handle;
mod leader;
mod outcome;
mod recall;
mod recent;
mod reconcile;
mod references;
mod render;
mod reports;
mod schedule;
mod status;
mod sync;
mod watch;
mod workspace;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::Shared;
use futures::{FutureExt, StreamExt, stream};
use kube::runtime::controller::{Action, Controller};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch::{Receiver, channel};

pub use handle::Handle;
pub use reports::ReportError;

use crate::failure::{Failure, Result};
use crate::pipeline::lock;
use crate::sandbox::Limits;
use crate::server;
use crate::telemetry::metrics;
use context::Context;

/// How long work in progress may go on after SIGTERM. Ending it sooner is safe: a push lands whole or not at all.
const GRACE: Duration = Duration::from_secs(5);

pub struct Settings {
    pub listen: SocketAddr,
    pub cache_dir: PathBuf,
    pub namespace: Option<String>,
    pub selector: Option<String>,
    pub leader_elect: bool,
    pub concurrency: usize,
    pub max_previews: usize,
    pub limits: Limits,
    pub git_timeout: Duration,
    pub allowed_hosts: Option<Vec<String>>,
    pub schema_locations: Vec<String>,
    pub allow_local_repos: bool,
    pub webhook_secret: Option<String>,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(mut settings: Settings) -> Result<()> {
    let shutdown = termination()?.boxed().shared();
    let client = connect().await.map_err(|error| cannot("find a cluster", error))?;
    let address = settings.listen;
    let listener = TcpListener::bind(address).await.map_err(|error| cannot(&format!("listen on {address}"), error))?;
    settings.listen = listener.local_addr().unwrap_or(address);
    let (ctx, writer) = Context::new(settings, client)?;
    tracing::info!(listen = %ctx.settings.listen, "started");

    let webhook_secret = ctx.settings.webhook_secret.clone();
    let server = tokio::spawn(server::serve(listener, Handle::new(ctx.clone()), webhook_secret, shutdown.clone()));
    tokio::select! {
        () = lead(&ctx, shutdown) => {}
        failure = watch::run(&ctx, writer) => return Err(failure),
    }
    let _ = tokio::time::timeout(GRACE, server).await;
    ctx.workspace.remove();
    tracing::info!("stopped");
    Ok(())
}

type Shutdown = Shared<futures::future::BoxFuture<'static, ()>>;

async fn lead(ctx: &Arc<Context>, shutdown: Shutdown) {
    let (leadership, is_leader) = channel(!ctx.settings.leader_elect);
    let reconciling = reconcile_while_leading(ctx, is_leader, shutdown);
    if ctx.settings.leader_elect {
        // The Lease is given up only once the reconciles have ended.
        tokio::join!(reconciling, leader::campaign(ctx, leadership));
    } else {
        reconciling.await;
    }
}

async fn reconcile_while_leading(ctx: &Arc<Context>, mut is_leader: Receiver<bool>, shutdown: Shutdown) {
    while shutdown.peek().is_none() {
        tokio::select! {
            true = becomes(&mut is_leader, true) => metrics::set_leader(true),
            () = shutdown.clone() => return,
        }
        // Dropping the controller aborts every reconcile, with its child process and its push.
        tokio::select! {
            () = reconcile_all(ctx, shutdown.clone()) => {}
            _ = becomes(&mut is_leader, false) => {}
            () = shutdown.clone().then(|()| tokio::time::sleep(GRACE)) => {}
        }
        metrics::set_leader(false);
    }
}

async fn becomes(flag: &mut Receiver<bool>, wanted: bool) -> bool {
    flag.wait_for(|value| *value == wanted).await.is_ok()
}

async fn reconcile_all(ctx: &Arc<Context>, shutdown: Shutdown) {
    Controller::for_stream(stream::pending(), ctx.envs.clone())
        .reconcile_on(ctx.triggers())
        .graceful_shutdown_on(shutdown)
        .run(
            |env, ctx| reconcile::reconcile(env, ctx).map(Ok::<Action, Infallible>),
            |_, never, _| match *never {},
            ctx.clone(),
        )
        .for_each(|_| async {})
        .await;
}

fn termination() -> Result<impl Future<Output = ()> + Send + 'static> {
    let listen = |kind| signal(kind).map_err(|error| cannot("listen for signals", error));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn cannot(action: &str, cause: impl std::fmt::Display) -> Failure {
    Failure::new("ControllerError", format!("cannot {action}: {cause}"))
}

/// The proxy variables are for git and Helm. kube would apply them to the API server too, whatever `NO_PROXY` says.
async fn connect() -> kube::Result<kube::Client> {
    let mut config = kube::Config::infer().await.map_err(kube::Error::InferConfig)?;
    let variables = ["HTTPS_PROXY", "https_proxy"].map(|name| std::env::var(name).ok().and_then(|it| it.parse().ok()));
    config.proxy_url.take_if(|proxy| variables.contains(&Some(proxy.clone())));
    config.try_into()
}
