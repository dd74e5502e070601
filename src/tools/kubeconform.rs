//! Runs kubeconform on files that it writes to a temporary folder.

use std::borrow::Cow;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use tempfile::TempDir;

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
    /// -1 if it was stopped.
    pub code: i32,
    /// Standard output and standard error together.
    pub output: String,
    /// Where the files lay. kubeconform prints it before each file's path.
    pub folder: PathBuf,
}

/// `files` gives the path and text of each file. `announce` is told their folder just before kubeconform starts.
///
/// The run is stopped at the first line for which `is_outage` holds. kubeconform would go on to wait for the schema of
/// every other object, for seconds each.
pub fn run<'a>(
    files: impl Iterator<Item = (&'a str, Cow<'a, str>)>,
    options: &Options,
    trust: &Trust,
    announce: impl FnOnce(&Path),
    is_outage: impl Fn(&str) -> bool,
) -> Result<Run> {
    let failed = |message: String| Failure::new(reason::KUBECONFORM_REPORT_ERROR, message);
    let folder = write(files, trust).map_err(|error| failed(format!("cannot write files for kubeconform: {error}")))?;
    announce(folder.path());
    let (code, output) =
        run_until(command(folder.path(), options, trust), is_outage).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                Failure::new(reason::KUBECONFORM_NOT_FOUND, "kubeconform binary not found on PATH")
            }
            _ => failed(format!("cannot run kubeconform: {error}")),
        })?;
    let output = without_logins(&output, options.schema_locations.iter().map(String::as_str));
    Ok(Run { code, output, folder: folder.path().to_owned() })
}

/// The exit code and the output of `command`, which is killed once it prints a line for which `is_last` holds.
fn run_until(mut command: Command, is_last: impl Fn(&str) -> bool) -> io::Result<(i32, String)> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the writing end too, so the output would never end.
    drop(command);
    let mut output = String::new();
    for line in BufReader::new(reader).split(b'\n').map_while(io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        output.extend([&line, "\n"]);
        if is_last(&line) {
            child.kill()?;
            break;
        }
    }
    Ok((child.wait()?.code().unwrap_or(-1), output))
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
        command.args(["-kubernetes-version", &full_version(version)]);
    }
    for location in options.schema_locations {
        command.args(["-schema-location", location]);
    }
    // The folder comes last, as kubeconform reads no flag that follows a path.
    command.arg(folder);
    command
}

/// kubeconform takes only `x.y.z`, whereas people and clusters also write `v1.33`, `1.33+` or `1.33.2-eks-5e0fdde`.
/// Any other text is left for kubeconform to judge.
fn full_version(version: &str) -> String {
    let bare = version.strip_prefix('v').unwrap_or(version).split(['-', '+']).next().unwrap_or_default();
    match bare.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
        Ok([major, minor]) => format!("{major}.{minor}.0"),
        Ok([major, minor, patch]) => format!("{major}.{minor}.{patch}"),
        _ => version.to_owned(),
    }
}
