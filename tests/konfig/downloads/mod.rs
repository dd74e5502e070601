//! Getting charts from repositories, on the command line.

mod http;
mod lock;
mod logins;
mod oci;

use std::process::Command;

use crate::support::project::{Project, Run, env_of};
use crate::support::tools;

/// A project, and a home folder of its own for helm's and Docker's settings.
struct Desk {
    project: Project,
    home: Project,
}

impl Desk {
    fn with(releases: &[String]) -> Self {
        let desk = Desk { project: Project::with_env(""), home: Project::empty() };
        desk.set(releases);
        desk
    }

    /// They are on line 3 of `env/prod.ts`.
    fn set(&self, releases: &[String]) -> &Self {
        self.project.write("env/prod.ts", env_of(&format!("[{}]", releases.join(", "))));
        self
    }

    fn konfig(&self, args: &[&str]) -> Command {
        self.at_home(self.project.command(args))
    }

    fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.konfig(args))
    }

    fn build(&self) -> Run {
        self.run(&["build", "prod"])
    }

    fn helm(&self, args: &[&str]) -> Command {
        let mut helm = self.at_home(tools::command("helm"));
        helm.args(args).current_dir(self.home.root());
        helm
    }

    fn at_home(&self, mut command: Command) -> Command {
        command.env_clear().env("HOME", self.home.root()).env("PATH", tools::search_path());
        command
    }

    /// What the ConfigMap of this release says in the last build.
    fn says(&self, release: &str) -> String {
        let text = self.project.read(&format!("out/prod/main/ConfigMap-{release}.yaml"));
        text.lines().find_map(|line| line.trim().strip_prefix("says: ")).unwrap().to_owned()
    }

    fn empty_cache(&self) -> &Self {
        _ = std::fs::remove_dir_all(self.project.path(".konfig"));
        self
    }
}
