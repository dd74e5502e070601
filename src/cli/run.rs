//! `konfig run`: runs a script with the built-in packages.

use std::path::PathBuf;

use super::terminal;
use crate::base::failure::{Failure, Result};
use crate::eval;
use crate::pipeline::Project;

#[derive(clap::Args)]
pub struct Args {
    /// A TypeScript or JavaScript module
    script: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let project = Project::open_or_default(terminal::surroundings()?)?;
        let script = project.surroundings.start.join(&self.script);
        if !script.is_file() {
            return Err(Failure::new("ScriptNotFound", format!("there is no file {}", script.display())));
        }
        let tools = project.tools();
        let status = tools.world.files.unless_withheld(eval::run_script(&tools, &script));
        match status.map_err(|failure| tools.world.masked(failure))? {
            0 => Ok(()),
            status => std::process::exit(status.into()),
        }
    }
}
