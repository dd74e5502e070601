//! Chooses the folder and the file name of each object.

mod portable;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::object::has_generated_name;
use super::{File, Identity};
use crate::base::digest::sha256_hex;
use crate::base::edition::{Edition, Rule};
use crate::base::failure::{Failure, Result};

/// The longest name of a file or folder that common file systems allow.
const MAX_NAME_BYTES: usize = 255;

/// Gives `<kind>-<name>.yaml`, with each `.` and `/` of the kind and the name replaced by `-`. [`Naming::settle`] makes
/// the final name of it.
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

/// The rules for the final names, which depend on the edition.
#[derive(Clone, Copy)]
pub struct Naming {
    is_portable: bool,
}

impl Naming {
    pub fn of(edition: Edition) -> Self {
        Naming { is_portable: edition.has(Rule::PortableFileNames) }
    }

    /// The final name of an object's file, if no other object needs the same one.
    pub fn lone_file_name(self, kind: &str, name: &str) -> Result<String> {
        Ok(shorten(self.spell(file_name_for(kind, name)?)))
    }

    /// Gives their final names to all the folders of a render, which [`folder_for`] has made.
    pub fn settle_folders(self, folders: &mut [&mut String]) {
        if self.is_portable {
            portable::rename_folders(folders);
        }
    }

    /// Sorts the files by path and makes the paths unique. Identical copies of a file are merged, and different objects
    /// with the same path get a suffix each. One object given twice with different content is an error, for which
    /// `app_name` names the app.
    pub fn settle(self, files: Vec<File>, app_name: impl Fn(&File) -> String) -> Result<Vec<File>> {
        let mut settled = Vec::with_capacity(files.len());
        let mut by_path = BTreeMap::<String, Vec<File>>::new();
        for mut file in files {
            file.path = self.spell(file.path);
            by_path.entry(self.fold(&file.path)).or_insert_with(|| Vec::with_capacity(1)).push(file);
        }
        for group in by_path.into_values() {
            settled.extend(if group.len() > 1 { self.tell_apart(group, &app_name)? } else { group });
        }
        for file in &mut settled {
            file.path = shorten(std::mem::take(&mut file.path));
        }
        settled.sort_by(|a, b| a.path.cmp(&b.path));
        // Paths can still collide, for example if a namespace equals another object's hash suffix. Fail, so that one
        // file does not overwrite the other.
        let mut taken = HashSet::with_capacity(settled.len());
        match settled.iter().find(|file| !taken.insert(self.fold(&file.path))) {
            Some(file) => Err(Failure::new("DuplicateResource", format!("two objects need the file {}", file.path))),
            None => Ok(settled),
        }
    }

    fn spell(self, path: String) -> String {
        if !self.is_portable {
            return path;
        }
        // Argo CD takes a folder with such a file for a Helm chart.
        portable::characters(
            &path.strip_suffix("Chart.yaml").map(|start| format!("{start}Chart_.yaml")).unwrap_or(path),
        )
    }

    /// Names with the same folded form count as the same name.
    fn fold(self, name: &str) -> String {
        if self.is_portable { portable::fold(name) } else { name.to_owned() }
    }

    /// Gives different paths to `files`, which share one.
    fn tell_apart(self, files: Vec<File>, app_name: impl Fn(&File) -> String) -> Result<Vec<File>> {
        let (mut hooks, mut named): (Vec<_>, Vec<_>) = files.into_iter().partition(|it| has_generated_name(&it.object));
        named.sort_by(|a, b| Identity::of(&a.object).cmp(&Identity::of(&b.object)));
        named.dedup_by(|a, b| a.text == b.text);
        let same_identity = |pair: &&[File]| Identity::of(&pair[0].object) == Identity::of(&pair[1].object);
        if let Some([first, _]) = named.windows(2).find(same_identity) {
            return Err(duplicate_resource(first, &app_name(first)));
        }
        if named.len() > 1 {
            self.add_identity_suffixes(&mut named);
        }
        add_content_suffixes(&mut hooks);
        named.append(&mut hooks);
        Ok(named)
    }

    /// The suffix is the object's namespace, or a hash of its identity if the namespace is empty or does not tell it
    /// from the others.
    fn add_identity_suffixes(self, files: &mut [File]) {
        let namespace_of = |file: &File| self.spell(with_dashes(Identity::of(&file.object).namespace).collect());
        let mut files_per_namespace = HashMap::<String, usize>::new();
        for file in files.iter() {
            *files_per_namespace.entry(self.fold(&namespace_of(file))).or_default() += 1;
        }
        for file in files {
            let mut suffix = namespace_of(file);
            if suffix.is_empty() || files_per_namespace[&self.fold(&suffix)] > 1 {
                let Identity { group, kind, namespace, name } = Identity::of(&file.object);
                suffix = short_hash(&format!("{group}/{kind}/{namespace}/{name}"));
            }
            add_suffix(file, &suffix);
        }
    }
}

/// Each hook with a generated name becomes an object of its own, even beside an identical one. The suffix is a hash of
/// its text, so that neither the order of the hooks nor a change to another one renames it. Copies are numbered.
fn add_content_suffixes(hooks: &mut [File]) {
    let mut copies = HashMap::<String, usize>::new();
    for hook in hooks {
        let hash = short_hash(&hook.text);
        let count = *copies.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
        add_suffix(hook, &if count == 1 { hash } else { format!("{hash}-{count}") });
    }
}

fn add_suffix(file: &mut File, suffix: &str) {
    file.path.insert_str(file.path.len() - "yaml".len(), &format!("{suffix}."));
}

/// Cuts a file name that is too long, and ends it in a hash of the whole name.
fn shorten(mut path: String) -> String {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    if path.len() - name_start > MAX_NAME_BYTES {
        let ending = format!(".{}.yaml", short_hash(&path[name_start..]));
        path.truncate(path.floor_char_boundary(name_start + MAX_NAME_BYTES - ending.len()));
        path.push_str(&ending);
    }
    path
}

fn short_hash(text: &str) -> String {
    sha256_hex(text.as_bytes())[..8].to_owned()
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
