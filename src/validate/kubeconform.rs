//! What kubeconform is given, and what its output means. `tools::kubeconform` runs it.

use std::borrow::Cow;
use std::path::Path;

use super::report::{Coverage, Issue, Report};
use crate::api::reason;
use crate::base::failure::Failure;
use crate::diff;
use crate::manifest::value::Value;
use crate::manifest::{File, yaml};

/// The path and text of each file, in which Secrets have lost their values.
pub fn input(files: &[File]) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    files.iter().map(|file| {
        let text = without_secret_values(file).map_or(Cow::Borrowed(file.text.as_str()), Cow::Owned);
        (file.path.as_str(), text)
    })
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

/// Adds what a run on the files in `folder` found to the report.
pub fn read_output(report: &mut Report, folder: &Path, exit_code: i32, stdout: &str, stderr: &str) {
    report.kubeconform = stdout.lines().rev().find_map(coverage);
    if exit_code == 0 {
        return;
    }
    let prefix = format!("{}/", folder.display());
    let mut issues: Vec<_> =
        stdout.lines().filter_map(|line| issues_in(line.strip_prefix(&prefix)?)).flatten().collect();
    // It reports in the order in which its workers finish.
    issues.sort_by(|a, b| (&a.file, &a.path, &a.message).cmp(&(&b.file, &b.path, &b.message)));
    report.issues.extend(issues);
    let output = format!("{}\n{}", stdout.replace(&prefix, "").trim(), stderr.trim());
    let message = format!("kubeconform exited with status {exit_code}:\n{}", output.trim());
    report.fail(Failure::new(reason::KUBECONFORM_REPORT_ERROR, message));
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
