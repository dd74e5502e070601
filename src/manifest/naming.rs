//! Where each object's file goes.

use super::{File, Identity};
use crate::base::digest::sha256_hex;
use crate::base::failure::{Failure, Result};

pub fn file_name_for(kind: &str, name: &str) -> Result<String> {
    if kind.is_empty() || name.is_empty() {
        let message = format!("an object needs a kind and a metadata.name, but they are \"{kind}\" and \"{name}\"");
        return Err(Failure::new("RenderError", message));
    }
    let mut file = String::with_capacity(kind.len() + name.len() + 6);
    file.extend(flattened(kind).chain(['-']).chain(flattened(name)));
    Ok(file + ".yaml")
}

fn flattened(part: &str) -> impl Iterator<Item = char> {
    part.chars().map(|c| if matches!(c, '.' | '/') { '-' } else { c })
}

/// The relative folder that the name of an env, cluster, app or app-of-apps (the `role`) stands for. It may be empty.
pub fn folder_for(role: &str, name: &str) -> Result<String> {
    if name.contains(['\\', '\0']) || name.split('/').any(|part| part == "..") {
        return Err(unsafe_name(role, name, "it may not hold a backslash, a NUL or the part `..`"));
    }
    Ok(name.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
}

pub fn unsafe_name(role: &str, name: &str, reason: &str) -> Failure {
    Failure::new("UnsafeOutputName", format!("the {role} name '{name}' cannot name an output folder: {reason}"))
}

/// Sorts the files, merges identical copies, and gives distinct objects that want one path a path each.
pub fn settle(mut files: Vec<File>, app_name: impl Fn(&File) -> String) -> Result<Vec<File>> {
    let by_path = |a: &File, b: &File| a.path.cmp(&b.path);
    files.sort_by(|a, b| by_path(a, b).then_with(|| Identity::of(&a.object).cmp(&Identity::of(&b.object))));
    files.dedup_by(|a, b| a.path == b.path && a.text == b.text);
    let mut renamed = false;
    for group in files.chunk_by_mut(|a, b| a.path == b.path).filter(|group| group.len() > 1) {
        let same_identity = |pair: &&[File]| Identity::of(&pair[0].object) == Identity::of(&pair[1].object);
        if let Some([first, _]) = group.windows(2).find(same_identity) {
            return Err(duplicate(first, &app_name(first)));
        }
        rename(group);
        renamed = true;
    }
    if renamed {
        files.sort_by(by_path);
        // A namespace can spell another object's hash. No object may be lost to that either.
        if let Some([first, _]) = files.windows(2).find(|pair| pair[0].path == pair[1].path) {
            return Err(Failure::new("DuplicateResource", format!("two objects need the file {}", first.path)));
        }
    }
    Ok(files)
}

fn rename(group: &mut [File]) {
    let mut uses = std::collections::HashMap::<String, usize>::new();
    let namespace_of = |file: &File| flattened(Identity::of(&file.object).namespace).collect::<String>();
    group.iter().for_each(|file| *uses.entry(namespace_of(file)).or_default() += 1);
    for file in group {
        let mut suffix = namespace_of(file);
        if suffix.is_empty() || uses[&suffix] > 1 {
            let Identity { group, kind, namespace, name } = Identity::of(&file.object);
            suffix = sha256_hex(format!("{group}/{kind}/{namespace}/{name}").as_bytes());
            suffix.truncate(8);
        }
        file.path.insert_str(file.path.len() - "yaml".len(), &format!("{suffix}."));
    }
}

fn duplicate(file: &File, app: &str) -> Failure {
    let Identity { kind, namespace, name, .. } = Identity::of(&file.object);
    let place =
        if namespace.is_empty() { "with no namespace".to_owned() } else { format!("in namespace '{namespace}'") };
    Failure::new(
        "DuplicateResource",
        format!("app '{app}' gives {kind} '{name}' {place} twice, with different content"),
    )
}
