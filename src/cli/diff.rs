//! `konfig diff`: compares the render of an env with a baseline folder, or with the render of a git revision.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use super::env_args::EnvArgs;
use super::stdout::{say, say_in_colour};
use super::terminal::{self, warn};
use super::{manifests, output};
use crate::base::failure::{Failure, Kind, Result};
use crate::diff::{Format, Options, Report};
use crate::git::AtRevision;
use crate::manifest::Rendered;
use crate::pipeline::{Earlier, Project};
use crate::source::append;
use crate::world::{Quiet, RenderContext, Surroundings, ToolCacheSettings};

/// The text of each file, by its relative path.
type TextByPath = BTreeMap<String, String>;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: EnvArgs,
    /// Compare with the render of this branch, tag or commit, in place of the baseline folder
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value = "summary")]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let report = self.target.printing_failure(self.format == Format::Json, self.compare())?;
        let env = &self.target.env;
        let other = self.against.as_deref().unwrap_or("baseline");
        let differs = report.files.has_differences();
        match self.format {
            Format::Fields if !report.counts.is_empty() => say_in_colour(&report.coloured()),
            Format::Summary | Format::Detail | Format::Fields if !differs => {
                say(format_args!("OK — env '{env}' matches {other}"));
            }
            format => say(report.format(format)),
        }
        if differs { Err(Failure::new("DiffNonEmpty", format!("env '{env}' differs from {other}"))) } else { Ok(()) }
    }

    fn compare(&self) -> Result<Report> {
        let project = Project::open(terminal::surroundings()?)?;
        let context = self.target.context();
        match &self.against {
            Some(revision) => compare_with_revision(project, &context, revision),
            None => compare_with_baseline(&project, &context),
        }
    }
}

fn compare_with_baseline(project: &Project, context: &RenderContext) -> Result<Report> {
    let Some(baseline) = project.config.baseline() else {
        let message = format!("env '{}': konfig.json has no diff.baseline", context.env);
        let hint = "add one, or pass --against <git ref>".to_owned();
        return Err(Failure::new("DiffBaselineMissing", message).with_hint(hint));
    };
    // The render is never dropped: the process is about to end, which frees the memory far faster.
    let mut rendered = ManuallyDrop::new(project.render(context)?);
    let left = read_baseline(&append(&baseline, &context.env), context, &rendered)?;
    if !rendered.draws.is_empty() {
        let files = left.iter().map(|(path, text)| (path.clone(), text.as_str().into())).collect();
        Earlier { files, ..Earlier::default() }.patch(&mut rendered);
    }
    let right = rendered.texts();
    Report::check_syntax(&left, &right)?;
    Ok(Report::new(&left, &right, &Options::for_render(&rendered)))
}

/// Reads the cluster's own folder if the baseline has one. Otherwise it reads the env's folder, without the folders of
/// other clusters.
fn read_baseline(env_folder: &Path, context: &RenderContext, rendered: &Rendered) -> Result<TextByPath> {
    let cluster_folder = context.cluster.as_ref().map(|name| append(env_folder, name)).filter(|folder| folder.is_dir());
    let root = cluster_folder.as_deref().unwrap_or(env_folder);
    if !root.exists() {
        return Ok(TextByPath::new());
    }
    let is_other_cluster = |folder: &str| {
        cluster_folder.is_none() && !folder.contains('/') && output::is_cluster_folder(root, folder, rendered)
    };
    manifests::read_folder(root, |name| name.ends_with(".yaml"), is_other_cluster, "DiffBaselineUnreadable")
}

/// The two renders share a tool cache, so a chart or a secret whose input is the same gives the same bytes in both.
fn compare_with_revision(mut project: Project, context: &RenderContext, revision: &str) -> Result<Report> {
    let source = Arc::new(AtRevision::open(&project.surroundings.start, revision)?);
    let cache_failure =
        |error: &dyn std::error::Error| Failure::new("RenderError", format!("cannot set up a cache: {error}"));
    let folder = tempfile::TempDir::with_prefix("konfig-diff-").map_err(|error| cache_failure(&error))?;
    let mut salt = vec![0; 32];
    openssl::rand::rand_bytes(&mut salt).map_err(|error| cache_failure(&error))?;
    project.surroundings.tool_cache =
        Some(ToolCacheSettings { folder: folder.path().to_owned(), salt, ciphertext: true, random_values: true });
    let mut rendered = ManuallyDrop::new(project.render(context)?);

    let surroundings = Surroundings { source: source.clone(), observer: Arc::new(Quiet), ..project.surroundings };
    let earlier = Project::open(surroundings).and_then(|earlier| earlier.render(context));
    // The render may have taken an unreadable git object for an absent file, so its result cannot be trusted.
    if let Some(damage) = source.damage() {
        return Err(Failure::of(Kind::GitUnavailable, format!("cannot read all of {revision}: {damage}")));
    }
    let left = match earlier {
        Ok(earlier) => {
            // The cache does not cover a release that gets other options from konfig.json, such as the edition.
            if !earlier.draws.is_empty() {
                Earlier::of(&earlier).patch(&mut rendered);
            }
            earlier.files.into_iter().map(|file| (file.path, file.text)).collect()
        }
        Err(failure) if matches!(failure.kind(), Kind::ConfigNotFound | Kind::EnvEntryNotFound) => {
            warn(format_args!("{revision} has no env '{}', so all of it is new", context.env));
            TextByPath::new()
        }
        Err(failure) => return Err(Failure::new(&failure.tag, format!("cannot render {revision}")).caused_by(failure)),
    };
    Ok(Report::new(&left, &rendered.texts(), &Options::for_render(&rendered)))
}
