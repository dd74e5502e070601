//! What the controller and its git workers both know of a remote, and the messages between them.

pub mod credentials;
pub mod hosts;
pub mod known_hosts;
pub mod listing;
pub mod protocol;
mod proxy;
pub mod ref_name;
