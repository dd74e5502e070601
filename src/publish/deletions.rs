//! What a commit would take out of the cluster, for the guards to judge.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use super::inventory::{Inventory, Item};
use crate::base::digest::Digest;

/// Fewer deletions than this are never held for their number.
const MIN_HELD: usize = 10;
const EXAMPLES: usize = 5;

/// The objects that a new output would take out of the cluster. One that only moves to another file or app stays.
#[derive(Clone, Default)]
pub struct Deletions {
    pub removed: usize,
    /// The objects in the old output.
    total: usize,
    examples: Vec<String>,
    pub risks: BTreeSet<Risk>,
    /// The id of each deleted object, and the id and new destination of each Application that gets one.
    affected: Vec<String>,
}

/// What `guards.holdRisks` holds, the gravest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Env,
    App(String),
    Object(String),
    Destination(String),
}

impl Deletions {
    pub fn between(before: &Inventory, after: &Inventory) -> Self {
        let (gone, kept) = pair(before, after);
        let name = |item: &Item| item.name.clone().unwrap_or_default();
        let redirected: Vec<_> = kept.iter().filter(|(old, new)| old.destination != new.destination).collect();

        // An app is still there if it has any object in the new output, or if one of its old objects lives on elsewhere.
        let survivors = after.0.iter().chain(kept.iter().map(|(old, _)| *old));
        let living: HashSet<_> = survivors.map(Item::app).collect();
        // A file that someone has put directly into the env's folder belongs to no app.
        let lost_apps = gone.iter().map(|item| item.app()).filter(|app| !app.is_empty() && !living.contains(app));
        let mut risks: BTreeSet<_> = lost_apps.map(|app| Risk::App(app.to_owned())).collect();
        risks.extend((!gone.is_empty() && after.0.is_empty()).then_some(Risk::Env));
        risks.extend(gone.iter().filter(|item| item.is_risky).map(|item| Risk::Object(name(item))));
        risks.extend(redirected.iter().map(|(_, new)| Risk::Destination(name(new))));

        let names: BTreeSet<_> = gone.iter().filter_map(|item| item.name.as_ref()).collect();
        let mut affected: Vec<_> = gone.iter().map(|item| item.id.clone()).collect();
        affected.extend(
            redirected.iter().map(|(_, new)| format!("{}{}", new.id, new.destination.as_deref().unwrap_or_default())),
        );
        affected.sort();
        let examples = names.into_iter().take(EXAMPLES).cloned().collect();
        Deletions { removed: gone.len(), total: before.count(), examples, risks, affected }
    }

    /// The least that is deleted, if nothing is known of the old output but that it had `total` objects.
    pub fn at_least(total: usize, after: &Inventory) -> Self {
        let risks = BTreeSet::from_iter((total > 0 && after.0.is_empty()).then_some(Risk::Env));
        Deletions { removed: total.saturating_sub(after.count()), total, risks, ..Deletions::default() }
    }

    pub fn exceeds(&self, max_percent: u32) -> bool {
        self.removed >= MIN_HELD && self.removed * 100 > self.total * max_percent as usize
    }

    /// Adds what tells these deletions from any others.
    pub fn add_to(&self, digest: &mut Digest) {
        digest.add(self.removed.to_string()).add(self.affected.join(" "));
    }
}

/// The old objects that are gone, and each of the others with its new version. Several apps may hold an object of one
/// name that takes its namespace from the app, so those that stay in their app are paired first.
fn pair<'a>(before: &'a Inventory, after: &'a Inventory) -> (Vec<&'a Item>, Vec<(&'a Item, &'a Item)>) {
    let mut unpaired = HashMap::<&str, Vec<&Item>>::new();
    for new in &after.0 {
        unpaired.entry(&new.id).or_default().push(new);
    }
    let (mut gone, mut kept): (Vec<_>, Vec<_>) = (before.0.iter().collect(), Vec::new());
    for may_move in [false, true] {
        gone.retain(|old| {
            let Some(copies) = unpaired.get_mut(old.id.as_str()) else { return true };
            let Some(index) = copies.iter().position(|new| may_move || new.app() == old.app()) else { return true };
            kept.push((*old, copies.remove(index)));
            false
        });
    }
    (gone, kept)
}

