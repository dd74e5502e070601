//! The command line: a file per subcommand. It owns printing and exit codes.

mod crd;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Result;

#[derive(Parser)]
#[command(name = "konfig", about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the CustomResourceDefinition of KonfigEnv
    Crd,
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Command::Crd => crd::run(),
        }
    }
}

/// Runs the `konfig` command with the process's arguments.
pub fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}
