//! Pairs the objects of two trees by their identity, whichever files hold them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::fields::{Comparer, FieldChange};
use super::{Redaction, risks, secrets};
use crate::manifest::list;
use crate::manifest::object::{folder_of, has_generated_name, qualified, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, pointer, yaml};

/// At most this many lines of a new object are shown.
const NEW_OBJECT_LINES: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Changed,
    Removed,
    /// The named items of a list changed places. This applies to fields only, never to an object.
    Reordered,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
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
    /// The app that held the object before, if the object moved between apps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    pub fields: Vec<FieldChange>,
    /// The first lines of an added object, with secret values redacted. `None` for other changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yaml: Option<String>,
    /// How this change may lose data or be refused. These sentences hold no text from the repository, so they need no
    /// escaping.
    pub risks: Vec<String>,
}

impl ObjectChange {
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, qualified(&self.namespace, &self.name))
    }

    fn of(found: &ObjectInFile, change: Change) -> Self {
        let Identity { kind, namespace, name, .. } = Identity::of(&found.object);
        ObjectChange {
            app: found.app().to_owned(),
            file: found.file.to_owned(),
            api_version: text(found.object.get("apiVersion")).to_owned(),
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

/// The objects of one tree, from only those files whose bytes differ between the trees.
#[derive(Default)]
pub struct Side<'a>(Vec<ObjectInFile<'a>>);

struct ObjectInFile<'a> {
    file: &'a str,
    /// The object as [`Redaction`] leaves it, but with a token in place of each secret value.
    object: Value,
    /// The pointers to the fields that a chart drew at random.
    random_fields: &'a [String],
}

impl ObjectInFile<'_> {
    fn app(&self) -> &str {
        folder_of(self.file)
    }
}

impl<'a> Side<'a> {
    pub fn add(&mut self, file: &'a str, documents: Vec<Value>, redaction: Redaction, random_fields: &'a [String]) {
        for mut object in list::objects(documents) {
            redaction.normalize(&mut object);
            secrets::tokenize(&mut object);
            self.0.push(ObjectInFile { file, object, random_fields });
        }
    }
}

/// The copies of one object, by app. If an app has several, the last one wins, as it does for Argo CD.
type Copies<'a> = BTreeMap<&'a str, &'a ObjectInFile<'a>>;

pub fn compare(before: Side, after: Side) -> Vec<ObjectChange> {
    let mut by_identity = BTreeMap::<Identity, (Copies, Copies)>::new();
    let mut hooks = BTreeMap::<Identity, (Vec<_>, Vec<_>)>::new();
    for found in &before.0 {
        let identity = Identity::of(&found.object);
        if has_generated_name(&found.object) {
            hooks.entry(identity).or_default().0.push(found);
        } else {
            by_identity.entry(identity).or_default().0.insert(found.app(), found);
        }
    }
    for found in &after.0 {
        let identity = Identity::of(&found.object);
        if has_generated_name(&found.object) {
            hooks.entry(identity).or_default().1.push(found);
        } else {
            by_identity.entry(identity).or_default().1.insert(found.app(), found);
        }
    }
    let mut comparer = Comparer::new();
    let mut changes = Vec::new();
    for (old, new) in by_identity.into_values() {
        compare_copies(old, new, &mut comparer, &mut changes);
    }
    for (old, new) in hooks.into_values() {
        compare_hooks(old, new, &mut comparer, &mut changes);
    }
    changes.sort_by(|a, b| (&a.app, &a.file).cmp(&(&b.app, &b.file)));
    changes
}

/// Pairs the copies that are in the same app on both sides.
fn compare_copies(mut old: Copies, new: Copies, comparer: &mut Comparer, changes: &mut Vec<ObjectChange>) {
    let mut unpaired = Vec::new();
    for (app, new_copy) in new {
        match old.remove(app) {
            Some(old_copy) => changes.extend(changed(old_copy, new_copy, comparer)),
            None => unpaired.push(new_copy),
        }
    }
    compare_rest(old.into_values().collect(), unpaired, comparer, changes);
}

/// Pairs hooks that share a `generateName`, of which one app may have several. Within an app, equal ones are paired
/// first, and then those with the same annotations, which say when a hook runs.
fn compare_hooks<'a>(
    mut old: Vec<&'a ObjectInFile<'a>>,
    mut new: Vec<&'a ObjectInFile<'a>>,
    comparer: &mut Comparer,
    changes: &mut Vec<ObjectChange>,
) {
    for part in [&[][..], &["metadata", "annotations"], &["kind"]] {
        new.retain(|to| {
            let is_match = |from: &&ObjectInFile| from.app() == to.app() && from.object.at(part) == to.object.at(part);
            let Some(index) = old.iter().position(is_match) else { return true };
            changes.extend(changed(old.remove(index), to, comparer));
            false
        });
    }
    compare_rest(old, new, comparer, changes);
}

/// If exactly one copy is left on each side, the object moved between apps. Otherwise they were removed or added.
fn compare_rest(
    old: Vec<&ObjectInFile>,
    unpaired: Vec<&ObjectInFile>,
    comparer: &mut Comparer,
    changes: &mut Vec<ObjectChange>,
) {
    if let ([from], [to]) = (old.as_slice(), unpaired.as_slice()) {
        changes.extend(changed(from, to, comparer));
    } else {
        changes.extend(old.into_iter().map(removed));
        changes.extend(unpaired.into_iter().map(added));
    }
}

/// `None` if the two are equal and in the same app.
fn changed(old: &ObjectInFile, new: &ObjectInFile, comparer: &mut Comparer) -> Option<ObjectChange> {
    let fields = comparer.compare(&old.object, &new.object);
    let has_moved = old.app() != new.app();
    if fields.is_empty() && !has_moved {
        return None;
    }
    let mut change = ObjectChange::of(new, Change::Changed);
    change.fields = fields;
    // To the API server, a null in a field that cannot change is the same as no such member.
    let [from, to] = [old, new].map(|found| {
        let mut object = found.object.clone();
        object.drop_nulls();
        object
    });
    change.risks = risks::of_edit(&from, &to);
    let is_renewed = |field: &String| {
        pointer::get(&old.object, field).is_some_and(|was| pointer::get(&new.object, field).is_some_and(|is| is != was))
    };
    if new.random_fields.iter().any(is_renewed) {
        change
            .risks
            .push("gets new random values from its chart, so whatever holds the old ones may stop working".into());
    }
    if has_moved {
        change.moved_from = Some(old.app().to_owned());
        change.risks.extend(risks::of_move(&old.object));
    }
    Some(change)
}

fn removed(old: &ObjectInFile) -> ObjectChange {
    ObjectChange { risks: Vec::from_iter(risks::of_deletion(&old.object)), ..ObjectChange::of(old, Change::Removed) }
}

fn added(new: &ObjectInFile) -> ObjectChange {
    let whole = yaml::serialize_with_nulls(&secrets::redact_tokens(&new.object));
    let mut lines = whole.split_inclusive('\n');
    let mut start: String = lines.by_ref().take(NEW_OBJECT_LINES).collect();
    let rest = lines.count();
    if rest > 0 {
        start.push_str(&format!("# … and {rest} more line(s)\n"));
    }
    ObjectChange { yaml: Some(start), ..ObjectChange::of(new, Change::Added) }
}
