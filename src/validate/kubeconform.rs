//! What kubeconform is given, and what its output means. `tools::kubeconform` runs it.

use std::borrow::Cow;
use std::path::Path;

use super::report::{Coverage, Issue, Report};
use crate::api::reason;
use crate::base::failure::{Failure, Kind};
use crate::diff;
use crate::manifest::value::Value;
use crate::manifest::{File, Identity, yaml};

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
    let mut replace = |value: &mut Value| {
        is_changed = true;
        *value = match value {
            // This word is also valid base64, which a value in `data` must be.
            Value::String(_) => "redacted".into(),
            Value::Array(_) => Value::Array(Vec::new()),
            Value::Object(_) => Value::from_iter([]),
            Value::Bool(_) => Value::Bool(false),
            Value::Null => Value::Null,
            _ => Value::Int(0),
        };
    };
    let Identity { group, kind, .. } = Identity::of(&file.object);
    match object.as_object_mut() {
        // A custom kind of this name is no Secret, and its schema may ask for its real values. It may still hold one.
        Some(members) if kind == "Secret" && group.contains('.') => {
            members.iter_mut().for_each(|(_, member)| diff::each_secret_value(member, &mut replace));
        }
        _ => diff::each_secret_value(&mut object, &mut replace),
    }
    is_changed.then(|| yaml::serialize_with_nulls(&object))
}

/// What went wrong, if this line of output says that a schema could not be downloaded for a reason that may pass.
pub fn outage(line: &str) -> Option<&str> {
    let (_, why) = line.split_once(" failed validation: ")?;
    let may_pass = match why.rsplit_once(" - received HTTP status ") {
        Some((_, status)) => matches!(status.trim().parse(), Ok(408 | 425 | 429 | 500..)),
        // kubeconform itself tries again after an error of the network, a 429 or a 5xx. It gives up at once on what
        // will not pass, such as a certificate that is not trusted.
        None if why.starts_with("failed downloading schema") => !why.contains("giving up after 1 attempt"),
        // In spite of these words, it is the download that broke off.
        None => why.starts_with("failed parsing schema from http"),
    };
    may_pass.then(|| why.trim())
}

pub fn unavailable(why: &str) -> Failure {
    let message = format!("a schema server is unavailable, so kubeconform could not check the objects: {why}");
    Failure::new(reason::KUBECONFORM_REPORT_ERROR, message).with_kind(Kind::SchemasUnavailable)
}

/// Adds the result of running kubeconform on `files`, which lay in `folder`, to the report.
pub fn read_output(report: &mut Report, files: &[File], folder: &Path, exit_code: i32, output: &str) {
    report.kubeconform = output.lines().rev().find_map(coverage);
    if exit_code == 0 {
        return;
    }
    if let Some(why) = output.lines().find_map(outage) {
        return report.fail(unavailable(why));
    }
    let output = output.replace(&format!("{}/", folder.display()), "");
    let (forgiven, lines): (Vec<_>, Vec<_>) =
        output.lines().partition(|line| issues_in(line, files).is_some_and(|issues| issues.is_empty()));
    if !forgiven.is_empty() && matches!(lines[..], [summary] if coverage(summary).is_some()) {
        return;
    }
    let mut issues: Vec<_> = lines.iter().filter_map(|line| issues_in(line, files)).flatten().collect();
    // kubeconform prints in the order in which its workers finish, which differs from run to run.
    issues.sort_by(|a, b| (&a.file, &a.path, &a.message).cmp(&(&b.file, &b.path, &b.message)));
    report.issues.extend(issues);
    let message = format!("kubeconform exited with status {exit_code}:\n{}", lines.join("\n").trim());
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
///
/// A complaint about a null member gives no issue. The API server drops such a member or, if it is nullable, keeps it,
/// and kubeconform knows of neither.
fn issues_in(line: &str, files: &[File]) -> Option<Vec<Issue>> {
    let (stem, result) = line.split_once(".yaml - ")?;
    let path = format!("{stem}.yaml");
    let file = &files[files.binary_search_by(|file| file.path.cmp(&path)).ok()?];
    let parts = result.split(" - at '").skip(1).filter_map(|part| part.trim_end().split_once("': "));
    // "validation failed" says nothing by itself. It only introduces the messages for the fields below.
    let complaints: Vec<_> = parts.filter(|(_, message)| *message != "validation failed").collect();
    if complaints.is_empty() {
        return Some(vec![Issue::error(&path, "", result)]);
    }
    let issue = |(pointer, message): (&str, &str)| {
        let steps: Vec<_> = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        (!is_null_member(&file.object, &steps)).then(|| Issue::error(&path, &steps.join("."), message))
    };
    Some(complaints.into_iter().filter_map(issue).collect())
}

fn is_null_member(object: &Value, steps: &[String]) -> bool {
    let Some((key, way)) = steps.split_last() else { return false };
    let holder = way.iter().try_fold(object, |value, step| value.child(step));
    holder.and_then(Value::as_object).and_then(|map| map.get(key)).is_some_and(Value::is_null)
}
