//! The controller's local copies of remotes, called mirrors. Unlike a `git clone --mirror`, each is only a cache: it
//! holds a few commits without their history, and may be thrown away at any time.

pub mod client;
mod fetch;
pub mod freshness;
mod history;
mod packs;
mod process;
pub mod push;
pub mod repository;
mod running_worker;
pub mod snapshot;
mod state;
mod store;
