//! Reads what a team already has for Argo CD, by Argo CD's rules: Application manifests, and folders of YAML.
//!
//! [`load`] turns each source of an Application into the options of one of konfig's own sources. It renders none of
//! them: the built-in packages do, side by side with all other manifests. [`placement`] then writes the Applications.

mod application;
pub mod directory;
mod documents;
mod helm;
mod kustomized;
mod load;
mod overrides;
mod ownership;
pub mod placement;
mod repeats;
mod source;
mod values_files;
mod variables;

use std::path::{Path, PathBuf};

use self::application::written_sources;
use self::documents::Found;
pub use self::load::{Loading, Options, load};
pub use self::repeats::last_copies;
use self::source::Source;
use crate::base::failure::{Failure, Result};
use crate::base::git_url;
use crate::manifest::object::text;
use crate::manifest::value::Value;
use crate::source::{append, relative};
use crate::tools::Tools;
use crate::world::{Repository, World};

/// Why an Application gets no folder.
#[derive(Debug)]
enum Obstacle {
    /// Argo CD can render it and konfig cannot. The text says why, as a clause.
    Unsupported(String),
    /// Argo CD could not render it either.
    Broken(Failure),
}

impl From<Failure> for Obstacle {
    fn from(failure: Failure) -> Self {
        Obstacle::Broken(failure)
    }
}

/// The repository and the revision that konfig renders, as Applications name them.
struct Estate<'a> {
    world: &'a World,
    repository: Repository<'a>,
    /// The folder of konfig.json.
    project: PathBuf,
    identity: String,
    /// The names that the branch may have.
    branches: Vec<&'a str>,
}

impl<'a> Estate<'a> {
    fn new(world: &'a World, options: &'a Options, applications: &[&Found]) -> Result<Self> {
        let mut estate = Estate {
            world,
            repository: world.repository(Some(options.root.as_deref().unwrap_or(".")))?,
            project: world.in_project(""),
            identity: git_url::comparable(&options.repo_url),
            branches: options.revision.as_deref().map_or(vec!["HEAD", "main", "master"], |name| vec![branch(name)]),
        };
        let sources: Vec<_> = applications.iter().flat_map(|found| written_sources(&found.object)).collect();
        let own =
            || sources.iter().filter(|(_, it)| estate.is_own_repository(it["repoURL"].as_str().unwrap_or_default()));
        let is_named = |name| own().any(|(_, it)| it["targetRevision"].as_str().map(branch) == Some(name));
        // Only one of the two can be the default branch, and nothing here tells which.
        if options.revision.is_none() && is_named("main") && is_named("master") {
            estate.branches = vec!["HEAD"];
        }
        Ok(estate)
    }

    fn is_own_repository(&self, url: &str) -> bool {
        git_url::comparable(url) == self.identity
    }

    fn require_own(&self, source: &Source) -> Result<(), Obstacle> {
        let revision = branch(&source.target_revision);
        let is_default = |name| matches!(name, "main" | "master");
        let is_own_branch =
            self.branches.contains(&revision) || (revision == "HEAD" && self.branches.iter().copied().any(is_default));
        if !self.is_own_repository(&source.repo_url) {
            Err(Obstacle::Unsupported(format!("it reads another repository, {}", git_url::scrub_url(&source.repo_url))))
        } else if !is_own_branch {
            let hint = "if that is the branch that konfig renders, give it to Application.load as `revision`";
            Err(Obstacle::Unsupported(format!("it reads another revision, {revision}; {hint}")))
        } else {
            Ok(())
        }
    }

    /// `path` as project code would write it.
    fn for_project(&self, path: &Path) -> String {
        relative(&self.project, path)
    }

    fn top(&self) -> String {
        self.for_project(self.repository.top())
    }

    /// For a source's `path` that is missing, and that exists from the real top of the repository.
    fn root_hint(&self, path: &str) -> Option<String> {
        let real = self.world.repository(None).ok().filter(|real| real.top() != self.repository.top())?;
        real.find(&append(real.top(), path)).ok()??;
        Some(format!("give Application.load the top of the repository, as root: {:?}", self.for_project(real.top())))
    }
}

fn branch(revision: &str) -> &str {
    if revision.is_empty() { "HEAD" } else { revision.strip_prefix("refs/heads/").unwrap_or(revision) }
}

/// The URL by which the Applications in `path` most often name the repository whose top is `top`. A source counts if
/// its folder exists there, or if it only lends files to another.
pub fn likely_repository(tools: &Tools, path: &str, top: &str) -> Result<Option<String>> {
    let repository = tools.world.repository(Some(top))?;
    let documents = documents::find(tools, &repository, &tools.world.in_project(path), Some(top), "")?;
    let mut votes = indexmap::IndexMap::<String, (String, usize)>::new();
    for source in
        documents.applications().flat_map(|found| written_sources(&found.object)).map(|(_, source)| Value::from(source))
    {
        let [url, path, chart, reference] = ["repoURL", "path", "chart", "ref"].map(|field| text(source.get(field)));
        let folder = append(repository.top(), path);
        // Any repository has a top folder, so that says less than one with a name.
        let weight = match repository.find(&folder) {
            _ if url.is_empty() || url.starts_with("oci://") || !chart.is_empty() => continue,
            Ok(Some(_)) if folder != repository.top() => 3,
            Ok(Some(_)) => 1 + usize::from(!reference.is_empty()),
            _ => continue,
        };
        votes.entry(git_url::comparable(url)).or_insert_with(|| (url.to_owned(), 0)).1 += weight;
    }
    Ok(votes.into_values().rev().max_by_key(|(_, count)| *count).map(|(url, _)| url))
}
