//! Leader election through a Lease.
//!
//! kube-lease-manager takes and renews the Lease, but says nothing while it cannot reach the API server. So we also read
//! the Lease, and lead only until shortly before the last renewal that we saw runs out.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::Api;
use kube_lease_manager::LeaseManagerBuilder;
use tokio::sync::watch::{Receiver, Sender};
use tokio::time::{sleep, timeout};

use crate::base::digest::Digest;
use crate::controller::services::Services;
use crate::controller::settings::Settings;

const DURATION_SECONDS: u64 = 15;
/// The Lease is renewed when this much of it is left.
const GRACE_SECONDS: u64 = 11;
/// After this long without a renewal we stop, well before another replica may start.
const TRUSTED_FOR: Duration = Duration::from_secs(10);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const CALL_DEADLINE: Duration = Duration::from_secs(2);

/// Competes for the Lease, and tells `leadership` whether we hold it. When the channel has no receiver left, this
/// gives up the Lease and returns.
pub async fn campaign(services: &Services, leadership: Sender<bool>) {
    let candidate = Candidate {
        leases: Api::default_namespaced(services.cluster.client.clone()),
        name: lease_name(&services.settings),
        identity: identity(&services.settings),
        leadership,
    };
    while !candidate.leadership.is_closed() {
        let client = services.cluster.client.clone();
        let builder = LeaseManagerBuilder::new(client.clone(), &candidate.name)
            .with_namespace(client.default_namespace())
            .with_identity(&candidate.identity)
            .with_duration(DURATION_SECONDS)
            .with_grace(GRACE_SECONDS);
        match timeout(CALL_DEADLINE * 5, builder.build()).await {
            Ok(Ok(manager)) => {
                let (is_holder, mut task) = manager.watch().await;
                // The manager releases the Lease when `is_holder` is dropped.
                candidate.follow(is_holder).await;
                let _ = timeout(CALL_DEADLINE, &mut task).await;
                task.abort();
            }
            Ok(Err(error)) => {
                tracing::warn!("cannot use the Lease {}: {error}", candidate.name);
                sleep(CALL_DEADLINE).await;
            }
            Err(_) => tracing::warn!("cannot use the Lease {}: the API server did not answer", candidate.name),
        }
    }
}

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

struct Candidate {
    leases: Api<Lease>,
    name: String,
    identity: String,
    leadership: Sender<bool>,
}

impl Candidate {
    /// Keeps `leadership` in step with the Lease. Returns when the Lease is released or deleted, so that the caller starts
    /// a new manager: the old one would sleep until the old expiry, or wait for ever.
    async fn follow(&self, mut is_holder: Receiver<bool>) {
        let mut renewed = None;
        loop {
            tokio::select! {
                Ok(()) = is_holder.changed() => {}
                () = sleep(CHECK_INTERVAL) => {}
                () = self.leadership.closed() => return,
            }
            if let Ok(Ok(lease)) = timeout(CALL_DEADLINE, self.leases.get_opt(&self.name)).await {
                match lease.and_then(|lease| lease.spec).filter(|spec| spec.holder_identity.is_some()) {
                    Some(spec) => renewed = self.own_renewal(&spec),
                    None => return self.set_leading(false),
                }
            }
            let is_recent = renewed.is_some_and(|time: SystemTime| time + TRUSTED_FOR > SystemTime::now());
            self.set_leading(*is_holder.borrow() && is_recent);
        }
    }

    /// When we last renewed the Lease. `None` if another replica holds it.
    fn own_renewal(&self, lease: &LeaseSpec) -> Option<SystemTime> {
        let is_ours = lease.holder_identity.as_ref() == Some(&self.identity);
        lease.renew_time.as_ref().filter(|_| is_ours).map(|time| time.0.into())
    }

    fn set_leading(&self, is_leading: bool) {
        let has_changed = self.leadership.send_if_modified(|value| std::mem::replace(value, is_leading) != is_leading);
        if has_changed {
            tracing::info!(identity = self.identity, "{}", if is_leading { "leading" } else { "no longer leading" });
        }
    }
}
