//! Reads a chart's folder from the repository. What .helmignore excludes is not read, and so is no input of the render.

use std::path::{Path, PathBuf};

use super::files::ChartFiles;
use super::ignore::{self, Ignore};
use crate::base::failure::Result;
use crate::git;
use crate::source::Entry;
use crate::tools::Tools;
use crate::world::Repository;

/// konfig's caches, which a chart at the top of a project would otherwise hold. No commit has them.
const OWN_FOLDER: &str = ".konfig";

struct Walk<'a> {
    repository: &'a Repository<'a>,
    ignore: Ignore,
    files: ChartFiles,
    /// The real path of each folder that is being read, outermost first.
    open: Vec<PathBuf>,
}

pub fn read(tools: &Tools, repository: &Repository, folder: &Path) -> Result<ChartFiles> {
    let (real, entry) = repository.require(folder)?;
    if entry != Entry::Directory || repository.find(&folder.join("Chart.yaml"))?.is_none() {
        return Err(repository.failure(folder, &"it is no folder with a Chart.yaml"));
    }
    let rules_path = folder.join(ignore::FILE_NAME);
    let rules = repository.find(&rules_path)?.map(|_| repository.read(&rules_path)).transpose()?;
    let ignore = Ignore::parse(&rules.unwrap_or_default(), &repository.name_of(&rules_path))?;
    let mut walk = Walk { repository, ignore, files: ChartFiles::default(), open: vec![real] };
    walk.add_folder(folder, "")?;
    if tools.archives.notes_requests() {
        // `helm dependency update` leaves these behind. A clean checkout lacks them, and pulls what they hold.
        let is_archive = |path: &str| path.starts_with("charts/") && path.ends_with(".tgz");
        walk.files.retain(|path| !(is_archive(path) && git::is_ignored(&folder.join(path))));
    }
    walk.files.open_subcharts(&repository.name_of(folder))?;
    Ok(walk.files)
}

impl Walk<'_> {
    /// `prefix` is the folder's path in the chart, with its slash.
    fn add_folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        let repository = self.repository;
        for name in repository.list(folder)? {
            let (path, in_chart) = (folder.join(&name), format!("{prefix}{name}"));
            if name == OWN_FOLDER || (self.ignore.excludes(&in_chart, false) && self.ignore.excludes(&in_chart, true)) {
                continue;
            }
            let (real, entry) = repository.require(&path)?;
            let failed = |error| repository.failure(&path, &error);
            match entry {
                _ if self.ignore.excludes(&in_chart, entry == Entry::Directory) => {}
                Entry::File { .. } => self.files.add(in_chart, repository.read(&real)?).map_err(failed)?,
                Entry::Directory if self.open.contains(&real) => {
                    return Err(repository.failure(&path, &"a link leads back to a folder that holds it"));
                }
                Entry::Directory => {
                    self.files.count(0).map_err(failed)?;
                    self.open.push(real);
                    self.add_folder(&path, &format!("{in_chart}/"))?;
                    self.open.pop();
                }
            }
        }
        Ok(())
    }
}
