//! `konfig crd`: prints the CustomResourceDefinition of KonfigEnv.

use super::stdout::say;
use crate::api;
use crate::base::failure::Result;
use crate::manifest::yaml;

pub fn run() -> Result<()> {
    say(yaml::from_typed(&api::definition()).trim_end());
    Ok(())
}
