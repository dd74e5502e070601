//! The programs that a render was made with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::digest::sha256_hex;
use crate::manifest::OUTPUT_VERSION;
use crate::source::Inputs;

const KONFIG: &str = "konfig";

/// konfig's output version, and a digest of the build of each program that the render ran. Markers of output 1 have
/// none of these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renderer(BTreeMap<String, String>);

impl Renderer {
    pub fn of(inputs: &Inputs) -> Self {
        let programs =
            inputs.programs.iter().map(|(name, build)| (name.clone(), sha256_hex(build.as_bytes())[..12].to_owned()));
        Renderer(programs.chain([(KONFIG.to_owned(), OUTPUT_VERSION.to_owned())]).collect())
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether konfig, and each program that both renders ran, is the same in both.
    pub fn agrees_with(&self, other: &Renderer) -> bool {
        self.0.get(KONFIG) == other.0.get(KONFIG)
            && self.0.iter().all(|(name, build)| other.0.get(name).is_none_or(|it| it == build))
    }
}
