//! Leader election through a Lease.
//!
//! Every write names the version of the Lease that it was decided on, so a replica that was paused cannot renew or
//! release what has become another's. Time is measured on each replica's own monotonic clock, and the times in the Lease
//! are only for people. The holder counts from before it sent a renewal and the others from after they saw it, so the
//! holder stops first, however long a message was under way.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use serde_json::{Value, json};
use tokio::time::{sleep, sleep_until, timeout};

use crate::base::digest::Digest;
use crate::controller::reconcile::Term;
use crate::controller::services::Services;
use crate::controller::settings::Settings;

/// How long the other replicas wait after they saw a renewal.
const DURATION_SECONDS: i32 = 15;
/// How long we lead after we sent a renewal. The rest of the duration is for a push that has left to arrive.
const TRUSTED_FOR: Duration = Duration::from_secs(10);
const RENEW_AFTER: Duration = Duration::from_secs(2);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// For a look at the Lease together with the write that follows it.
const CHECK_DEADLINE: Duration = Duration::from_secs(4);
const CALL_DEADLINE: Duration = Duration::from_secs(2);

/// Where the leader answers HTTP, unless this replica is the leader or there is none.
pub async fn address_of_other(services: &Services) -> Option<SocketAddr> {
    if !services.settings.leader_elect {
        return None;
    }
    let leases = Api::<Lease>::default_namespaced(services.cluster.client.clone());
    let lease = timeout(CALL_DEADLINE, leases.get(&lease_name(&services.settings))).await.ok()?.ok()?;
    let address = lease.spec?.holder_identity?.rsplit_once('@')?.1.parse().ok()?;
    (Some(address) != own_address(&services.settings)).then_some(address)
}

/// The Lease's `holderIdentity`: `<pod>_<random>@<address>`. The address lets followers pass webhooks on.
fn identity(settings: &Settings) -> String {
    let address = own_address(settings).map(|address| format!("@{address}")).unwrap_or_default();
    format!("{}_{:08x}{address}", settings.instance, fastrand::u32(..))
}

fn own_address(Settings { listen, .. }: &Settings) -> Option<SocketAddr> {
    let ip = if listen.ip().is_unspecified() { std::env::var("POD_IP").ok()?.parse().ok()? } else { listen.ip() };
    Some(SocketAddr::new(ip, listen.port()))
}

/// The name depends on `--namespace` and `--selector`, so controllers that serve different envs do not compete.
fn lease_name(settings: &Settings) -> String {
    if settings.namespace.is_none() && settings.selector.is_none() {
        return "konfig".to_owned();
    }
    let mut digest = Digest::new();
    digest.add(settings.namespace.as_deref().unwrap_or_default()).add(settings.selector.as_deref().unwrap_or_default());
    format!("konfig-{}", &digest.hex()[..10])
}

/// This replica, as it competes for the Lease.
pub struct Candidate {
    leases: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease as it was last read, and since when it has been like that.
    unchanged: Option<(LeaseSpec, Instant)>,
}

impl Candidate {
    pub fn new(services: &Services) -> Self {
        Candidate {
            leases: Api::default_namespaced(services.cluster.client.clone()),
            name: lease_name(&services.settings),
            identity: identity(&services.settings),
            unchanged: None,
        }
    }

