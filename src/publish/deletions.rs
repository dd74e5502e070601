//! Counts the objects that a commit would delete, for the guard against losing many at once.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::manifest::object::describe;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{Identity, list};

/// Fewer deletions than this are never held.
const MIN_HELD: usize = 10;
const EXAMPLES: usize = 5;

/// The objects that a new tree would take out of the cluster. One that only moves to another file or app stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deletions {
    pub removed: usize,
    /// The objects in the current tree.
    pub total: usize,
    pub examples: Vec<String>,
}

impl Deletions {
    pub fn exceeds(&self, max_percent: u32) -> bool {
        self.removed >= MIN_HELD && self.removed * 100 > self.total * max_percent as usize
    }
}

impl fmt::Display for Deletions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Deletions { removed, total, examples } = self;
        let percent = (removed * 100).div_ceil(*total.max(&1));
        let more = if *removed > examples.len() { ", …" } else { "" };
        write!(f, "{removed} of {total} objects ({percent}%) would be deleted: {}{more}", examples.join(", "))
    }
}

/// Each side maps a path to its text, and `next` is a render. A current file that is not YAML holds no object.
pub fn deletions(current: &BTreeMap<String, impl AsRef<str>>, next: &BTreeMap<String, impl AsRef<str>>) -> Deletions {
    let (before, after) = (objects_that_differ(current, next), objects_that_differ(next, current));
    // A count, as several apps may hold an object of one name that takes its namespace from the app.
    let mut lost = BTreeMap::<Identity, isize>::new();
    for object in &before {
        *lost.entry(Identity::of(object)).or_default() += 1;
    }
    for object in &after {
        *lost.entry(Identity::of(object)).or_default() -= 1;
    }
    lost.retain(|_, count| *count > 0);
    // A rendered file holds one object, so the untouched ones need no parsing.
    let untouched = current.iter().filter(|(path, text)| is_in(next, path, text.as_ref())).count();
    Deletions {
        removed: lost.values().map(|count| count.unsigned_abs()).sum(),
        total: untouched + before.len(),
        examples: lost.into_keys().take(EXAMPLES).map(describe).collect(),
    }
}

fn is_in(tree: &BTreeMap<String, impl AsRef<str>>, path: &str, text: &str) -> bool {
    tree.get(path).is_some_and(|other| other.as_ref() == text)
}

fn objects_that_differ(
    tree: &BTreeMap<String, impl AsRef<str>>,
    from: &BTreeMap<String, impl AsRef<str>>,
) -> Vec<Value> {
    let mut objects = Vec::new();
    for (_, text) in tree.iter().filter(|(path, text)| !is_in(from, path, text.as_ref())) {
        let documents = yaml::parse_all(text.as_ref(), Dialect::Kubectl).unwrap_or_default();
        objects.extend(list::objects(documents));
    }
    objects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn maps(app: &str, names: std::ops::Range<usize>) -> BTreeMap<String, String> {
        let map = |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("c{n}")}});
        names.map(|n| (format!("{app}/{n}.yaml"), map(n).to_string())).collect()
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

        let twins: BTreeMap<_, _> = maps("a", 0..10).into_iter().chain(maps("b", 0..10)).collect();
        assert_eq!(deletions(&twins, &maps("a", 0..10)).removed, 10);

        let items = maps("a", 0..12).into_values().collect::<Vec<_>>().join(",");
        let one_file = BTreeMap::from([("all.yaml".to_owned(), format!("{{kind: List, items: [{items}]}}"))]);
        let lost = deletions(&one_file, &maps("a", 0..2)).to_string();
        assert!(lost.starts_with("10 of 12 objects (84%) would be deleted: ConfigMap c10, "), "{lost}");
    }
}
