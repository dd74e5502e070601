//! `konfig types`: what it does to a tsconfig.json, and what the real `tsc` makes of the declarations.

mod checks;
mod tsconfig;

use crate::support::project::{Project, Run, checkout};
use crate::support::tools;

/// Runs `tsc` on the project, declarations included.
#[track_caller]
fn tsc(project: &Project) -> Run {
    let tsc = checkout("node_modules/typescript/bin/tsc");
    assert!(tsc.is_file(), "this test needs TypeScript: run `npm ci` in the checkout");
    let mut command = tools::command("node");
    command.arg(tsc).args(["--noEmit", "--pretty", "false", "--skipLibCheck", "false"]);
    Run::of(command.current_dir(project.root()))
}
