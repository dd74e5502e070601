//! konfig turns a repository of TypeScript into plain Kubernetes YAML.
//!
//! ```text
//! config -> evaluate -> dependency graph -> render manifests -> name files -> stable YAML -> validate, diff
//! ```
//!
//! The command line and the controller both call that one pipeline. The product's interface is the binary, so the
//! crate exports only [`main`]. `docs/architecture.md` says what each folder is for, and which may import which.

mod api;
mod base;
mod cli;
mod config;
mod controller;
mod diff;
mod estate;
mod eval;
mod forge;
mod git;
mod manifest;
mod pipeline;
mod publish;
mod sandbox;
mod sdk;
mod server;
mod source;
mod telemetry;
mod tools;
mod validate;
mod world;

pub use cli::main;
