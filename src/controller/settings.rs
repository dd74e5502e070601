//! How the controller was started.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use crate::sandbox::Limits;

/// `cli/controller.rs` describes the flag behind each of these.
pub struct Settings {
    /// Where the HTTP server listens. Other replicas read it from the Lease, to pass webhooks on to the leader.
    pub listen: SocketAddr,
    /// The name of this pod, for Events and the Lease.
    pub instance: String,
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
}
