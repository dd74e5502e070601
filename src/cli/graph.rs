//! `konfig graph`: prints what each module of an env needs and provides.

use super::env_args::EnvArgs;
use super::stdout::say;
use super::terminal;
use crate::base::failure::Result;
use crate::manifest::graph::{Format, Graph};
use crate::pipeline::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: EnvArgs,
    /// The form of the graph on standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let graph = self.target.printing_failure(self.format == Format::Json, self.graph())?;
        say(graph.format(self.format));
        Ok(())
    }

    fn graph(&self) -> Result<Graph> {
        let project = Project::open(terminal::surroundings()?)?;
        let rendered = project.render(&self.target.context())?;
        Ok(Graph::of(&rendered))
    }
}
