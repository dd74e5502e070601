//! The one integration-test binary: a module per topic, each driving the built `konfig`.

mod build;
mod command_line;
mod conformance;
mod controller;
mod demo;
mod diff;
mod errors;
mod git;
mod graph;
mod helm;
mod imports;
mod init;
mod inputs;
mod install;
mod kubeconform;
mod packages;
mod results;
mod runtime;
mod schema;
mod schema_agreement;
mod server;
mod support;
mod tools_script;
mod types;
mod warnings;
mod yaml;
