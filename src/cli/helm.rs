//! `konfig helm fetch`: gets the charts that the envs pull, and those that the files of the charts folder export.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pulled::{self, Finder, Pulled};
use super::stdout::say;
use super::terminal::{self, warn};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::printable;
use crate::config::Overrides;
use crate::eval;
use crate::manifest::value::Value;
use crate::pipeline::Project;
use crate::tools::Tools;
use crate::tools::charts::{Chart, Purpose};
use crate::tools::helm::{self, PreRelease};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the charts of all envs and of the charts folder into the cache, so that builds need no network
    Fetch {
        /// Fetch every chart; required
        #[arg(long)]
        all: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        let Command::Fetch { all } = self;
        let finder = Finder::new(Project::open_or_default(terminal::surroundings()?)?, Purpose::Fetch);
        let project = &finder.project;
        let overrides = Overrides { variables: &project.surroundings.variables, cwd: &project.surroundings.start };
        let tools = project.tools();
        helm::require_version(&tools, project.config.helm_min_version(overrides), PreRelease::IsBelowItsRelease)?;
        if !all {
            return Err(Failure::new("MissingAllFlag", "Specify --all to fetch all charts"));
        }
        let mut fetched = BTreeSet::new();
        for chart in load_charts(&tools, &project.config.charts(overrides))? {
            fetched.insert((chart.repo.clone(), chart.label()));
            say(format_args!("Fetching {}...", chart.label()));
            if chart.digest.is_empty() {
                warn(format_args!("{} has no recorded digest, so its archive is not verified", chart.label()));
                tools.archives.fetch_unverified(&tools.world, &chart)?;
            } else {
                tools.archives.get(&tools.world, &chart)?;
            }
        }
        fetch_for_envs(&finder, &mut fetched)?;
        if fetched.is_empty() {
            warn("found no chart to fetch");
        }
        say(format_args!("Done. Cache at {}", tools.archives.folder().display()));
        Ok(())
    }
}

/// `fetched` has the repository and label of each chart that has been named. An env that fails for another reason than
/// a chart only gets a warning: it may need a variable that the job which fills the cache does not have.
fn fetch_for_envs(finder: &Finder, fetched: &mut BTreeSet<(String, String)>) -> Result<()> {
    let envs = match finder.project.envs() {
        Err(failure) if failure.kind() == Kind::EnvEntryNotFound => return Ok(()),
        envs => envs?.names,
    };
    for context in pulled::contexts(&envs, &finder.read_lock()?.contexts) {
        let Pulled { requests, failure } = finder.pulled_by(&context);
        for request in requests {
            let label = request.chart.label();
            // The render's own failure also has the line of project code.
            let found = request.outcome.map_err(|cause| failure.clone().unwrap_or(cause))?;
            if fetched.insert((request.chart.repo, label.clone())) {
                say(format_args!("Fetched {} for {context}", printable(&label)));
                if found.is_unpinned {
                    warn(printable(&format!(
                        "{label} has no digest, so each build asks for it again; run `konfig lock`"
                    )));
                }
            }
        }
        if let Some(failure) = failure {
            warn(format_args!("{context} failed, so some of its charts may be missing: {failure}"));
        }
    }
    Ok(())
}

fn load_charts(tools: &Arc<Tools>, folder: &Path) -> Result<Vec<Chart>> {
    let world = &tools.world;
    let names = world.files.list(folder).unwrap_or_default();
    let sources = names.iter().filter(|name| name.ends_with(".ts") && !name.starts_with('_'));
    let files: Vec<PathBuf> = sources.map(|name| folder.join(name)).filter(|path| path.is_file()).collect();
    let mut charts = Vec::new();
    for (file, loaded) in files.iter().zip(eval::load_charts(tools, &files)?) {
        match loaded {
            Ok(Value::Null) => {}
            Ok(entry) => charts.push(decode_chart(file, &entry)?),
            Err(failure) => warn(format_args!("skipped {}: {}", file.display(), world.masked(failure))),
        }
    }
    Ok(charts)
}

fn decode_chart(file: &Path, entry: &Value) -> Result<Chart> {
    let field = |name: &str, default: Option<&str>, expected: &str, fits: &dyn Fn(&str) -> bool| {
        let value = entry.get(name);
        let given = if value.is_null() { default } else { value.as_str() };
        given.filter(|text| fits(text)).map(str::to_owned).ok_or_else(|| {
            Failure::new("ChartRegistryEntryDecodeError", format!("{}: `{name}` must be {expected}", file.display()))
        })
    };
    const NAME: &str = "letters, digits, `.`, `_` and `-`, starting with a letter or digit";
    // The id is checked but not used. It defaults to the name of the file.
    field("id", file.file_stem().and_then(|stem| stem.to_str()), NAME, &|text| is_word(text, "._-"))?;
    Ok(Chart {
        repo: field("repo", None, "an http://, https:// or oci:// URL", &is_repository)?,
        chart: field("chart", None, NAME, &|text| is_word(text, "._-"))?,
        version: field("version", None, "a version such as 1.2.0", &|text| is_word(text, "._-+"))?,
        digest: field("digest", Some(""), "a string", &|_| true)?,
        place: None,
    })
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_made_of(text, punctuation)
}

fn is_repository(text: &str) -> bool {
    let rest = ["http://", "https://", "oci://"].iter().find_map(|scheme| text.strip_prefix(scheme));
    rest.is_some_and(|rest| !rest.is_empty() && is_made_of(rest, "-._~:/?#[]@!$&'()*+,;=%"))
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
