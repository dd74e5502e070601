//! `konfig init --from-argocd`: what a new project must know of the Applications that it will load.

use std::path::Path;

use super::terminal;
use crate::base::failure::{Failure, Result};
use crate::config::FILE_NAME;
use crate::estate::{self, Loading, Options};
use crate::pipeline::Project;
use crate::source::relative;
use crate::world::Surroundings;

pub struct Survey {
    /// `None` if none was given, and no source is a folder of this repository.
    pub repo_url: Option<String>,
    /// The options `path` and `root` of `Application.load`.
    pub path: String,
    pub root: String,
    pub root_application: Option<String>,
    /// Where Argo CD runs, unless that is `argocd`.
    pub namespace: Option<String>,
    /// How many Applications were found, and how many of them konfig will point at its own output.
    pub applications: usize,
    pub rendered: usize,
}

/// Loads `applications` as the project in `project` will, so that a mistake shows before anything is written. Both paths
/// are absolute, and the project need not exist.
pub fn survey(project: &Path, applications: &Path, repo_url: Option<&str>) -> Result<Survey> {
    let failure = |message| Failure::new("InitError", message);
    let real = |path: &Path| path.canonicalize().map_err(|error| failure(format!("{}: {error}", path.display())));
    let in_git = applications.ancestors().find(|folder| folder.join(".git").exists());
    let top = in_git.or_else(|| applications.ancestors().find(|folder| project.starts_with(folder)));
    let Some(top) = top.filter(|top| project.starts_with(top)) else {
        return Err(failure(format!("{} is not in the repository of {}", project.display(), applications.display())));
    };
    let (path, real_top) = (real(applications)?.display().to_string(), real(top)?);
    let surroundings = Surroundings { start: real_top.clone(), ..terminal::surroundings()? };
    let tools = Project::open_or_default(surroundings)?.tools();
    let root = real_top.display().to_string();
    let repo_url = match repo_url {
        Some(given) => Some(given.to_owned()),
        None => estate::likely_repository(&tools, &path, &root)?,
    };
    let options =
        Options { path, repo_url: repo_url.clone().unwrap_or_default(), root: Some(root), ..Options::default() };
    let Loading { modules: mut loaded, home, likely_root } = estate::load(&tools, &options)?;
    loaded.retain(|module| module.is_application);

    let config = real_top.join(relative(top, &project.join(FILE_NAME)));
    if let Some(app) = loaded.iter().find(|app| app.would_read(&config)) {
        let message =
            format!("Argo CD would take konfig.json for a manifest of the Application {}, and fail", app.name);
        let hint = "put the project in a folder that no Application reads, or give that one an `exclude`";
        return Err(failure(message).with_hint(hint.to_owned()));
    }
    Ok(Survey {
        repo_url,
        path: relative(project, applications),
        root: relative(project, top),
        root_application: likely_root,
        namespace: Some(home).filter(|home| home != "argocd"),
        applications: loaded.len(),
        rendered: loaded.iter().filter(|app| app.is_renderable(&tools)).count(),
    })
}
