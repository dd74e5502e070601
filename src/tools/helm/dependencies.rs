//! Gives a chart the dependencies that it lacks, as `helm dependency build` would, but in memory.
//!
//! Argo CD runs that command only if `charts/` lacks a dependency. So a chart that has them all is taken as it is, and
//! neither its lock nor their versions are looked at.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::{ChartFiles, was_archive};
use super::metadata::{Dependency, Description, invalid};
use super::{Caller, chart, folder};
use crate::base::failure::{Failure, Result};
use crate::source::normalize;
use crate::tools::Tools;
use crate::tools::charts::{Chart, satisfies};
use crate::world::Repository;

/// Where the files of subcharts are in the repository. Each entry has a subchart's folder as helm names it from its
/// parent's, such as `charts/db/`, and the folder that holds it.
pub type Homes = Vec<(String, String)>;

pub struct Builder<'a> {
    pub tools: &'a Tools,
    pub caller: Caller<'a>,
    /// Whether a `file://` dependency gets its own dependencies too. helm leaves those out without a word.
    pub is_recursive: bool,
    /// The real folder of each chart that is being completed, outermost first.
    pub open: Vec<PathBuf>,
}

/// The folder that a chart was read from.
pub type Folder<'a> = (&'a Repository<'a>, &'a Path);

struct Subchart {
    folder: String,
    name: String,
    version: String,
}

impl Builder<'_> {
    /// `origin` names the chart in messages. `folder` is `None` for a pulled chart.
    pub fn complete(&mut self, files: &mut ChartFiles, origin: &str, folder: Option<Folder>) -> Result<Homes> {
        let list = Description::first_of(files, &["requirements.yaml", "Chart.yaml"], origin)?;
        let declared = list.map(|list| list.dependencies()).transpose()?.unwrap_or_default();
        let mut present = subcharts(files, origin)?;
        if declared.iter().all(|wanted| present.iter().any(|it| it.name == wanted.name)) {
            return Ok(vendored_homes(&declared, &present, origin));
        }
        let wanted = match Description::first_of(files, &["requirements.lock", "Chart.lock"], origin)? {
            Some(lock) => lock.apply_to(&declared)?,
            None => declared,
        };
        // helm replaces the archives in `charts/` with those that it fetches, and leaves the folders.
        let is_only_vendored = |name: &str| wanted.iter().any(|it| it.name == name && it.repository.is_empty());
        for outdated in present.extract_if(.., |it| was_archive(&it.folder) && !is_only_vendored(&it.name)) {
            files.retain(|path| !path.starts_with(&outdated.folder));
        }
        let (mut homes, mut added) = (vendored_homes(&wanted, &present, origin), HashSet::new());
        for dependency in &wanted {
            let is_usable =
                |it: &Subchart| dependency.repository.is_empty() || satisfies(&dependency.version, &it.version);
            if present.iter().any(|it| it.name == dependency.name && is_usable(it)) {
                continue;
            }
            let failed = |cause| {
                let message = format!("cannot get the dependency {} of {origin}", dependency.name);
                Failure::new("HelmDependencyError", message).at(dependency.place.clone()).caused_by(cause)
            };
            let (subchart, version, inner_homes) = self.fetch(dependency, folder).map_err(failed)?;
            homes.extend(inner_homes.into_iter().map(|(inner, home)| (prefix_of(dependency) + &inner, home)));
            // Several aliases may stand for one chart.
            let name = format!("{}-{version}", dependency.name);
            if added.insert(name.clone()) {
                files.add_subchart(&name, subchart).map_err(|error| failed(invalid(error.to_string())))?;
            }
        }
        Ok(homes)
    }

    /// The dependency's files, its version, and its homes, among which its own has an empty name.
    fn fetch(&mut self, dependency: &Dependency, parent: Option<Folder>) -> Result<(ChartFiles, String, Homes)> {
        let Dependency { name, version, repository, .. } = dependency;
        if repository.is_empty() {
            return Err(invalid("it names no repository, and is not in charts/".to_owned()));
        }
        if let Some(path) = repository.strip_prefix("file://") {
            let (repository, parent) =
                parent.ok_or_else(|| invalid(format!("a pulled chart cannot use {repository}")))?;
            return self.read(dependency, repository, &normalize(&parent.join(path)));
        }
        let (repo, place) = (repository.clone(), (self.caller)());
        let chart = Chart { repo, chart: name.clone(), version: version.clone(), place, ..Chart::default() };
        let archive = self.tools.archives.get(&self.tools.world, &chart)?;
        let mut files = chart::unpack(&archive.path, &chart.label())?;
        files.open_subcharts(&chart.label())?;
        Ok((files, archive.version, Homes::new()))
    }

    fn read(
        &mut self,
        wanted: &Dependency,
        repository: &Repository,
        path: &Path,
    ) -> Result<(ChartFiles, String, Homes)> {
        let (real, origin) = (repository.require(path)?.0, repository.name_of(path));
        if let Some(first) = self.open.iter().position(|open| *open == real) {
            let circle: Vec<_> = self.open[first..].iter().chain([&real]).map(|it| repository.name_of(it)).collect();
            return Err(invalid(format!("these charts depend on one another: {}", circle.join(" -> "))));
        }
        let mut files = folder::read(self.tools, repository, path)?;
        let found = Description::of_chart(&files, "", &origin)?;
        let (name, version) = (found.name(), found.version());
        if name != wanted.name || !satisfies(&wanted.version, &version) {
            let Dependency { name: wanted_name, version: range, .. } = wanted;
            return Err(invalid(format!("{origin} holds {name} {version}, and not {wanted_name} {range:?}"))
                .with_hint("correct the dependency, or if it is locked, run `helm dependency update`".to_owned()));
        }
        let mut homes = vec![(String::new(), origin.clone())];
        if self.is_recursive {
            self.open.push(real);
            homes.extend(self.complete(&mut files, &origin, Some((repository, path)))?);
            self.open.pop();
        }
        Ok((files, version, homes))
    }
}

fn subcharts(files: &ChartFiles, origin: &str) -> Result<Vec<Subchart>> {
    let describe = |folder: &str| {
        let chart = Description::of_chart(files, folder, origin)?;
        Ok(Subchart { folder: folder.to_owned(), name: chart.name(), version: chart.version() })
    };
    files.subcharts().map(describe).collect()
}

fn vendored_homes(dependencies: &[Dependency], present: &[Subchart], origin: &str) -> Homes {
    let mut homes = Homes::new();
    for Subchart { folder, name, .. } in present {
        let aliases = dependencies.iter().filter(|it| it.name == *name).map(prefix_of);
        let home = format!("{origin}/{}", folder.trim_end_matches('/'));
        homes.extend(aliases.chain([format!("charts/{name}/")]).map(|prefix| (prefix, home.clone())));
    }
    homes
}

fn prefix_of(dependency: &Dependency) -> String {
    format!("charts/{}/", if dependency.alias.is_empty() { &dependency.name } else { &dependency.alias })
}
