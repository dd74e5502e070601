//! Runs kubeconform on a copy of the render in which Secrets have lost their values.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use tempfile::TempDir;

use super::{Coverage, Issue, Options, Report};
use crate::diff;
use crate::failure::Failure;
use crate::pipeline::{File, Trust};
use crate::tools::process::{self, Finished};
use crate::value::Value;
use crate::yaml;

const FAILED: &str = "KubeconformReportError";

pub fn check(
    files: &[File],
    options: &Options,
    trust: &Trust,
    report: &mut Report,
    announce: impl FnOnce(&Report, &Path),
) {
    let folder = match write(files, trust) {
        Ok(folder) => folder,
        Err(error) => return report.fail(Failure::new(FAILED, format!("cannot write files for kubeconform: {error}"))),
    };
    announce(report, folder.path());
    match process::run(&mut command(folder.path(), options, trust), "") {
        Ok(finished) => read(finished, folder.path(), options, report),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            report.fail(Failure::new("KubeconformNotFound", "kubeconform binary not found on PATH"));
        }
        Err(error) => report.fail(Failure::new(FAILED, format!("cannot run kubeconform: {error}"))),
    }
}

fn write(files: &[File], trust: &Trust) -> io::Result<TempDir> {
    let parent = trust.confinement().map_or_else(std::env::temp_dir, |confinement| confinement.scratch.clone());
    fs::create_dir_all(&parent)?;
    let folder = TempDir::with_prefix_in("konfig-validate-", parent)?;
    for file in files {
        let path = folder.path().join(&file.path);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, without_secret_values(file).as_ref().unwrap_or(&file.text))?;
    }
    Ok(folder)
}

/// What kubeconform never sees, it cannot quote. Each value keeps its type, so a wrong one is still found.
fn without_secret_values(file: &File) -> Option<String> {
    let mut object = file.text.to_ascii_lowercase().contains("secret").then(|| file.object.clone())?;
    let mut is_changed = false;
    diff::each_secret_value(&mut object, &mut |value| {
        is_changed = true;
        *value = match value {
            // This word is valid base64 too.
            Value::String(_) => "redacted".into(),
            Value::Array(_) => Value::Array(Vec::new()),
            Value::Object(_) => Value::from_iter([]),
            Value::Bool(_) => Value::Bool(false),
            _ => Value::Int(0),
        };
    });
    is_changed.then(|| yaml::serialize(&object))
}

fn command(folder: &Path, options: &Options, trust: &Trust) -> Command {
    let mut command = Command::new("kubeconform");
    if let Some(confinement) = trust.confinement() {
        command.env_clear().envs(&confinement.tool_variables);
    }
    command.args(["-summary", "-strict"]).args(options.ignore_missing_schemas.then_some("-ignore-missing-schemas"));
    if let Some(version) = &options.k8s_version {
        command.args(["-kubernetes-version", version.strip_prefix('v').unwrap_or(version)]);
    }
    for location in &options.schema_locations {
        command.args(["-schema-location", location]);
    }
    // It reads no flag that follows a path.
    command.arg(folder);
    command
}

fn read(finished: Finished, folder: &Path, options: &Options, report: &mut Report) {
    let logins = || options.schema_locations.iter().filter_map(|location| process::login_of(location));
    let scrub = |text: String| logins().fold(text, |text, login| text.replace(login, ""));
    let (stdout, stderr) = (scrub(finished.stdout), scrub(finished.stderr));
    report.kubeconform = stdout.lines().rev().find_map(coverage);
    if finished.code == 0 {
        return;
    }
    let prefix = format!("{}/", folder.display());
    let mut issues: Vec<_> =
        stdout.lines().filter_map(|line| issues_in(line.strip_prefix(&prefix)?)).flatten().collect();
    // It reports in the order in which its workers finish.
    issues.sort_by(|a, b| (&a.file, &a.path, &a.message).cmp(&(&b.file, &b.path, &b.message)));
    report.issues.extend(issues);
    let output = [stdout.replace(&prefix, ""), stderr].map(|stream| stream.trim().to_owned()).join("\n");
    report.fail(Failure::new(FAILED, format!("kubeconform exited with status {}:\n{}", finished.code, output.trim())));
}

/// Reads `Summary: 3 resources found in 3 files - Valid: 1, Invalid: 1, Errors: 0, Skipped: 1`.
fn coverage(line: &str) -> Option<Coverage> {
    let counts = line.strip_prefix("Summary: ")?.split_once(" - ")?.1;
    let count = |name: &str| counts.split(", ").find_map(|part| part.strip_prefix(name)?.trim().parse::<usize>().ok());
    let (checked, unchecked) = (count("Valid:")? + count("Invalid:")?, count("Skipped:")? + count("Errors:")?);
    Some(Coverage { checked, unchecked, ..Coverage::default() })
}

/// Reads `<file> - <verdict>`, where the verdict may end in several ` - at '<JSON pointer>': <problem>`.
fn issues_in(line: &str) -> Option<Vec<Issue>> {
    let (stem, verdict) = line.split_once(".yaml - ")?;
    let file = format!("{stem}.yaml");
    let problems = verdict.split(" - at '").skip(1).filter_map(|part| part.trim_end().split_once("': "));
    let problems = problems.filter(|(_, problem)| *problem != "validation failed");
    let dotted =
        |pointer: &str| pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~");
    let issues: Vec<_> = problems.map(|(pointer, problem)| Issue::error(&file, &dotted(pointer), problem)).collect();
    Some(if issues.is_empty() { vec![Issue::error(&file, "", verdict)] } else { issues })
}
