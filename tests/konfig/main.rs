//! The one integration-test binary: a module per topic, each driving the built `konfig`.

mod install;
mod support;
mod tools_script;
