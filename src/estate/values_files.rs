//! Finds the files that a source's `valueFiles` and `fileParameters` name.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::source::Source;
use super::variables::Variables;
use super::{Estate, Obstacle};
use crate::base::failure::Failure;
use crate::source::{Entry, append, glob};

/// A file as `templated` takes it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum File {
    /// From the folder of konfig.json.
    InRepository(String),
    InChart {
        in_chart: String,
        optional: bool,
    },
}

pub struct Files<'a> {
    pub estate: &'a Estate<'a>,
    pub variables: Variables<'a>,
    /// The chart's folder. `None` for a chart from a repository, whose relative paths lie in its archive.
    pub folder: Option<&'a Path>,
    /// The Application's `sources`, which a path may name by their `ref`. Empty if it has a single `source`.
    pub sources: &'a [Source],
}

/// Where a path starts, and what follows.
enum Located {
    Repository { base: PathBuf, path: String },
    Archive(String),
}

impl Files<'_> {
    /// Each file once, in the order in which helm gets them. One that a glob matches and that is also named by itself
    /// has the place of its name.
    pub fn all(&self, written: &[String], may_be_missing: bool) -> Result<Vec<File>, Obstacle> {
        let mut groups = Vec::new();
        for path in written {
            let located = self.locate(path)?;
            groups.push((located.is_glob(), self.matches(located, may_be_missing)?));
        }
        let is_named = |file: &File| groups.iter().any(|(is_glob, files)| !is_glob && files.contains(file));
        let mut ordered = Vec::new();
        for (is_glob, files) in &groups {
            for file in files.iter().filter(|file| !(*is_glob && is_named(file))) {
                if !ordered.contains(file) {
                    ordered.push(file.clone());
                }
            }
        }
        Ok(ordered)
    }

    /// A file that must exist. Its name is no glob.
    pub fn one(&self, written: &str) -> Result<File, Obstacle> {
        Ok(match self.locate(written)? {
            Located::Archive(in_chart) => File::InChart { in_chart, optional: false },
            Located::Repository { base, path } => self.file(&self.estate.repository.require(&append(&base, &path))?.0),
        })
    }

    fn locate(&self, written: &str) -> Result<Located, Obstacle> {
        let top = self.estate.repository.top();
        if let Some(reference) = written.strip_prefix('$').filter(|_| !self.sources.is_empty()) {
            let (name, path) = reference.split_once('/').unwrap_or((reference, ""));
            let Some(source) = self.sources.iter().find(|source| !name.is_empty() && source.r#ref == name) else {
                return Err(
                    Failure::new("SourceReadError", format!("{written} needs a source whose ref is '{name}'")).into()
                );
            };
            self.estate.require_own(source)?;
            return Ok(Located::Repository { base: top.to_owned(), path: self.variables.expand(path)? });
        }
        let path = self.variables.expand(written)?;
        if let Ok(url) = url::Url::parse(&path) {
            return Err(Obstacle::Unsupported(format!("it reads a file from a URL ({}:)", url.scheme())));
        }
        Ok(match self.folder {
            Some(folder) => {
                Located::Repository { base: (if path.starts_with('/') { top } else { folder }).to_owned(), path }
            }
            None => Located::Archive(append(Path::new("/"), &path).to_string_lossy()[1..].to_owned()),
        })
    }

    fn matches(&self, located: Located, may_be_missing: bool) -> Result<Vec<File>, Obstacle> {
        let (repository, is_glob) = (&self.estate.repository, located.is_glob());
        let (base, path) = match located {
            Located::Repository { base, path } => (base, path),
            Located::Archive(in_chart) => return Ok(vec![File::InChart { in_chart, optional: may_be_missing }]),
        };
        let whole = append(&base, &path);
        // This refuses a pattern that leaves the repository, before any folder is listed for it.
        repository.find(&whole)?;
        let mut paths = match is_glob {
            true => glob::expand(&self.estate.world.files, &base, path.trim_start_matches('/')),
            false => vec![whole.clone()],
        };
        // A folder's own files come before those of its subfolders.
        paths.sort_by(|a, b| (a.parent(), a).cmp(&(b.parent(), b)));
        let mut files = Vec::new();
        for path in paths {
            match repository.find(&path)? {
                Some((real, Entry::File { .. })) => files.push(self.file(&real)),
                Some(_) if !is_glob => return Err(repository.failure(&path, &"it is a folder").into()),
                _ => {}
            }
        }
        if files.is_empty() && !may_be_missing {
            let failure = repository.failure(&whole, &"there is no such file");
            return Err(failure.with_hint("if it is optional, set helm.ignoreMissingValueFiles".to_owned()).into());
        }
        Ok(files)
    }

    fn file(&self, path: &Path) -> File {
        File::InRepository(self.estate.for_project(path))
    }
}

impl Located {
    fn is_glob(&self) -> bool {
        let (Located::Repository { path, .. } | Located::Archive(path)) = self;
        path.contains(['*', '?', '['])
    }
}
