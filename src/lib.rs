//! konfig turns a repository of TypeScript into plain Kubernetes YAML.
//!
//! ```text
//! config -> evaluate -> dependency graph -> render manifests -> name files -> stable YAML -> validate, diff
//! ```
//!
//! The command line and the controller are two doors to that one pipeline. The product's interface is the binary, so
//! the crate exports only [`main`].

mod api;
mod cli;
mod config;
mod controller;
mod diff;
mod digest;
mod eval;
mod failure;
mod git;
mod glob;
mod graph;
mod hosts;
mod object;
mod output;
mod pipeline;
mod publish;
mod sandbox;
mod sdk;
mod server;
mod source;
mod telemetry;
mod text;
mod tools;
mod validate;
mod value;
mod yaml;

pub use cli::main;
