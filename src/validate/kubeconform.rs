//! What kubeconform is given, and what its output means. `tools::kubeconform` runs it.

use std::borrow::Cow;
use std::path::Path;

use super::report::{Coverage, Issue, Report};
use crate::api::reason;
use crate::base::failure::Failure;
use crate::diff;
use crate::manifest::value::Value;
use crate::manifest::{File, yaml};

/// The path and text of each file for kubeconform, with the values of Secrets replaced.
pub fn input(files: &[File]) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    files.iter().map(|file| {
        let text = without_secret_values(file).map_or(Cow::Borrowed(file.text.as_str()), Cow::Owned);
        (file.path.as_str(), text)
    })
}

/// The file's text with dummy Secret values, so that kubeconform cannot quote a real one. Each dummy has the type of
/// the value it replaces, so a wrong type is still found. `None` if the file holds no Secret value.
fn without_secret_values(file: &File) -> Option<String> {
    // Most files hold no Secret, and need not be copied.
    if !file.text.to_ascii_lowercase().contains("secret") {
        return None;
    }
    let mut object = file.object.clone();
    let mut is_changed = false;
    diff::each_secret_value(&mut object, &mut |value| {
        is_changed = true;
        *value = match value {
            // This word is also valid base64, which a value in `data` must be.
            Value::String(_) => "redacted".into(),
            Value::Array(_) => Value::Array(Vec::new()),
            Value::Object(_) => Value::from_iter([]),
            Value::Bool(_) => Value::Bool(false),
            _ => Value::Int(0),
        };
    });
    is_changed.then(|| yaml::serialize(&object))
}

/// Adds the result of running kubeconform on the files in `folder` to the report.
pub fn read_output(report: &mut Report, folder: &Path, exit_code: i32, stdout: &str, stderr: &str) {
    report.kubeconform = stdout.lines().rev().find_map(coverage);
    if exit_code == 0 {
        return;
    }
    let prefix = format!("{}/", folder.display());
    let mut issues: Vec<_> =
        stdout.lines().filter_map(|line| issues_in(line.strip_prefix(&prefix)?)).flatten().collect();
    // kubeconform prints in the order in which its workers finish, which differs from run to run.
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
    let checked = count("Valid:")? + count("Invalid:")?;
    let unchecked = count("Skipped:")? + count("Errors:")?;
    Some(Coverage { checked, unchecked, ..Coverage::default() })
}

/// Reads a line of the form `<file> - <result>`. The result may end in several ` - at '<JSON pointer>': <message>`,
/// each of which becomes an issue. Otherwise the whole result is one issue.
fn issues_in(line: &str) -> Option<Vec<Issue>> {
    let (stem, result) = line.split_once(".yaml - ")?;
    let file = format!("{stem}.yaml");
    let mut issues = Vec::new();
    for part in result.split(" - at '").skip(1) {
        // "validation failed" says nothing by itself. It only introduces the messages for the fields below.
        if let Some((pointer, message)) = part.trim_end().split_once("': ")
            && message != "validation failed"
        {
            issues.push(Issue::error(&file, &dotted_path(pointer), message));
        }
    }
    if issues.is_empty() {
        issues.push(Issue::error(&file, "", result));
    }
    Some(issues)
}

/// Turns a JSON pointer such as `/spec/replicas` into `spec.replicas`.
fn dotted_path(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~")
}
