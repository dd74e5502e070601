//! Pairs the objects of two trees, whichever files hold them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::fields::{Comparer, FieldChange};
use super::{Redaction, risks, secrets};
use crate::manifest::list;
use crate::manifest::object::{folder_of, qualified, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, yaml};

/// A new object is shown up to this many lines.
const NEW_OBJECT_LINES: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Changed,
    Removed,
    /// Only of fields: a list whose named items changed places.
    Reordered,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectChange {
    /// The folder of `file`.
    pub app: String,
    pub file: String,
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    pub change: Change,
    /// The app that held the object before, if another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    pub fields: Vec<FieldChange>,
    /// The start of a new object, redacted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yaml: Option<String>,
    /// Why this change may hurt. These sentences hold no text from the repository.
    pub risks: Vec<String>,
}

impl ObjectChange {
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, qualified(&self.namespace, &self.name))
    }

    fn of(placed: &Placed, change: Change) -> Self {
        let Identity { kind, namespace, name, .. } = Identity::of(&placed.object);
        ObjectChange {
            app: placed.app().to_owned(),
            file: placed.file.to_owned(),
            api_version: text(placed.object.get("apiVersion")).to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            change,
            moved_from: None,
            fields: Vec::new(),
            yaml: None,
            risks: Vec::new(),
        }
    }
}

/// The objects in those files of one tree whose bytes differ from the other's.
#[derive(Default)]
pub struct Side<'a>(Vec<Placed<'a>>);

struct Placed<'a> {
    file: &'a str,
    /// Normalised, with tokens for secret values.
    object: Value,
}

impl Placed<'_> {
    fn app(&self) -> &str {
        folder_of(self.file)
    }
}

impl<'a> Side<'a> {
    pub fn add(&mut self, file: &'a str, documents: Vec<Value>) {
        for mut object in list::objects(documents) {
            Redaction::default().normalize(&mut object);
            secrets::tokenize(&mut object);
            self.0.push(Placed { file, object });
        }
    }
}

/// The copies of one object, by app. Within an app the last one wins, as it does for Argo CD.
type Copies<'a> = BTreeMap<&'a str, &'a Placed<'a>>;

pub fn compare(before: Side, after: Side) -> Vec<ObjectChange> {
    let mut by_identity = BTreeMap::<Identity, (Copies, Copies)>::new();
    for placed in &before.0 {
        by_identity.entry(Identity::of(&placed.object)).or_default().0.insert(placed.app(), placed);
    }
    for placed in &after.0 {
        by_identity.entry(Identity::of(&placed.object)).or_default().1.insert(placed.app(), placed);
    }
    let mut comparer = Comparer::new();
    let mut changes = Vec::new();
    for (mut old, mut new) in by_identity.into_values() {
        new.retain(|app, new| old.remove(app).map(|old| changes.extend(changed(old, new, &mut comparer))).is_none());
        match (old.values().next(), new.values().next()) {
            (Some(from), Some(to)) if old.len() + new.len() == 2 => changes.extend(changed(from, to, &mut comparer)),
            _ => changes.extend(old.into_values().map(removed).chain(new.into_values().map(added))),
        }
    }
    changes.sort_by(|a, b| (&a.app, &a.file).cmp(&(&b.app, &b.file)));
    changes
}

fn changed(old: &Placed, new: &Placed, comparer: &mut Comparer) -> Option<ObjectChange> {
    let fields = comparer.compare(&old.object, &new.object);
    let moved_from = (old.app() != new.app()).then(|| old.app().to_owned());
    let mut risks = risks::of_edit(&old.object, &new.object);
    risks.extend(moved_from.as_ref().and_then(|_| risks::of_move(&old.object)));
    (!fields.is_empty() || moved_from.is_some()).then(|| ObjectChange {
        fields,
        moved_from,
        risks,
        ..ObjectChange::of(new, Change::Changed)
    })
}

fn removed(old: &Placed) -> ObjectChange {
    ObjectChange { risks: Vec::from_iter(risks::of_deletion(&old.object)), ..ObjectChange::of(old, Change::Removed) }
}

fn added(new: &Placed) -> ObjectChange {
    let whole = yaml::serialize(&secrets::shown(&new.object));
    let mut lines = whole.split_inclusive('\n');
    let mut start: String = lines.by_ref().take(NEW_OBJECT_LINES).collect();
    if let rest @ 1.. = lines.count() {
        start.push_str(&format!("# … and {rest} more line(s)\n"));
    }
    ObjectChange { yaml: Some(start), ..ObjectChange::of(new, Change::Added) }
}
