//! `konfig set`: sets the image of an app in images.json.

use super::stdout::say;
use super::terminal;
use crate::base::failure::Result;
use crate::config::images::{self, Assignment};
use crate::pipeline::Project;

#[derive(clap::Args)]
pub struct Args {
    /// An env of images.json
    env: String,
    /// An app of that env
    app: String,
    /// The image, such as `registry.example.com/shop/api:1.4.2`
    image: String,
    /// Add the app if the env lacks it
    #[arg(long)]
    create: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Args { env, app, image, create } = &self;
        let project = Project::open(terminal::surroundings()?)?;
        let path = project.config.root().join("images.json");
        images::set(&path, &Assignment { env, app, image, create: *create })?;
        say(format_args!("set {env}.{app} = {image}"));
        Ok(())
    }
}
