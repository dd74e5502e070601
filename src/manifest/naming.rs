//! Chooses the folder and the file name of each object.

use std::collections::HashMap;

use super::{File, Identity};
use crate::base::digest::sha256_hex;
use crate::base::failure::{Failure, Result};

/// Gives `<kind>-<name>.yaml`, with each `.` and `/` of the kind and the name replaced by `-`.
pub fn file_name_for(kind: &str, name: &str) -> Result<String> {
    if kind.is_empty() || name.is_empty() {
        let message = format!("an object needs a kind and a metadata.name, but they are \"{kind}\" and \"{name}\"");
        return Err(Failure::new("RenderError", message));
    }
    let mut file = String::with_capacity(kind.len() + name.len() + 6);
    file.extend(with_dashes(kind).chain(['-']).chain(with_dashes(name)));
    Ok(file + ".yaml")
}

fn with_dashes(part: &str) -> impl Iterator<Item = char> {
    part.chars().map(|c| if matches!(c, '.' | '/') { '-' } else { c })
}

/// Turns a name into a relative folder, which may be empty. `role` says what has the name (an env, cluster, app or
/// app-of-apps), for the error message.
pub fn folder_for(role: &str, name: &str) -> Result<String> {
    if name.contains(['\\', '\0']) || name.split('/').any(|part| part == "..") {
        return Err(unsafe_name(role, name, "it may not hold a backslash, a NUL or the part `..`"));
    }
    Ok(name.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
}

pub fn unsafe_name(role: &str, name: &str, reason: &str) -> Failure {
    Failure::new("UnsafeOutputName", format!("the {role} name '{name}' cannot name an output folder: {reason}"))
}

/// Sorts the files by path and makes the paths unique. Identical copies of a file are merged, and different objects
/// with the same path get a suffix each. One object given twice with different content is an error, for which
/// `app_name` names the app.
pub fn settle(mut files: Vec<File>, app_name: impl Fn(&File) -> String) -> Result<Vec<File>> {
    let by_path = |a: &File, b: &File| a.path.cmp(&b.path);
    files.sort_by(|a, b| by_path(a, b).then_with(|| Identity::of(&a.object).cmp(&Identity::of(&b.object))));
    files.dedup_by(|a, b| a.path == b.path && a.text == b.text);
    let mut renamed = false;
    for group in files.chunk_by_mut(|a, b| a.path == b.path).filter(|group| group.len() > 1) {
        let same_identity = |pair: &&[File]| Identity::of(&pair[0].object) == Identity::of(&pair[1].object);
        if let Some([first, _]) = group.windows(2).find(same_identity) {
            return Err(duplicate_resource(first, &app_name(first)));
        }
        add_suffixes(group);
        renamed = true;
    }
    if renamed {
        files.sort_by(by_path);
        // Paths can still collide, for example if a namespace equals another object's hash suffix. Fail, so that one
        // file does not overwrite the other.
        if let Some([first, _]) = files.windows(2).find(|pair| pair[0].path == pair[1].path) {
            return Err(Failure::new("DuplicateResource", format!("two objects need the file {}", first.path)));
        }
    }
    Ok(files)
}

/// Gives each of `files`, which share one path, a suffix before `.yaml`. The suffix is the object's namespace, or a
/// hash of its identity if the namespace is empty or does not tell it from the others.
fn add_suffixes(files: &mut [File]) {
    let namespace_of = |file: &File| with_dashes(Identity::of(&file.object).namespace).collect::<String>();
    let mut files_per_namespace = HashMap::<String, usize>::new();
    for file in files.iter() {
        *files_per_namespace.entry(namespace_of(file)).or_default() += 1;
    }
    for file in files {
        let mut suffix = namespace_of(file);
        if suffix.is_empty() || files_per_namespace[&suffix] > 1 {
            let Identity { group, kind, namespace, name } = Identity::of(&file.object);
            suffix = sha256_hex(format!("{group}/{kind}/{namespace}/{name}").as_bytes());
            suffix.truncate(8);
        }
        file.path.insert_str(file.path.len() - "yaml".len(), &format!("{suffix}."));
    }
}

fn duplicate_resource(file: &File, app: &str) -> Failure {
    let Identity { kind, namespace, name, .. } = Identity::of(&file.object);
    let place =
        if namespace.is_empty() { "with no namespace".to_owned() } else { format!("in namespace '{namespace}'") };
    Failure::new(
        "DuplicateResource",
        format!("app '{app}' gives {kind} '{name}' {place} twice, with different content"),
    )
}