    /// Returns once we hold the Lease.
    pub async fn acquire(&mut self) -> Term {
        loop {
            let name = self.name.clone();
            if let Some(Some(sent)) = check(&name, self.take_if_free()).await {
                tracing::info!(identity = self.identity, "leading");
                return Term::until(sent + TRUSTED_FOR);
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    /// Renews the Lease and extends the term. Returns when the Lease is lost, or the term has run out.
    pub async fn hold(&self, term: &Term) {
        let renew = async {
            let mut pause = RENEW_AFTER;
            loop {
                sleep(pause).await;
                pause = match check(&self.name, self.renew_if_ours()).await {
                    Some(Some(sent)) => {
                        term.extend_to(sent + TRUSTED_FOR);
                        RENEW_AFTER
                    }
                    Some(None) => return,
                    None => CHECK_INTERVAL,
                };
            }
        };
        let run_out = async {
            while let Some(end) = term.end().filter(|_| !term.is_over()) {
                sleep_until(end.into()).await;
            }
        };
        tokio::select! {
            () = run_out => {}
            () = renew => {}
        }
        tracing::info!(identity = self.identity, "no longer leading");
    }

    /// Gives up the Lease if it is ours, so that the next leader need not wait for it to run out.
    pub async fn release(&self) {
        let free =
            json!({"holderIdentity": null, "acquireTime": null, "renewTime": null, "leaseDurationSeconds": null});
        let _ = timeout(CALL_DEADLINE, self.write_if_ours(free)).await;
    }

    /// Gives the time when our claim was sent, or `None` if another replica holds the Lease.
    async fn take_if_free(&mut self) -> kube::Result<Option<Instant>> {
        let lease = match self.leases.get_opt(&self.name).await? {
            Some(lease) => lease,
            None => {
                let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
                self.leases.create(&PostParams::default(), &Lease { metadata, spec: None }).await?
            }
        };
        let spec = lease.spec.clone().unwrap_or_default();
        self.unchanged.take_if(|(before, _)| *before != spec);
        let unchanged_for = self.unchanged.get_or_insert_with(|| (spec.clone(), Instant::now())).1.elapsed();
        if !is_free(&spec, &self.identity, unchanged_for) {
            return Ok(None);
        }
        let now = MicroTime(Timestamp::now());
        let claim = json!({
            "holderIdentity": self.identity,
            "acquireTime": now,
            "renewTime": now,
            "leaseDurationSeconds": DURATION_SECONDS,
            "leaseTransitions": spec.lease_transitions.unwrap_or_default().saturating_add(1),
        });
        self.write(&lease, claim).await.map(Some)
    }

    async fn renew_if_ours(&self) -> kube::Result<Option<Instant>> {
        self.write_if_ours(json!({"renewTime": MicroTime(Timestamp::now()), "leaseDurationSeconds": DURATION_SECONDS}))
            .await
    }

    /// `None` if the Lease is gone or not ours.
    async fn write_if_ours(&self, spec: Value) -> kube::Result<Option<Instant>> {
        let is_ours =
            |lease: &Lease| lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_ref()) == Some(&self.identity);
        match self.leases.get_opt(&self.name).await?.filter(is_ours) {
            Some(lease) => self.write(&lease, spec).await.map(Some),
            None => Ok(None),
        }
    }

    /// Gives the time when the write was sent. Fails if the Lease has changed since it was `read`.
    async fn write(&self, read: &Lease, spec: Value) -> kube::Result<Instant> {
        let patch = json!({"metadata": {"resourceVersion": read.metadata.resource_version}, "spec": spec});
        let sent = Instant::now();
        self.leases.patch(&self.name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(sent)
    }
}

/// Whether the replica `identity` may take a Lease that it has seen unchanged for this long.
fn is_free(lease: &LeaseSpec, identity: &str, unchanged_for: Duration) -> bool {
    let duration = lease.lease_duration_seconds.unwrap_or(DURATION_SECONDS).max(0).unsigned_abs();
    lease.holder_identity.as_deref().is_none_or(|holder| holder.is_empty() || holder == identity)
        || unchanged_for >= Duration::from_secs(duration.into())
}

/// `None` if the calls failed. That is logged, unless it is only that another replica wrote first.
async fn check<T>(lease: &str, calls: impl Future<Output = kube::Result<T>>) -> Option<T> {
    match timeout(CHECK_DEADLINE, calls).await {
        Ok(Ok(answer)) => return Some(answer),
        Ok(Err(kube::Error::Api(refusal))) if refusal.code == 409 => {}
        Ok(Err(error)) => tracing::warn!("cannot use the Lease {lease}: {error}"),
        Err(_) => tracing::warn!("cannot use the Lease {lease}: the API server did not answer"),
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anothers_lease_is_free_after_its_duration_on_our_clock_whatever_time_it_names() {
        // The holder, the Lease's duration, for how long we have seen it unchanged, and the answer.
        for (holder, duration, seconds, expected) in [
            (None, None, 0, true),
            (Some(""), Some(15), 0, true),
            (Some("us"), Some(15), 0, true),
            (Some("other"), Some(15), 14, false),
            (Some("other"), Some(15), 15, true),
            (Some("other"), Some(3600), 15, false),
            (Some("other"), None, 14, false),
        ] {
            let lease = LeaseSpec {
                holder_identity: holder.map(str::to_owned),
                lease_duration_seconds: duration,
                renew_time: Some(MicroTime(Timestamp::UNIX_EPOCH)),
                ..LeaseSpec::default()
            };
            assert_eq!(is_free(&lease, "us", Duration::from_secs(seconds)), expected, "{lease:?} after {seconds} s");
        }
    }
}
