//! Decides which archive a chart stands for: by its digest, by konfig.lock, or by what its repository has now.

use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::{fs, mem};

use super::downloader::Downloader;
use super::memo::Memo;
use super::repository::{Download, Repository};
use super::store::{self, Store};
use super::{Archive, Chart, failures, satisfies};
use crate::base::digest::sha256_hex;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::lock;
use crate::config::lock::{self as lock_file, Key, Lock, Pin};
use crate::config::{Config, Overrides};
use crate::manifest::Check;
use crate::world::{Surroundings, World};

/// What the charts are wanted for.
pub enum Purpose {
    Render,
    /// As for a render, but each request is noted.
    Fetch,
    /// To learn what konfig.lock should say. Each chart is downloaded, and is not held to the digest in the lock.
    Lock {
        /// Whether the range of the chart with this name is resolved anew, and not taken from the lock.
        updates: Box<dyn Fn(&str) -> bool + Send + Sync>,
    },
}

/// One call of [`Archives::get`].
pub struct Request {
    pub chart: Chart,
    pub outcome: Result<Found>,
}

#[derive(Clone)]
pub struct Found {
    /// The chart's name in konfig.lock.
    pub key: Key,
    pub archive: Archive,
    /// Neither the code nor the lock has a digest, so the repository chose the archive.
    pub is_unpinned: bool,
}

/// The use of the cache by one render, or by the renders of one command. However many releases share a chart, it is
/// downloaded at most once.
pub struct Archives {
    store: Store,
    purpose: Purpose,
    lock: OnceLock<Result<Lock>>,
    downloader: OnceLock<Downloader>,
    outcomes: Memo<[String; 4], Result<Found>>,
    requests: Mutex<Vec<Request>>,
}

