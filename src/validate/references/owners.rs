//! Finds objects that are rendered twice. If the copies are in one app, only one is applied. If they are in two, the
//! apps undo each other's syncs, and each prunes what the other needs.

use std::collections::hash_map::Entry;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Object;
use crate::manifest::Identity;
use crate::manifest::object::{CLUSTER_SCOPED, describe, folder_of};
use crate::validate::checks::{Check, Findings};

pub fn check(objects: &[Object], findings: &mut Findings) {
    let mut owners = FxHashMap::with_capacity_and_hasher(objects.len(), FxBuildHasher);
    for &Object { file, id } in objects {
        let id = if CLUSTER_SCOPED.contains(&id.kind) { Identity { namespace: "", ..id } } else { id };
        let first = match owners.entry(id) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                entry.insert(file);
                continue;
            }
        };
        let one = folder_of(&first.path);
        let other = folder_of(&file.path);
        let (check, message) = if one == other {
            (Check::RepeatedObject, format!("{} is also in {}, and only one copy is applied", describe(id), first.path))
        } else {
            (Check::SharedObject, format!("{} is owned by two apps, '{one}' and '{other}'", describe(id)))
        };
        findings.in_file(check, file, "", id.name, message);
    }
}
