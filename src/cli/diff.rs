//! `konfig diff`: compares the render of an env with a baseline folder, or with the render of a git revision.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::each_env::{Output, PerEnv, Selection, Turn, Verdict};
use super::stdout::{say, say_in_colour};
use super::terminal::{self, warn};
use super::{manifests, output};
use crate::base::failure::{Failure, Kind, Result};
use crate::diff::{Comment, Format, Options, Report};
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
    target: Selection,
    /// Compare with the render of this branch, tag or commit, in place of the baseline folder
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value = "summary")]
    format: Format,
}

/// The command, with the comment that `--all --format markdown` is writing.
struct Comparison<'a> {
    args: &'a Args,
    comment: Comment,
}

/// A report among those of `--all`.
#[derive(serde::Serialize)]
struct Named<'a> {
    env: &'a str,
    #[serde(flatten)]
    report: &'a Report,
}

impl PerEnv for Comparison<'_> {
    fn output(&self) -> Output {
        match self.args.format {
            Format::Json => Output::Json,
            Format::Markdown => Output::Markdown,
            Format::Summary | Format::Detail | Format::Fields => Output::Text,
        }
    }

    /// The envs of the revision, so that the removal of a whole env is a difference.
    fn former_envs(&self, project: &Project) -> Result<Vec<String>> {
        let Some(revision) = &self.args.against else { return Ok(Vec::new()) };
        Ok(at_revision(project.surroundings.clone(), &open(project, revision)?, revision, Project::envs)?
            .map_or_else(Vec::new, |envs| envs.names))
    }

    fn run_env(&mut self, turn: &mut Turn) -> Result<Verdict> {
        let Args { against, format, .. } = self.args;
        let env = &turn.context.env;
        let compared = self.args.compare(turn);
        let is_section = turn.is_one_of_all && *format == Format::Markdown;
        if is_section {
            say(self.comment.section(env, compared.as_ref().ok(), turn.envs_left));
        }
        let report = compared?;
        let other = against.as_deref().unwrap_or("baseline");
        let differs = report.files.has_differences();
        match format {
            Format::Markdown if is_section => {}
            Format::Json if turn.is_one_of_all => {
                turn.json =
                    Some(serde_json::to_string(&Named { env, report: &report }).expect("a diff has string keys"));
            }
            Format::Json => turn.json = Some(report.format(Format::Json)),
            Format::Fields if !report.counts.is_empty() => say_in_colour(&report.coloured()),
            Format::Summary | Format::Detail | Format::Fields if !differs => {
                say(format_args!("OK — env '{env}' matches {other}"));
            }
            format => say(report.format(*format)),
        }
        Ok(if differs { Verdict::DiffersFrom(other.to_owned()) } else { Verdict::Fine })
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        self.target.run(&mut Comparison { args: &self, comment: Comment::default() })
    }

    fn compare(&self, turn: &Turn) -> Result<Report> {
        let project = Project::open(terminal::surroundings()?)?;
        match &self.against {
            Some(revision) => compare_with_revision(project, turn, revision),
            None => compare_with_baseline(&project, turn),
        }
    }
}

fn compare_with_baseline(project: &Project, turn: &Turn) -> Result<Report> {
    let context = &turn.context;
    let Some(baseline) = project.config.baseline() else {
        let message = format!("env '{}': konfig.json has no diff.baseline", context.env);
        let hint = "add one, or pass --against <git ref>".to_owned();
        return Err(Failure::new("DiffBaselineMissing", message).with_hint(hint));
    };
    let mut rendered = project.render(context)?;
    let left = read_baseline(&append(&baseline, &context.env), context, &rendered)?;
    if !rendered.draws.is_empty() {
        let files = left.iter().map(|(path, text)| (path.clone(), text.as_str().into())).collect();
        Earlier { files, ..Earlier::default() }.patch(&mut rendered);
    }
    let right = rendered.texts();
    Report::check_syntax(&left, &right)?;
    let report = Report::new(&left, &right, &Options::for_render(&rendered));
    turn.release(rendered);
    Ok(report)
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
fn compare_with_revision(mut project: Project, turn: &Turn, revision: &str) -> Result<Report> {
    let context = &turn.context;
    let source = open(&project, revision)?;
    let cache_failure =
        |error: &dyn std::error::Error| Failure::new("RenderError", format!("cannot set up a cache: {error}"));
    let folder = tempfile::TempDir::with_prefix("konfig-diff-").map_err(|error| cache_failure(&error))?;
    let mut salt = vec![0; 32];
    openssl::rand::rand_bytes(&mut salt).map_err(|error| cache_failure(&error))?;
    project.surroundings.tool_cache =
        Some(ToolCacheSettings { folder: folder.path().to_owned(), salt, ciphertext: true, random_values: true });
    let mut rendered = if turn.is_former {
        warn(format_args!("only {revision} has the env '{}', so all of it is removed", context.env));
        Rendered::default()
    } else {
        project.render(context)?
    };

    let left = match at_revision(project.surroundings, &source, revision, |earlier| earlier.render(context))? {
        Some(earlier) => {
            // The cache does not cover a release that gets other options from konfig.json, such as the edition.
            if !earlier.draws.is_empty() {
                Earlier::of(&earlier).patch(&mut rendered);
            }
            earlier.files.into_iter().map(|file| (file.path, file.text)).collect()
        }
        None => {
            warn(format_args!("{revision} has no env '{}', so all of it is new", context.env));
            TextByPath::new()
        }
    };
    let report = Report::new(&left, &rendered.texts(), &Options::for_render(&rendered));
    turn.release(rendered);
    Ok(report)
}

fn open(project: &Project, revision: &str) -> Result<Arc<AtRevision>> {
    Ok(Arc::new(AtRevision::open(&project.surroundings.start, revision)?))
}

/// What `read` gives for the project as `revision` has it. `None` if that has no project, or lacks the env.
fn at_revision<T>(
    surroundings: Surroundings,
    source: &Arc<AtRevision>,
    revision: &str,
    read: impl FnOnce(&Project) -> Result<T>,
) -> Result<Option<T>> {
    let surroundings = Surroundings { source: source.clone(), observer: Arc::new(Quiet), ..surroundings };
    let result = Project::open(surroundings).and_then(|earlier| read(&earlier));
    // An unreadable git object may have been taken for an absent file, so the result cannot be trusted.
    if let Some(damage) = source.damage() {
        return Err(Failure::of(Kind::GitUnavailable, format!("cannot read all of {revision}: {damage}")));
    }
    match result {
        Ok(value) => Ok(Some(value)),
        Err(failure) if matches!(failure.kind(), Kind::ConfigNotFound | Kind::EnvEntryNotFound) => Ok(None),
        Err(failure) => Err(Failure::new(&failure.tag, format!("cannot render {revision}")).caused_by(failure)),
    }
}
