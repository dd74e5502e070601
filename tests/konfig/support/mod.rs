//! What the tests share: scratch projects, real servers and the programs they need.

pub mod project;
