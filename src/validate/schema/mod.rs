//! Checks fields and types without a cluster: built-in kinds against k8s-openapi's schemas, and custom resources
//! against their CRDs.

mod builtin;
mod crd;
mod scalars;
mod walk;

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use self::builtin::Builtins;
pub use self::crd::Crd;
use self::walk::{Origin, Violation, Walker};
use super::checks::{Check, Findings};
use super::{Coverage, Issue};
use crate::manifest::object::text;
use crate::manifest::{File, Identity};

/// The result of looking for the schema of an `apiVersion` and `kind`.
enum Lookup {
    Found(Json, Origin),
    /// The API server would not know this kind in this version. `field` is `apiVersion` or `kind`, whichever is wrong.
    NotServed {
        field: &'static str,
        message: String,
    },
    /// We have no schema for this kind, so its objects go unchecked.
    Unknown,
}

/// Checks each object against its schema. The CRDs among `files` take precedence over those in `given`.
///
/// Unknown fields are not returned but added to `findings`, where they can be silenced, because a cluster that is newer
/// than our schemas may know them.
pub fn check(files: &[File], given: &[Crd], findings: &mut Findings) -> (Vec<Issue>, Coverage) {
    let rendered: Vec<_> = files.iter().filter_map(|file| Crd::from_object(&file.object)).collect();
    let mut builtins = Builtins::new();
    let mut lookups = FxHashMap::default();
    for file in files {
        let crds = rendered.iter().chain(given);
        lookups.entry(type_of(file)).or_insert_with(|| look_up(file, &mut builtins, crds));
    }
    let mut walker = Walker::new(&builtins);
    let mut issues = Vec::new();
    let mut coverage = Coverage::default();
    for file in files {
        match &lookups[&type_of(file)] {
            Lookup::Found(schema, origin) => {
                for Violation { path, message, is_unknown_field } in walker.check(&file.object, schema, *origin) {
                    if is_unknown_field {
                        findings.in_file(Check::UnknownField, file, &path, &path, message);
                    } else {
                        issues.push(Issue::error(&file.path, &path, message));
                    }
                }
            }
            Lookup::NotServed { field, message } => issues.push(Issue::error(&file.path, field, message)),
            Lookup::Unknown => {
                let (api_version, kind) = type_of(file);
                coverage.unchecked += 1;
                coverage.unchecked_kinds.insert(format!("{api_version} {kind}"));
            }
        }
    }
    coverage.checked = files.len() - coverage.unchecked;
    (issues, coverage)
}

fn type_of(file: &File) -> (&str, &str) {
    (text(file.object.get("apiVersion")), text(file.object.get("kind")))
}

fn look_up<'a>(file: &File, builtins: &mut Builtins, mut crds: impl Iterator<Item = &'a Crd>) -> Lookup {
    let (api_version, kind) = type_of(file);
    let group = Identity::of(&file.object).group;
    match crds.find(|crd| crd.defines(group, kind)) {
        Some(crd) => crd.look_up(api_version.rsplit('/').next().unwrap_or_default()),
        None => builtins.look_up(api_version, group, kind),
    }
}
