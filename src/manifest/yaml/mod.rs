//! YAML, read as kubectl reads it and written with stable bytes.

mod emit;
mod events;
mod parse;
mod patterns;
mod scalar;
mod stream;
mod strings;
pub mod surrogates;

pub use emit::{serialize, serialize_in_order, serialize_with_nulls};
pub use events::{Event, Events};
pub use parse::{Document, ParseError};
pub use scalar::Dialect;
pub use stream::{parse_all, parse_documents};

/// Writes one of our own types, such as the CRD, with its fields in declaration order. Manifests must go through
/// [`serialize`] instead, whose bytes are stable.
pub fn from_typed(document: &impl serde::Serialize) -> String {
    serde_yaml::to_string(document).expect("our own types have string keys and serialise without error")
}

#[cfg(test)]
mod tests;
