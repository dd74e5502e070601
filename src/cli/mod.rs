//! The command line, with a file per subcommand. Printing and exit codes are decided here.

mod build;
mod controller;
mod crd;
mod diff;
mod each_env;
mod env_args;
mod graph;
mod helm;
mod init;
mod init_argocd;
mod lock;
mod manifests;
mod output;
mod pulled;
mod run;
mod set;
mod stdout;
mod terminal;
mod tsconfig;
mod types;
mod usage;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::base::failure::Result;

#[derive(Parser)]
#[command(propagate_version = true)]
#[command(name = "konfig", about, version = concat!("v", env!("CARGO_PKG_VERSION")), disable_version_flag = true)]
struct Cli {
    /// Print the version
    #[arg(short, long, global = true, action = clap::ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Render an env, or all, and write the files
    Build(build::Args),
    /// Render an env, or all, in memory and check the objects
    Validate(validate::Args),
    /// Compare the render of an env, or of all, with the baseline folder, or with that of a git ref
    Diff(diff::Args),
    /// Print which module of an env needs and provides what
    Graph(graph::Args),
    /// Set the image of an app in images.json
    Set(set::Args),
    /// Write a small working project, its types and a KonfigEnv
    Init(init::Args),
    /// Write type declarations of the built-in packages, and the tsconfig paths that find them
    Types,
    /// Write konfig.lock: the digest of each chart that an env pulls
    Lock(lock::Args),
    /// Work with Helm charts
    #[command(subcommand)]
    Helm(helm::Command),
    /// Run a script with the built-in packages
    Run(run::Args),
    /// Keep the branch of every KonfigEnv in a cluster rendered
    Controller(controller::Args),
    /// Print the CustomResourceDefinition of KonfigEnv
    Crd,
    #[command(name = crate::git::WORKER_SUBCOMMAND, hide = true)]
    GitWorker,
    #[command(name = crate::sandbox::SUBCOMMAND, hide = true)]
    Sandbox,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Command::Build(args) => args.run(),
            Command::Validate(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Graph(args) => args.run(),
            Command::Set(args) => args.run(),
            Command::Init(args) => args.run(),
            Command::Types => types::run(),
            Command::Lock(args) => args.run(),
            Command::Helm(command) => command.run(),
            Command::Run(args) => args.run(),
            Command::Controller(args) => args.run(),
            Command::Crd => crd::run(),
            Command::GitWorker => {
                crate::git::worker::run();
                Ok(())
            }
            Command::Sandbox => crate::sandbox::serve(),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut usage::without_hidden(&Cli::command()), "konfig", &mut script);
                stdout::say(String::from_utf8_lossy(&script).trim_end());
                Ok(())
            }
        }
    }
}

/// Runs the `konfig` command with the process's arguments.
pub fn main() -> ExitCode {
    let succeeded = match Cli::try_parse() {
        Ok(cli) => cli.command.run().inspect_err(terminal::report).is_ok(),
        Err(error) => usage::print(&error, Cli::command()),
    };
    let was_printed = stdout::check().inspect_err(terminal::report).is_ok();
    if succeeded && was_printed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
