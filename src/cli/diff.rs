//! `konfig diff`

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
use crate::pipeline::Project;
use crate::source::append;
use crate::world::{Observer, RenderContext, Surroundings, ToolCacheSettings};

type Texts = BTreeMap<String, String>;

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
        let is_json = self.format == Format::Json;
        let report = self.compare().inspect_err(|failure| _ = is_json.then(|| self.target.print_as_json(failure)))?;
        let (env, other) = (&self.target.env, self.against.as_deref().unwrap_or("baseline"));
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
        let (project, context) = (Project::open(terminal::surroundings()?)?, self.target.context());
        match &self.against {
            Some(revision) => with_revision(project, &context, revision),
            None => with_baseline(&project, &context),
        }
    }
}

fn with_baseline(project: &Project, context: &RenderContext) -> Result<Report> {
    let Some(baseline) = project.config.baseline() else {
        let message = format!("env '{}': konfig.json has no diff.baseline", context.env);
        let hint = "add one, or pass --against <git ref>".to_owned();
        return Err(Failure::new("DiffBaselineMissing", message).with_hint(hint));
    };
    // The process is about to end, which frees this far quicker.
    let rendered = ManuallyDrop::new(project.render(context)?);
    let (left, right) = (read_baseline(&append(&baseline, &context.env), context, &rendered)?, rendered.texts());
    Report::check_syntax(&left, &right)?;
    Ok(Report::new(&left, &right, &Options::default()))
}

fn read_baseline(env_folder: &Path, context: &RenderContext, rendered: &Rendered) -> Result<Texts> {
    let of_cluster = context.cluster.as_ref().map(|name| append(env_folder, name)).filter(|folder| folder.is_dir());
    let root = of_cluster.as_deref().unwrap_or(env_folder);
    if !root.exists() {
        return Ok(Texts::new());
    }
    let is_other_cluster = |folder: &str| {
        of_cluster.is_none()
            && !folder.contains('/')
            && output::is_cluster_folder(folder, output::holds_only_folders(&root.join(folder)), rendered)
    };
    manifests::read_folder(root, |name| name.ends_with(".yaml"), is_other_cluster, "DiffBaselineUnreadable")
}

/// The two renders share a tool cache, so a chart or a secret whose input is the same gives the same bytes in both.
fn with_revision(mut project: Project, context: &RenderContext, revision: &str) -> Result<Report> {
    let source = Arc::new(AtRevision::open(&project.surroundings.start, revision)?);
    let scratch =
        |error: &dyn std::error::Error| Failure::new("RenderError", format!("cannot set up a cache: {error}"));
    let folder = tempfile::TempDir::with_prefix("konfig-diff-").map_err(|error| scratch(&error))?;
    let mut salt = vec![0; 32];
    openssl::rand::rand_bytes(&mut salt).map_err(|error| scratch(&error))?;
    project.surroundings.tool_cache =
        Some(ToolCacheSettings { folder: folder.path().to_owned(), salt, ciphertext: true });
    let rendered = ManuallyDrop::new(project.render(context)?);

    let surroundings = Surroundings { source: source.clone(), observer: Arc::new(Quiet), ..project.surroundings };
    let earlier = Project::open(surroundings).and_then(|earlier| earlier.render(context));
    if let Some(damage) = source.damage() {
        return Err(Failure::of(Kind::GitUnavailable, format!("cannot read all of {revision}: {damage}")));
    }
    let left = match earlier {
        Ok(earlier) => earlier.files.into_iter().map(|file| (file.path, file.text)).collect(),
        Err(failure) if matches!(failure.kind(), Kind::ConfigNotFound | Kind::EnvEntryNotFound) => {
            warn(format_args!("{revision} has no env '{}', so all of it is new", context.env));
            Texts::new()
        }
        Err(failure) => return Err(Failure::new(&failure.tag, format!("cannot render {revision}")).caused_by(failure)),
    };
    Ok(Report::new(&left, &rendered.texts(), &Options::default()))
}

/// The logs and warnings of the earlier revision would only repeat those of the working tree, or be out of date.
struct Quiet;

impl Observer for Quiet {}
