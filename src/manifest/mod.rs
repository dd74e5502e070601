//! Kubernetes manifests as data: the value tree, its YAML reader and emitter, and the result of a render.

pub mod draw;
mod field_path;
pub mod graph;
mod identity;
pub mod list;
pub mod naming;
pub mod object;
pub mod pointer;
pub mod quantity;
pub mod raw_yaml;
mod rendered;
pub mod value;
mod warning;
pub mod yaml;

pub use field_path::FieldPath;
pub use identity::Identity;
pub use rendered::{App, File, Module, OUTPUT_VERSION, Rendered};
pub use warning::{Check, Warning};