impl Archives {
    pub fn new(surroundings: &Surroundings, config: &Config, purpose: Purpose) -> Self {
        let folder = match surroundings.trust.confinement() {
            Some(confinement) => confinement.chart_cache.clone(),
            None => config.helm_cache(Overrides { variables: &surroundings.variables, cwd: &surroundings.start }),
        };
        Archives {
            store: Store { folder },
            purpose,
            lock: OnceLock::new(),
            downloader: OnceLock::new(),
            outcomes: Memo::default(),
            requests: Mutex::default(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// The chart's archive, downloaded if need be. One that does not match the digest in the chart or in konfig.lock is
    /// an error. A chart with no digest in either is downloaded for each render, with a warning.
    pub fn get(&self, world: &World, chart: &Chart) -> Result<Archive> {
        let id = [&chart.repo, &chart.chart, &chart.version, &chart.digest].map(String::clone);
        let outcome = self.outcomes.get(id, || self.find(world, chart));
        if self.notes_requests() {
            lock(&self.requests).push(Request { chart: chart.clone(), outcome: outcome.clone() });
        }
        let found = outcome?;
        if found.is_unpinned {
            report_unpinned(world, chart, &found);
        }
        Ok(found.archive)
    }

    pub fn notes_requests(&self) -> bool {
        !matches!(self.purpose, Purpose::Render)
    }

    /// The requests that were noted since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        mem::take(&mut lock(&self.requests))
    }

    /// Makes sure that the cache has the chart under a name without a digest. No render reads such a file.
    pub fn fetch_unverified(&self, world: &World, chart: &Chart) -> Result<()> {
        let path = self.store.path(&chart.chart, &chart.version, "")?;
        if path.is_file() {
            return Ok(());
        }
        let repository = self.downloader(world).repository(&chart.repo)?;
        store::write(&path, &self.download(world, &repository, chart, &chart.version)?.bytes)
    }

    fn find(&self, world: &World, chart: &Chart) -> Result<Found> {
        let repository = self.downloader(world).repository(&chart.repo)?;
        let key = Key { chart: chart.chart.clone(), repo: repository.name(), version: chart.version.clone() };
        let wanted = Wanted { world, chart, file_stem: repository.file_stem(&chart.chart), repository, key: &key };
        // A name that cannot be a file's is refused before any request.
        self.store.path(wanted.file_stem, "", "")?;
        let pin = self.pin(&wanted)?;
        let archive = match (&self.purpose, &pin) {
            (Purpose::Lock { updates }, _) => {
                let kept = pin.as_ref().filter(|_| !updates(&chart.chart));
                let latest = self.download_to_cache(&wanted, kept.map_or(&chart.version, |pin| &pin.version), None);
                latest.map_err(|failure| with_way_out(failure, chart, kept))?
            }
            (_, Some(pin)) => match self.cached(&wanted, pin)? {
                Some(archive) => archive,
                None => self
                    .download_to_cache(&wanted, &pin.version, Some(&pin.sha256))
                    .map_err(|failure| with_way_out(failure, chart, Some(pin)))?,
            },
            (_, None) => self.unpinned(&wanted)?,
        };
        Ok(Found { archive, is_unpinned: pin.is_none(), key })
    }

    /// The lock is read only for a chart without a digest, so that it is no input of other renders.
    fn pin(&self, wanted: &Wanted) -> Result<Option<Pin>> {
        let Wanted { world, chart, key, .. } = *wanted;
        if !chart.digest.is_empty() {
            return Ok(Some(Pin { version: chart.version.clone(), sha256: chart.sha256().to_owned() }));
        }
        let read = || Lock::read(&world.files, &world.in_project(lock_file::FILE_NAME));
        let Some(pin) = self.lock.get_or_init(read).as_ref().map_err(Failure::clone)?.charts.get(key) else {
            return Ok(None);
        };
        if pin.version == chart.version || satisfies(&chart.version, &pin.version) {
            return Ok(Some(pin.clone()));
        }
        let message = format!("konfig.lock resolves {} to {}, which is no such version", chart.label(), pin.version);
        Err(Failure::new("StaleLock", message).with_hint("remove that entry, and run `konfig lock`".to_owned()))
    }

    /// A cached archive that does not match is deleted, and is an error.
    fn cached(&self, wanted: &Wanted, pin: &Pin) -> Result<Option<Archive>> {
        let path = self.store.path(wanted.file_stem, &pin.version, &pin.sha256)?;
        let Some(sha256) = store::sha256_of(&path)? else { return Ok(None) };
        verify(wanted.chart, &pin.sha256, &sha256).inspect_err(|_| _ = fs::remove_file(&path))?;
        Ok(Some(Archive { path, sha256, version: pin.version.clone() }))
    }

    /// The archive is held to `locked`, and to the digest in the code.
    fn download_to_cache(&self, wanted: &Wanted, version: &str, locked: Option<&str>) -> Result<Archive> {
        let Wanted { world, chart, .. } = *wanted;
        let Download { bytes, version } = self.download(world, &wanted.repository, chart, version)?;
        let sha256 = sha256_hex(&bytes);
        let is_in_code = !chart.digest.is_empty();
        match locked.or(is_in_code.then(|| chart.sha256())) {
            Some(expected) => verify(chart, expected, &sha256)?,
            // A proxy's login page must not end up in the lock.
            None if !bytes.starts_with(&[0x1f, 0x8b]) => {
                return Err(failures::outage(format!("what the repository has for {} is no archive", chart.label())));
            }
            None => {}
        }
        let path = self.store.path(wanted.file_stem, if is_in_code { &chart.version } else { &version }, &sha256)?;
        store::write(&path, &bytes)?;
        Ok(Archive { path, sha256, version })
    }

    /// The repository is asked every time, since it may have a newer version or other bytes. Only the command line does
    /// without it: a controller might then publish an older chart than another replica has.
    fn unpinned(&self, wanted: &Wanted) -> Result<Archive> {
        let latest = self.download_to_cache(wanted, &wanted.chart.version, None);
        if wanted.world.confinement().is_some() {
            return latest;
        }
        latest
            .inspect(|archive| self.store.note_latest(wanted.key, archive))
            .or_else(|failure| self.unless_cached(wanted, self.store.latest(wanted.key).as_ref(), failure))
    }

    /// Passes `failure` on, unless it is an outage and the cache has the archive of `pin`.
    fn unless_cached(&self, wanted: &Wanted, pin: Option<&Pin>, failure: Failure) -> Result<Archive> {
        let pin = pin.filter(|_| failure.kind() == Kind::ChartDownloadFailed);
        let Some(archive) = pin.and_then(|pin| self.cached(wanted, pin).ok()?) else { return Err(failure) };
        let message = format!("using the cached archive of {}: {}", wanted.chart.label(), failure.message);
        wanted.world.warn(None, &wanted.chart.chart, &message);
        Ok(archive)
    }

    fn download(&self, world: &World, repository: &Repository, chart: &Chart, version: &str) -> Result<Download> {
        let _progress = world.surroundings.observer.downloading(&chart.label());
        self.downloader(world).download(world, repository, &chart.chart, version)
    }

    fn downloader(&self, world: &World) -> &Downloader {
        self.downloader.get_or_init(|| Downloader::new(&world.surroundings))
    }
}

/// A chart that is being looked for.
struct Wanted<'a> {
    world: &'a World,
    chart: &'a Chart,
    repository: Repository,
    key: &'a Key,
    /// How the names of its archives start.
    file_stem: &'a str,
}

/// For a range whose locked version has left its repository.
fn with_way_out(failure: Failure, chart: &Chart, pin: Option<&Pin>) -> Failure {
    match pin.filter(|pin| pin.version != chart.version && failure.kind() == Kind::ChartNotFound) {
        Some(_) => {
            failure.with_hint(format!("konfig.lock has that version; run `konfig lock --update {}`", chart.chart))
        }
        None => failure,
    }
}

/// If `expected` is from the lock, the failure says so.
fn verify(chart: &Chart, expected: &str, actual: &str) -> Result<()> {
    let Err(mismatch) = chart.verify(expected, actual) else { return Ok(()) };
    if !chart.digest.is_empty() {
        return Err(mismatch);
    }
    let message = format!("the archive of {} does not have the digest in konfig.lock", chart.label());
    let hint = "if it is right that the archive has changed, run `konfig lock`".to_owned();
    Err(Failure::new("StaleLock", message).with_hint(hint).caused_by(mismatch))
}

fn report_unpinned(world: &World, chart: &Chart, found: &Found) {
    world.files.update(|inputs| {
        inputs.unpinned_charts.insert(found.key.to_string(), found.archive.sha256.clone());
        inputs.follows_a_range |= semver::Version::parse(chart.version.trim_start_matches('v')).is_err();
    });
    let place = chart.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    let message = format!(
        "{place}chart {} has no digest in the code or in konfig.lock, so its repository decides what is rendered; \
         run `konfig lock`",
        chart.label()
    );
    world.warn(Some(Check::UnpinnedChart), &chart.chart, &message);
}
