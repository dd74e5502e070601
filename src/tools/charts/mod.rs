//! Charts from repositories: which archive a chart stands for, and getting it into the cache.
//!
//! ```text
//! archives -> konfig.lock -> store (the cache folder)
//!          -> downloader -> index (HTTP), oci, plugin (helm pull) -> network
//!                        -> logins, docker_config
//! ```

mod archives;
mod docker_config;
mod downloader;
mod failures;
mod index;
mod logins;
mod memo;
mod network;
mod oci;
mod oci_session;
mod plugin;
mod range;
mod repository;
mod store;
mod transport;

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;

pub use self::archives::{Archives, Purpose, Request};
pub use self::failures::refusal;
pub use self::range::satisfies;
pub use self::store::archive_name;
use crate::base::digest::sha256_hex;
use crate::base::failure::{Failure, Place, Result};
use crate::world::World;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Chart {
    pub repo: String,
    pub chart: String,
    /// One version, or a range such as `^1.2`.
    pub version: String,
    /// SHA-256 of the archive, with or without `sha256:`. If empty, it comes from konfig.lock.
    #[serde(default)]
    pub digest: String,
    /// The line of project code that asks for the chart, for warnings and for `konfig lock`. A render needs it only
    /// for a chart without a digest.
    #[serde(skip)]
    pub place: Option<Place>,
}

/// A chart's archive on disk.
#[derive(Clone, Debug)]
pub struct Archive {
    pub path: PathBuf,
    /// In hex, without `sha256:`.
    pub sha256: String,
    /// The version that was asked for, or the one that a range stands for.
    pub version: String,
}

impl Chart {
    pub fn label(&self) -> String {
        format!("{}@{}", self.chart, self.version)
    }

    pub fn sha256(&self) -> &str {
        store::without_algorithm(&self.digest)
    }

    fn verify(&self, expected: &str, actual: &str) -> Result<()> {
        if expected == actual {
            return Ok(());
        }
        let (expected, actual) = (format!("sha256:{expected}"), format!("sha256:{actual}"));
        let message = format!("Helm chart {} digest mismatch: expected {expected}, got {actual}", self.label());
        let failure =
            Failure::new("HelmDigestMismatch", message).field("chart", &self.chart).field("version", &self.version);
        Err(failure.field("expected", expected).field("actual", actual))
    }
}

/// Checks the digest of an archive that project code names. On a mismatch it is deleted, but only if it is on the user's
/// own disk.
pub fn verify_project_file(world: &World, chart: &Chart, path: &str) -> Result<()> {
    let path = world.locate(path);
    let archive = world.files.read(&path).map_err(|error| failures::of_file(&path, &error))?;
    let is_own = world.confinement().is_none() && world.surroundings.source.is_disk();
    let result = chart.verify(chart.sha256(), &sha256_hex(&archive));
    if result.is_err() && is_own {
        _ = fs::remove_file(&path);
    }
    result
}