impl fmt::Display for Deletions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Deletions { removed, total, examples, .. } = self;
        let percent = (removed * 100).div_ceil(*total.max(&1));
        write!(f, "{removed} of {total} objects ({percent}%) would be deleted")?;
        if examples.is_empty() {
            return Ok(());
        }
        write!(f, ": {}{}", examples.join(", "), if *removed > examples.len() { ", …" } else { "" })
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Risk::Env => f.write_str("the deletion of the whole env"),
            Risk::App(folder) => write!(f, "the deletion of the whole app `{folder}`"),
            Risk::Object(name) => write!(f, "the deletion of {name}"),
            Risk::Destination(name) => write!(f, "a new destination for {name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::base::mask::Mask;
    use crate::publish::output_tree::Files;

    fn inventory(files: &Files) -> Inventory {
        Inventory::of_replaced(files, &Files::new())
    }

    fn deletions(current: &Files, next: &Files) -> Deletions {
        let rendered = inventory(next);
        Deletions::between(&Inventory::of_replaced(current, next).with_untouched(current, next, &rendered), &rendered)
    }

    fn object(api_version: &str, kind: &str, name: &str) -> Value {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
    }

    fn maps(app: &str, names: std::ops::Range<usize>) -> Files {
        let map = |n| object("v1", "ConfigMap", &format!("c{n}")).to_string();
        names.map(|n| (format!("{app}/{n}.yaml"), map(n).into())).collect()
    }

    #[test]
    fn deletions_are_held_from_ten_up_and_above_the_percentage() {
        let exceeds = |before, after, percent| deletions(&maps("a", 0..before), &maps("a", 0..after)).exceeds(percent);
        assert!(exceeds(10, 0, 50) && exceeds(21, 10, 50) && exceeds(1000, 990, 0));
        assert!(!exceeds(9, 0, 50) && !exceeds(20, 10, 50) && !exceeds(30, 0, 100));
    }

    #[test]
    fn deletions_are_counted_by_object_and_not_by_file() {
        assert_eq!(deletions(&maps("old", 0..20), &maps("new", 0..20)).removed, 0);
        assert_eq!(deletions(&maps("a", 0..20), &maps("a", 20..60)).removed, 20);

        let twins: Files = maps("a", 0..10).into_iter().chain(maps("b", 0..10)).collect();
        assert_eq!(deletions(&twins, &maps("a", 0..10)).removed, 10);

        let items = maps("a", 0..12).into_values().collect::<Vec<_>>().join(",");
        let one_file = Files::from([("all.yaml".to_owned(), format!("{{kind: List, items: [{items}]}}").into())]);
        let lost = deletions(&one_file, &maps("a", 0..2)).to_string();
        assert!(lost.starts_with("10 of 12 objects (84%) would be deleted: ConfigMap c10, "), "{lost}");
    }

    #[test]
    fn risks_are_found_by_group_and_kind_and_equally_from_the_stored_form() {
        let application = |group: &str, destination: Value| {
            let mut application = object(&format!("{group}/v1"), "Application", "web");
            application["spec"] = json!({"destination": destination});
            application
        };
        let named = |name| match name {
            "namespace" => object("v1", "Namespace", "x"),
            "claim" => object("v1", "PersistentVolumeClaim", "x"),
            "volume" => object("v1", "PersistentVolume", "x"),
            "crd" => object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "x"),
            "old-crd" => object("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "x"),
            "custom-namespace" => object("servicebus.azure.com/v1", "Namespace", "x"),
            "app" => application("argoproj.io", json!({"server": "a", "namespace": "a"})),
            "app-server" => application("argoproj.io", json!({"server": "b", "namespace": "a"})),
            "app-name" => application("argoproj.io", json!({"name": "a", "namespace": "a"})),
            "app-namespace" => application("argoproj.io", json!({"server": "a"})),
            "custom-app" => application("app.k8s.io", json!({"server": "a"})),
            "custom-app-server" => application("app.k8s.io", json!({"server": "b"})),
            map => object("v1", "ConfigMap", map),
        };
        let files = |paths: &'static str| -> Files {
            let file =
                |path: &'static str| (path.to_owned(), named(path.rsplit('/').next().unwrap()).to_string().into());
            paths.split_whitespace().map(file).collect()
        };
        let destination = "a new destination for Application web";
        for (before, after, expected) in [
            ("a/m a/namespace", "a/m", "the deletion of Namespace x"),
            ("a/m a/claim", "a/m", "the deletion of PersistentVolumeClaim x"),
            ("a/m a/volume", "a/m", "the deletion of PersistentVolume x"),
            ("a/m a/crd", "a/m", "the deletion of CustomResourceDefinition x"),
            ("a/m a/app", "a/m", "the deletion of Application web"),
            ("a/m a/claim b/n b/claim", "a/m b/n b/claim", "the deletion of PersistentVolumeClaim x"),
            ("a/m b/n", "a/m", "the deletion of the whole app `b`"),
            ("a/m b/m", "b/m", "the deletion of the whole app `a`"),
            ("a/m", "", "the deletion of the whole env, the deletion of the whole app `a`"),
            ("a/app", "a/app-server", destination),
            ("a/app", "a/app-name", destination),
            ("a/app", "b/app-namespace", destination),
            ("a/m a/custom-namespace a/custom-app", "a/m", ""),
            ("a/custom-app", "a/custom-app-server", ""),
            ("a/old-crd", "a/crd", ""),
            ("a/claim a/app", "b/claim b/app", ""),
            ("a/m", "a/n", ""),
            ("a/m stray", "a/m", ""),
            ("a/m claim", "a/m", "the deletion of PersistentVolumeClaim x"),
            ("", "", ""),
        ] {
            let stored = Inventory::decode(&inventory(&files(before)).encode(&Mask::default()).unwrap()).unwrap();
            let from_status = Deletions::between(&stored, &inventory(&files(after)));
            for found in [deletions(&files(before), &files(after)), from_status] {
                let risks: Vec<_> = found.risks.iter().map(Risk::to_string).collect();
                assert_eq!(risks.join(", "), expected, "{before} -> {after}");
            }
        }
    }

    #[test]
    fn a_bare_count_tells_the_least_that_is_deleted() {
        let found = |total, now| Deletions::at_least(total, &inventory(&maps("a", 0..now)));
        assert_eq!(found(130, 1).to_string(), "129 of 130 objects (100%) would be deleted");
        assert_eq!((found(2, 3).removed, found(2, 1).risks.len(), found(2, 0).risks.len()), (0, 0, 1));
    }
}
