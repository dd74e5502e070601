//! The cache of chart archives: pulling them, and checking their digests.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use serde::Deserialize;

use super::process;
use super::tool_dir::ToolDir;
use crate::base::digest::sha256_hex;
use crate::base::failure::{Failure, Kind, Place, Result};
use crate::base::{hosts, lock};
use crate::manifest::Check;
use crate::source::{Disk, Source};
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
    /// The line of project code that asks for the chart, for warnings and for `konfig lock`. Only a chart without a
    /// digest needs it.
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
        without_algorithm(&self.digest)
    }

    fn verify(&self, archive: &[u8]) -> Result<()> {
        let (expected, actual) = (format!("sha256:{}", self.sha256()), format!("sha256:{}", sha256_hex(archive)));
        if expected == actual {
            return Ok(());
        }
        let message = format!("Helm chart {} digest mismatch: expected {expected}, got {actual}", self.label());
        let failure =
            Failure::new("HelmDigestMismatch", message).field("chart", &self.chart).field("version", &self.version);
        Err(failure.field("expected", expected).field("actual", actual))
    }
}

fn without_algorithm(digest: &str) -> &str {
    digest.strip_prefix("sha256:").unwrap_or(digest)
}

pub fn archive_name(chart: &str, version: &str, digest: &str) -> String {
    match without_algorithm(digest) {
        "" => format!("{chart}-{version}.tgz"),
        hex => format!("{chart}-{version}-{}.tgz", &hex[..hex.floor_char_boundary(12)]),
    }
}

/// One render's use of the cache. However many releases share a chart, it is pulled at most once.
pub struct Archives {
    pub folder: PathBuf,
    outcomes: Mutex<HashMap<[String; 4], Arc<OnceLock<Result<Archive>>>>>,
}

impl Archives {
    pub fn new(folder: PathBuf) -> Self {
        Archives { folder, outcomes: Mutex::default() }
    }

    /// The chart's archive, downloaded if need be. An archive that does not match the chart's digest is
    /// deleted, and is an error.
    pub fn get(&self, world: &World, chart: &Chart) -> Result<Archive> {
        let key = [&chart.repo, &chart.chart, &chart.version, &chart.digest].map(String::clone);
        let outcome = lock(&self.outcomes).entry(key).or_default().clone();
        let fetch = || {
            let path = self.unverified(world, chart)?;
            let archive = Disk.read(&path).map_err(|error| cache_failure(&path, &error))?;
            if chart.digest.is_empty() {
                let message = format!("chart {} has no digest, in the code or in konfig.lock", chart.label());
                world.warn(Some(Check::UnpinnedChart), &chart.chart, &message);
            } else if let Err(mismatch) = chart.verify(&archive) {
                _ = fs::remove_file(&path);
                return Err(mismatch);
            }
            Ok(Archive { path, sha256: sha256_hex(&archive), version: chart.version.clone() })
        };
        outcome.get_or_init(fetch).clone()
    }

    /// Like [`Self::get`], without checking the digest.
    pub fn unverified(&self, world: &World, chart: &Chart) -> Result<PathBuf> {
        let name = archive_name(&chart.chart, &chart.version, &chart.digest);
        if name.starts_with(['-', '.']) || name.contains(['/', '\\', '\0', ':']) {
            return Err(refusal(format!(
                "{name:?}, made of the chart's name, version and digest, is no safe file name"
            )));
        }
        check_repository(world, &chart.repo)?;
        let path = self.folder.join(name);
        if !path.is_file() {
            self.pull(world, chart, &path)?;
        }
        Ok(path)
    }

