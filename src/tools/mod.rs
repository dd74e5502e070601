//! The programs that a render runs: helm, sops, kubeseal and a project's own commands.

pub mod charts;
pub mod helm;
mod helm_options;
pub mod memo;
pub mod process;
pub mod secrets;
mod workspace;
