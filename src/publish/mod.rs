//! Puts a render on a branch. Git is the only state: the marker file in each env's path says who owns the path and what
//! it was rendered from, so a controller with an empty cache decides as the last one would have.
//!
//! [`Publisher::plan`] decides and pushes nothing, which leaves room for guards; [`Publisher::publish`] carries it out.

mod commit;
mod error;
mod lane;
mod marker;
mod output;
mod ownership;
mod plan;
mod promoter;
mod publisher;
mod site;
mod survey;
mod target;

pub use error::PublishError;
pub use marker::{Counts, Owner};
pub use output::Output;
pub use plan::{Author, Claim};
pub use promoter::Promoter;
pub use publisher::{Published, Publisher};
pub use target::{RenderedCommit, Target};
