//! Finds objects that are rendered twice for one cluster. If the copies are in one app, only one is applied. If they
//! are in two, the apps undo each other's syncs, and each prunes what the other needs.

use std::collections::hash_map::Entry;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Object;
use crate::manifest::object::{CLUSTER_SCOPED, describe, folder_of, has_generated_name, text};
use crate::manifest::{File, Identity, Rendered};
use crate::validate::checks::{Check, Findings};
use crate::validate::{applications, is_built_in};

const LOCAL_SERVER: &str = "https://kubernetes.default.svc";

/// The cluster that an Application deploys to, by server or by name. It is empty for Argo CD's own, which has both.
fn cluster_of(application: &File) -> &str {
    let given = |field| text(application.object.at(&["spec", "destination", field]));
    match (given("server"), given("name")) {
        (LOCAL_SERVER, _) | ("", "in-cluster") => "",
        ("", name) => name,
        (server, _) => server,
    }
}

pub fn check(rendered: &Rendered, objects: &[Object], findings: &mut Findings) {
    let clusters: Vec<_> = applications(rendered).into_iter().map(|found| found.map_or("", cluster_of)).collect();
    let mut owners = FxHashMap::with_capacity_and_hasher(objects.len(), FxBuildHasher);
    // Each hook with a generated name is an object of its own, whatever its prefix.
    for &Object { file, id } in objects.iter().filter(|object| !has_generated_name(&object.file.object)) {
        let has_no_namespace = CLUSTER_SCOPED.contains(&id.kind) && is_built_in(id.group);
        let id = if has_no_namespace { Identity { namespace: "", ..id } } else { id };
        let cluster = file.app.and_then(|app| clusters.get(app).copied()).unwrap_or_default();
        let first = match owners.entry((cluster, id)) {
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
