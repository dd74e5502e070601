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

use self::leader::Candidate;
pub use self::state::Operator;
use super::reconcile::{Next, Term, reconcile};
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
    if !operator.services.settings.leader_elect {
        return serve_term(operator, Term::endless(), std::future::pending(), shutdown).await;
    }
    let mut candidate = Candidate::new(&operator.services);
    loop {
        let term = tokio::select! {
            biased;
            () = shutdown.clone() => break,
            term = candidate.acquire() => term,
        };
        serve_term(operator, term.clone(), candidate.hold(&term), shutdown.clone()).await;
    }
    candidate.release().await;
}

/// Reconciles until the lead is `lost` or the process stops.
async fn serve_term(operator: &Arc<Operator>, term: Term, lost: impl Future<Output = ()>, shutdown: Shutdown) {
    metrics::set_leader(true);
    // Whichever ends first drops `reconcile_all`. That aborts every reconcile, with its child process and its push.
    tokio::select! {
        () = reconcile_all(operator, &term, shutdown.clone()) => {}
        () = lost => {}
        () = shutdown.clone().then(|()| tokio::time::sleep(GRACE)) => {}
    }
    term.end_now();
    metrics::set_leader(false);
}

/// kube's `Controller` serves as the work queue: it merges triggers, runs one reconcile per env at a time, and keeps
/// the timers. It is given a stream that never yields in place of a watch, since our own watch has to run on followers
/// too, and must not pass on the changes that our own status writes cause.
async fn reconcile_all(operator: &Arc<Operator>, term: &Term, shutdown: Shutdown) {
    let work = |env, operator| reconcile_and_schedule(env, operator, term.clone());
    Controller::for_stream(stream::pending(), operator.services.envs.clone())
        .reconcile_on(operator.triggers())
        .graceful_shutdown_on(shutdown)
        .run(work, |_, never, _| match *never {}, operator.clone())
        .for_each(|_| async {})
        .await;
}

/// This cannot fail, as a reconcile reports its failures in status and says itself when to try again.
async fn reconcile_and_schedule(
    env: Arc<KonfigEnv>,
    operator: Arc<Operator>,
    term: Term,
) -> Result<Action, Infallible> {
    let tracked = operator.track(&env);
    let since = tracked.timer.begin(term.start);
    Ok(match reconcile(&env, &operator.services, &tracked.state, term, since).await {
        Next::Poll => Action::requeue(tracked.timer.until_next_poll(&operator.clock, env.interval())),
        Next::Retry => Action::requeue(tracked.timer.until_retry(env.interval())),
        Next::AwaitChange => Action::await_change(),
    })
}
