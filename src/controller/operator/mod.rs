//! Decides when each env is reconciled: when a watch or a webhook reports a change, at each poll, and after a failure.

pub mod leader;
mod schedule;
mod state;
mod watch;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, stream};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::store::Writer;
use tokio::sync::watch::{Receiver, channel};

pub use self::state::Operator;
use super::reconcile::{Next, reconcile};
use crate::api::KonfigEnv;
use crate::base::failure::Result;
use crate::telemetry::metrics;

/// How long work in progress may go on after SIGTERM. Cutting it short is safe, as a push lands whole or not at all.
pub const GRACE: Duration = Duration::from_secs(5);

/// Resolves when the process has been asked to stop.
pub type Shutdown = Shared<BoxFuture<'static, ()>>;

pub async fn run(operator: &Arc<Operator>, writer: &mut Writer<KonfigEnv>, shutdown: Shutdown) -> Result<()> {
    tokio::select! {
        () = lead(operator, shutdown) => Ok(()),
        failure = watch::run(operator, writer) => Err(failure),
    }
}

/// Without `--leader-elect` this replica always leads.
async fn lead(operator: &Arc<Operator>, shutdown: Shutdown) {
    let services = &operator.services;
    let (leadership, is_leader) = channel(!services.settings.leader_elect);
    let reconciling = reconcile_while_leading(operator, is_leader, shutdown);
    if services.settings.leader_elect {
        // The campaign gives up the Lease when `is_leader` is dropped, which is after the last reconcile has ended.
        tokio::join!(reconciling, leader::campaign(services, leadership));
    } else {
        reconciling.await;
    }
}

async fn reconcile_while_leading(operator: &Arc<Operator>, mut is_leader: Receiver<bool>, shutdown: Shutdown) {
    while shutdown.peek().is_none() {
        tokio::select! {
            true = becomes(&mut is_leader, true) => metrics::set_leader(true),
            () = shutdown.clone() => return,
        }
        // Whichever ends first drops `reconcile_all`. That aborts every reconcile, with its child process and its push.
        tokio::select! {
            () = reconcile_all(operator, shutdown.clone()) => {}
            _ = becomes(&mut is_leader, false) => {}
            () = shutdown.clone().then(|()| tokio::time::sleep(GRACE)) => {}
        }
        metrics::set_leader(false);
    }
}

/// Waits for the flag to have the wanted value. Gives false if nobody can set it any more.
async fn becomes(flag: &mut Receiver<bool>, wanted: bool) -> bool {
    flag.wait_for(|value| *value == wanted).await.is_ok()
}

/// kube's `Controller` serves as the work queue: it merges triggers, runs one reconcile per env at a time, and keeps
/// the timers. It is given a stream that never yields in place of a watch, since our own watch has to run on followers
/// too, and must not pass on the changes that our own status writes cause.
async fn reconcile_all(operator: &Arc<Operator>, shutdown: Shutdown) {
    Controller::for_stream(stream::pending(), operator.services.envs.clone())
        .reconcile_on(operator.triggers())
        .graceful_shutdown_on(shutdown)
        .run(reconcile_and_schedule, |_, never, _| match *never {}, operator.clone())
        .for_each(|_| async {})
        .await;
}

/// This cannot fail, as a reconcile reports its failures in status and says itself when to try again.
async fn reconcile_and_schedule(env: Arc<KonfigEnv>, operator: Arc<Operator>) -> Result<Action, Infallible> {
    let tracked = operator.track(&env);
    let since = tracked.timer.begin();
    Ok(match reconcile(&env, &operator.services, &tracked.state, since).await {
        Next::Poll => Action::requeue(tracked.timer.until_next_poll(&operator.clock, env.interval())),
        Next::Retry => Action::requeue(tracked.timer.until_retry(env.interval())),
        Next::AwaitChange => Action::await_change(),
    })
}
