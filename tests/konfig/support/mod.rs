//! What the tests share: scratch projects, real servers and the programs they need.

pub mod cluster;
pub mod daemon;
pub mod project;
pub mod tools;
pub mod wait;
