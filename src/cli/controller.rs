//! `konfig controller`: starts the controller and its HTTP server. Each flag is also an environment variable.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::{self, PathBuf};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use futures::FutureExt;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use crate::base::failure::Result;
use crate::controller::{self, Controller, Settings, Shutdown, cannot};
use crate::manifest::quantity;
use crate::sandbox::Limits;
use crate::{git, server, telemetry};

/// The JavaScript engine needs this many bytes before it has run a line of the project.
const MIN_RENDER_MEMORY: u64 = 16 << 20;

#[derive(clap::Args)]
#[command(after_help = "The cluster is found as kubectl finds it. KONFIG_WEBHOOK_SECRET turns on push webhooks.")]
pub struct Args {
    /// The address of the HTTP server
    #[arg(long, env = "KONFIG_LISTEN", value_name = "ADDR", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
    /// Where git mirrors and Helm charts are kept; disposable [default: in the system's temporary folder]
    #[arg(long, env = "KONFIG_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Serve only the KonfigEnvs of this namespace
    #[arg(long, env = "KONFIG_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    /// Serve only the KonfigEnvs that match this label selector
    #[arg(long, env = "KONFIG_SELECTOR", value_name = "LABELS")]
    selector: Option<String>,
    /// Reconcile only while holding a Lease
    #[arg(long, env = "KONFIG_LEADER_ELECT", value_parser = BoolishValueParser::new())]
    leader_elect: bool,
    /// Renders at once [default: the number of cores]
    #[arg(long, env = "KONFIG_CONCURRENCY", value_name = "N")]
    concurrency: Option<NonZeroU16>,
    /// Previews rendered at once; further ones get 429
    #[arg(long, env = "KONFIG_MAX_PREVIEWS", value_name = "N", default_value = "4")]
    max_previews: NonZeroU16,
    /// The time limit for one render
    #[arg(long, env = "KONFIG_RENDER_TIMEOUT", value_name = "D", default_value = "60s", value_parser = duration)]
    render_timeout: Duration,
    /// The memory limit for one render, with the programs it runs
    #[arg(long, env = "KONFIG_RENDER_MEMORY", value_name = "Q", default_value = "512Mi", value_parser = memory)]
    render_memory: u64,
    /// The deadline for one whole fetch or push
    #[arg(long, env = "KONFIG_GIT_TIMEOUT", value_name = "D", default_value = "60s", value_parser = duration)]
    git_timeout: Duration,
    /// The hosts that git and Helm URLs may name: host, host:port or *.domain, with commas between [default: any]
    #[arg(long, env = "KONFIG_ALLOWED_HOSTS", value_name = "LIST", value_delimiter = ',')]
    allowed_hosts: Vec<String>,
    /// Passed to kubeconform for validation.level Strict; repeatable, or with commas between
    #[arg(long, env = "KONFIG_SCHEMA_LOCATION", value_name = "LOC", value_delimiter = ',')]
    schema_location: Vec<String>,
    /// Accept file:// and plain paths as repositories
    #[arg(long, env = "KONFIG_ALLOW_LOCAL_REPOS", value_parser = BoolishValueParser::new())]
    allow_local_repos: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let cannot_start = |error: std::io::Error| cannot("start", error);
        let settings = self.into_settings().map_err(cannot_start)?;
        // It sets environment variables, which is safe only while there is no other thread.
        git::init();
        let _telemetry = telemetry::init()?;
        let runtime = runtime(&settings).map_err(cannot_start)?;
        let result = runtime.block_on(serve(settings));
        runtime.shutdown_timeout(Duration::from_secs(1));
        result
    }

    /// An empty value counts as not given, since a Helm chart or a script passes one for a setting that is not set.
    fn into_settings(self) -> std::io::Result<Settings> {
        let given = |value: &String| !value.trim().is_empty();
        let user = rustix::process::getuid().as_raw();
        let cache_dir = self.cache_dir.unwrap_or_else(|| std::env::temp_dir().join(format!("konfig-{user}")));
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let allowed_hosts: Vec<_> = self.allowed_hosts.into_iter().filter(given).collect();
        let schema_locations = self.schema_location.into_iter().filter(given).map(schema_location);
        Ok(Settings {
            listen: self.listen,
            instance: pod_name(),
            cache_dir: path::absolute(cache_dir)?,
            namespace: self.namespace.filter(given),
            selector: self.selector.filter(given),
            leader_elect: self.leader_elect,
            concurrency: self.concurrency.map_or_else(cores, |count| count.get().into()),
            max_previews: self.max_previews.get().into(),
            limits: Limits { time: self.render_timeout, memory: self.render_memory },
            git_timeout: self.git_timeout,
            allowed_hosts: Some(allowed_hosts).filter(|hosts| !hosts.is_empty()),
            schema_locations: schema_locations.collect::<std::io::Result<_>>()?,
            allow_local_repos: self.allow_local_repos,
        })
    }
}

/// Runs until SIGTERM or SIGINT.
async fn serve(mut settings: Settings) -> Result<()> {
    let shutdown = shutdown_signal()?;
    let client = controller::connect().await.map_err(|error| cannot("find a cluster", error))?;
    let address = settings.listen;
    let listener = TcpListener::bind(address).await.map_err(|error| cannot(&format!("listen on {address}"), error))?;
    // With port 0 in `--listen`, only now is the real port known.
    let listen = listener.local_addr().unwrap_or(address);
    settings.listen = listen;
    let mut controller = Controller::new(settings, client)?;
    tracing::info!(%listen, "started");

    let webhook_secret = std::env::var("KONFIG_WEBHOOK_SECRET").ok().filter(|secret| !secret.trim().is_empty());
    let server = tokio::spawn(server::serve(listener, controller.handle(), webhook_secret, shutdown.clone()));
    controller.run(shutdown).await?;
    let _ = tokio::time::timeout(controller::GRACE, server).await;
    controller.clean_up();
    tracing::info!("stopped");
    Ok(())
}

fn shutdown_signal() -> Result<Shutdown> {
    let listen = |kind| signal(kind).map_err(|error| cannot("listen for signals", error));
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let either = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    Ok(either.boxed().shared())
}

/// The name of this pod, cut short so that it fits the `reportingInstance` of an Event.
fn pod_name() -> String {
    let name = std::env::var("HOSTNAME").ok().filter(|name| !name.is_empty());
    name.map_or_else(|| "konfig".to_owned(), |name| name.chars().take(100).collect())
}

/// Renders and git connections run in child processes, so the controller needs few threads, and each one costs memory.
fn runtime(settings: &Settings) -> std::io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(settings.concurrency.clamp(2, 4)).max_blocking_threads(settings.concurrency + 8);
    builder.enable_all().build()
}

/// kubeconform runs in another folder, so a relative path is made absolute here.
fn schema_location(location: String) -> std::io::Result<String> {
    if location == "default" || location.contains("://") {
        return Ok(location);
    }
    Ok(path::absolute(location)?.to_string_lossy().into_owned())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|it| !it.is_negative()).map(Duration::from);
    parsed.filter(|it| !it.is_zero()).ok_or("expected a duration above zero, such as 90s or 1m30s")
}

fn memory(text: &str) -> Result<u64, &'static str> {
    let bytes = quantity::parse(text).map(|amount| amount as u64);
    bytes
        .filter(|bytes| *bytes >= MIN_RENDER_MEMORY)
        .ok_or("expected a quantity of at least 16Mi, such as 512Mi or 1.5Gi")
}
