//! The one entry that the command line and the controller both call.

mod inputs;
mod rendered;
mod request;

pub use inputs::{Inputs, Recorder};
pub use rendered::{App, File, Identity, Module, Rendered};
pub use request::{Confinement, Memo, Observer, RenderContext, Surroundings, Trust};
