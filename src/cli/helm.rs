//! `konfig helm fetch`: downloads the charts that the files of the charts folder export.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::stdout::say;
use super::terminal::{self, warn};
use crate::base::failure::{Failure, Result};
use crate::config::Overrides;
use crate::eval;
use crate::manifest::value::Value;
use crate::pipeline::Project;
use crate::tools::Tools;
use crate::tools::charts::Chart;
use crate::tools::helm::{self, PreRelease};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the charts of the charts folder into the cache, so that builds need no network
    Fetch {
        /// Fetch every chart; required
        #[arg(long)]
        all: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        let Command::Fetch { all } = self;
        let project = Project::open_or_default(terminal::surroundings()?)?;
        let overrides = Overrides { variables: &project.surroundings.variables, cwd: &project.surroundings.start };
        let tools = project.tools();
        helm::require_version(&tools, project.config.helm_min_version(overrides), PreRelease::IsBelowItsRelease)?;
        if !all {
            return Err(Failure::new("MissingAllFlag", "Specify --all to fetch all charts"));
        }
        for chart in load_charts(&tools, &project.config.charts(overrides))? {
            say(format_args!("Fetching {}...", chart.label()));
            if chart.digest.is_empty() {
                warn(format_args!("{} has no recorded digest, so its archive is not verified", chart.label()));
                tools.archives.unverified(&tools.world, &chart)?;
            } else {
                tools.archives.get(&tools.world, &chart)?;
            }
        }
        say(format_args!("Done. Cache at {}", tools.archives.folder.display()));
        Ok(())
    }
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
