//! Checks that the installed helm is new enough.

use semver::Version;

use crate::base::failure::{Failure, Kind, Result};
use crate::tools::charts::refusal;
use crate::tools::tool_dir::ToolDir;
use crate::tools::{Tools, process};

/// How a version such as `3.16.0-rc.1` compares with `3.16.0`.
#[derive(Clone, Copy, PartialEq)]
pub enum PreRelease {
    Ignored,
    IsBelowItsRelease,
}

pub fn require_version(tools: &Tools, required: &str, pre_release: PreRelease) -> Result<()> {
    let Some(minimum) = find_version(required, pre_release) else {
        return Err(refusal(format!("the minimum helm version {required:?} is not of the form 3.16.0")));
    };
    let dir = ToolDir::new(&tools.world, "helm");
    let ask = || process::output(dir.command()?.args(["version", "--short"]), "");
    let printed = tools.cache.get_or_run(dir.inputs.clone().add("version"), ask);
    let found = match printed {
        Err(_) => "not found".to_owned(),
        Ok(printed) => match find_version(&printed, pre_release) {
            Some(version) if version >= minimum => return Ok(()),
            Some(version) => version.to_string(),
            None => printed.trim().to_owned(),
        },
    };
    let failure = Failure::new("HelmVersionTooLow", format!("Helm CLI too old: requires >= {required}, found {found}"));
    Err(failure.with_kind(Kind::ProgramFailed).field("required", required).field("found", found))
}

/// The first version in `text`. A missing minor or patch number is 0.
fn find_version(text: &str, pre_release: PreRelease) -> Option<Version> {
    let start = &text[text.find(|c: char| c.is_ascii_digit())?..];
    let word = start.split(|c: char| c == '+' || c.is_whitespace()).next()?;
    let (numbers, pre) = word.split_once('-').unwrap_or((word, ""));
    let mut parts = numbers.split('.').map(str::parse).chain([Ok(0), Ok(0)]);
    let mut version = Version::new(parts.next()?.ok()?, parts.next()?.ok()?, parts.next()?.ok()?);
    if pre_release == PreRelease::IsBelowItsRelease {
        version.pre = pre.parse().ok()?;
    }
    Some(version)
}
