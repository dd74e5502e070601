//! The controller's local copies of remotes. They are a cache: each holds a few commits without history, and may be
//! thrown away at any time.

pub mod client;
mod fetch;
mod history;
mod process;
pub mod push;
pub mod repository;
pub mod snapshot;
mod state;
mod store;
