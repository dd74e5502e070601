//! `konfig crd`: prints the CustomResourceDefinition of KonfigEnv.

use super::terminal;
use crate::api;
use crate::base::failure::Result;
use crate::manifest::yaml;

pub fn run() -> Result<()> {
    terminal::say(yaml::from_typed(&api::definition()).trim_end());
    Ok(())
}
