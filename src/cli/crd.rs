//! `konfig crd`: prints the CustomResourceDefinition of KonfigEnv.

use crate::api;
use crate::failure::Result;

pub fn run() -> Result<()> {
    print!("{}", serde_yaml::to_string(&api::definition()).unwrap_or_default());
    Ok(())
}