    fn pull(&self, world: &World, chart: &Chart, path: &Path) -> Result<()> {
        let failed = |error: io::Error| cache_failure(&self.folder, &error);
        fs::create_dir_all(&self.folder).map_err(failed)?;
        // helm downloads into a folder of its own, so that nobody finds half an archive in the cache.
        let private = tempfile::TempDir::with_prefix_in(".pull-", &self.folder).map_err(failed)?;
        let dir = ToolDir::new(world, "helm");
        let mut helm = dir.command()?;
        if chart.repo.starts_with("oci://") {
            helm.args(["pull", &format!("{}/{}", chart.repo.trim_end_matches('/'), chart.chart)]);
        } else {
            helm.args(["pull", "--repo", &chart.repo, &chart.chart]);
        }
        helm.args(["--version", &chart.version, "--destination"]).arg(private.path());
        let progress = world.surroundings.observer.downloading(&chart.label());
        process::output(&mut helm, "").map_err(|failure| {
            let kind = kind_of_failed_pull(process::stderr_of(&failure));
            failure.with_kind(kind)
        })?;
        drop(progress);
        let names = Disk.list(private.path()).map_err(failed)?;
        match names.iter().filter(|name| name.ends_with(".tgz")).collect::<Vec<_>>()[..] {
            [archive] => fs::rename(private.path().join(archive), path).map_err(failed),
            _ => Err(refusal(format!("helm pull left {names:?} where one archive was expected"))),
        }
    }
}

/// helm exits with 1 whatever went wrong, so only its words tell a chart that does not exist from an outage.
///
/// A 404 for the index or for an archive that the index lists counts as an outage: proxies give it, and so does a
/// repository that is half way through publishing.
fn kind_of_failed_pull(stderr: &str) -> Kind {
    let error = stderr.trim_end().lines().last().unwrap_or_default();
    let is_not_in_index = error.contains("\" not found in ") && error.ends_with(" repository");
    let is_not_in_registry =
        error.ends_with(": not found") || error.contains("could not locate a version matching provided version string");
    if is_not_in_index || is_not_in_registry { Kind::ChartNotFound } else { Kind::ChartDownloadFailed }
}

/// Confined code may name only remote repositories, on hosts that are allowed.
///
/// A refusal has only the tag `UrlNotAllowed`. That kind is for the URLs of the spec, and would replace the reason
/// `HelmRenderError`.
fn check_repository(world: &World, repo: &str) -> Result<()> {
    let Some(confinement) = world.confinement() else { return Ok(()) };
    // A backslash is refused because URL parsers disagree about it, so helm might find another host than we checked.
    let url = url::Url::parse(repo)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https" | "oci") && !repo.contains('\\'));
    let Some((host, port)) = url.as_ref().and_then(|url| Some((url.host_str()?, url.port_or_known_default()))) else {
        return Err(Failure::new("UrlNotAllowed", "a chart's repo must be an http://, https:// or oci:// URL"));
    };
    match &confinement.allowed_hosts {
        Some(allowed) if !hosts::is_allowed(allowed, host, port) => {
            Err(Failure::new("UrlNotAllowed", format!("the host {host} is not among --allowed-hosts")))
        }
        _ => Ok(()),
    }
}

/// Checks the digest of an archive that project code names. On a mismatch it is deleted, but only if it is on the user's
/// own disk.
pub fn verify_project_file(world: &World, chart: &Chart, path: &str) -> Result<()> {
    let path = world.locate(path);
    let archive = world.files.read(&path).map_err(|error| cache_failure(&path, &error))?;
    let is_own = world.confinement().is_none() && world.surroundings.source.is_disk();
    let result = chart.verify(&archive);
    if result.is_err() && is_own {
        _ = fs::remove_file(&path);
    }
    result
}

/// A failure to get helm going, as opposed to one that helm reports.
pub fn refusal(message: String) -> Failure {
    Failure::new("RenderError", message).with_kind(Kind::ProgramFailed)
}

fn cache_failure(path: &Path, error: &io::Error) -> Failure {
    refusal(format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_that_there_is_no_such_chart_is_not_an_outage() {
        // As helm 4.2 prints them.
        let missing = [
            r#"chart "web" version "2.0.0" not found in https://charts.example.com repository"#,
            r#"failed to perform "FetchReference" on source: registry.example.com/web:2.0.0: not found"#,
            "could not locate a version matching provided version string 2.x",
        ];
        let outages = [
            "failed to fetch https://charts.example.com/web-1.0.0.tgz : 404 Not Found",
            r#"looks like "https://charts.example.com" is not a valid chart repository or cannot be reached: failed to fetch https://charts.example.com/index.yaml : 503 Service Unavailable"#,
        ];
        for (errors, kind) in [(&missing[..], Kind::ChartNotFound), (&outages, Kind::ChartDownloadFailed)] {
            for error in errors {
                assert_eq!(kind_of_failed_pull(&format!("Error: {error}\n")), kind, "{error}");
            }
        }
    }
}
