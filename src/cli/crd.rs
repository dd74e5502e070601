//! `konfig crd`: prints the CustomResourceDefinition of KonfigEnv.

use super::terminal;
use crate::failure::Result;
use crate::{api, yaml};

pub fn run() -> Result<()> {
    terminal::say(yaml::from_typed(&api::definition()).trim_end());
    Ok(())
}
