//! `konfig graph`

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
        let is_json = self.format == Format::Json;
        let graph = self.graph().inspect_err(|failure| _ = is_json.then(|| self.target.print_as_json(failure)))?;
        say(graph.format(self.format));
        Ok(())
    }

    fn graph(&self) -> Result<Graph> {
        Ok(Graph::of(&Project::open(terminal::surroundings()?)?.render(&self.target.context())?))
    }
}
