//! Runs kubeconform on files that it writes to a temporary folder.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use tempfile::TempDir;

use super::process;
use super::tool_dir::temporary_folder;
use crate::api::reason;
use crate::base::failure::{Failure, Result};
use crate::base::mask::without_logins;
use crate::world::Trust;

pub struct Options<'a> {
    pub ignore_missing_schemas: bool,
    pub k8s_version: Option<&'a str>,
    pub schema_locations: &'a [String],
}

/// A run that ended, with any exit code. Its text holds no login of a schema location.
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Where the files lay. kubeconform prints it before each file's path.
    pub folder: PathBuf,
}

/// `files` gives the path and text of each file. `announce` is told their folder just before kubeconform starts.
pub fn run<'a>(
    files: impl Iterator<Item = (&'a str, Cow<'a, str>)>,
    options: &Options,
    trust: &Trust,
    announce: impl FnOnce(&Path),
) -> Result<Run> {
    let failed = |message: String| Failure::new(reason::KUBECONFORM_REPORT_ERROR, message);
    let folder = write(files, trust).map_err(|error| failed(format!("cannot write files for kubeconform: {error}")))?;
    announce(folder.path());
    let finished =
        process::run(&mut command(folder.path(), options, trust), "").map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                Failure::new(reason::KUBECONFORM_NOT_FOUND, "kubeconform binary not found on PATH")
            }
            _ => failed(format!("cannot run kubeconform: {error}")),
        })?;
    let locations = || options.schema_locations.iter().map(String::as_str);
    Ok(Run {
        code: finished.code,
        stdout: without_logins(&finished.stdout, locations()),
        stderr: without_logins(&finished.stderr, locations()),
        folder: folder.path().to_owned(),
    })
}

fn write<'a>(files: impl Iterator<Item = (&'a str, Cow<'a, str>)>, trust: &Trust) -> io::Result<TempDir> {
    let folder = temporary_folder(trust, "konfig-validate-")?;
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, text.as_bytes())?;
    }
    Ok(folder)
}

fn command(folder: &Path, options: &Options, trust: &Trust) -> Command {
    let mut command = Command::new("kubeconform");
    if let Some(confinement) = trust.confinement() {
        command.env_clear().envs(&confinement.tool_variables);
    }
    command.args(["-summary", "-strict"]);
    if options.ignore_missing_schemas {
        command.arg("-ignore-missing-schemas");
    }
    if let Some(version) = options.k8s_version {
        command.args(["-kubernetes-version", version.strip_prefix('v').unwrap_or(version)]);
    }
    for location in options.schema_locations {
        command.args(["-schema-location", location]);
    }
    // The folder comes last, as kubeconform reads no flag that follows a path.
    command.arg(folder);
    command
}
