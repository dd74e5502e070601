//! The one integration-test binary: a module per topic, each driving the built `konfig`.

mod build;
mod command_line;
mod conformance;
mod errors;
mod helm;
mod inputs;
mod install;
mod runtime;
mod support;
mod tools_script;
mod yaml;
