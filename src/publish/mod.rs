//! Puts a render on a branch. The marker file in each env's path says who owns the path and what
//! it was rendered from, so a controller with an empty cache decides as the last one would have.
//!
//! [`plan`] decides and pushes nothing, which leaves room for guards. [`Publisher::publish`] then carries the plan out.

mod commit;
mod contents;
mod deletions;
mod inventory;
mod marker;
mod message;
mod output_tree;
mod ownership;
mod path;
mod plan;
mod promoter_branches;
mod promoter_join;
mod promoter_metadata;
mod promoter_note;
mod provenance;
mod publisher;
mod push_queue;
mod renderer;
mod request;
mod survey;
mod target;
mod target_folder;
mod written;

pub use deletions::Deletions;
pub use inventory::Inventory;
pub use marker::{Marker, Owner};
pub use message::RenderedCommit;
pub use output_tree::{Files, OutputTree};
pub use plan::{Plan, plan};
pub use provenance::Provenance;
pub use publisher::{Published, Publisher};
pub use renderer::Renderer;
pub use request::{Author, Authority, Promoter, PublishRequest};
pub use survey::{Drift, Publication, Survey};
pub use target::Target;
pub use written::Written;
