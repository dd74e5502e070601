//! Which objects an output has. It is all that the guards need to know of an output, and a short form of it is kept in
//! status, so that they can do without the files.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::output_tree::Files;
use crate::base::digest::Digest;
use crate::base::mask::Mask;
use crate::diff::risks;
use crate::manifest::object::{describe, folder_of};
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{Identity, list};

/// A longer short form is not stored, as the API server refuses an object of more than about a megabyte.
const MAX_STORED_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory(pub(super) Vec<Item>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Item {
    /// The short form keeps only the folder of this path.
    file: String,
    /// A hash of the object's identity.
    pub id: String,
    /// Such as `Namespace shop`. The short form keeps it only for risky objects.
    pub name: Option<String>,
    /// Whether more than the object itself is lost when it is deleted.
    pub is_risky: bool,
    /// A hash of an Application's destination.
    pub destination: Option<String>,
}

/// The short form of an app: its folder, the ids of its ordinary objects with spaces between them, and the id, name and
/// destination of each risky one. This is a stored format.
#[derive(Serialize, Deserialize)]
struct StoredApp(String, String, Vec<(String, String, Option<String>)>);

impl Item {
    fn of(file: &str, object: &Value) -> Self {
        let identity @ Identity { group, kind, namespace, name } = Identity::of(object);
        Item {
            file: file.to_owned(),
            id: short_hash([group, kind, namespace, name]),
            name: Some(describe(identity)),
            is_risky: risks::lost_with(object).is_some(),
            destination: risks::destination(object).map(short_hash),
        }
    }

    pub fn app(&self) -> &str {
        folder_of(&self.file)
    }
}

impl Inventory {
    /// Each object comes with the path of its file.
    pub fn of_objects<'a>(objects: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Self {
        Inventory(objects.into_iter().map(|(file, object)| Item::of(file, object)).collect())
    }

    /// The objects in those files of `current` that `next` changes or deletes. A file that is not YAML holds none. This
    /// parses text from the repository, so it belongs in the sandbox.
    pub fn of_replaced(current: &Files, next: &Files) -> Self {
        let mut items = Vec::new();
        for (path, text) in current.iter().filter(|(path, text)| next.get(*path) != Some(*text)) {
            let documents = yaml::parse_all(text, Dialect::Kubectl).unwrap_or_default();
            items.extend(list::objects(documents).iter().map(|object| Item::of(path, object)));
        }
        Inventory(items)
    }

    /// Completes the result of [`Self::of_replaced`] to all the objects of `current`. Those of the files that stay as
    /// they are come from `rendered`, the inventory of `next`, and so need no parsing.
    pub fn with_untouched(mut self, current: &Files, next: &Files, rendered: &Inventory) -> Self {
        self.0.extend(rendered.0.iter().filter(|item| current.get(&item.file) == next.get(&item.file)).cloned());
        self
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The short form, with `mask` applied to the names that it keeps. `None` if it is too long to store.
    pub fn encode(&self, mask: &Mask) -> Option<String> {
        let mut items: Vec<_> = self.0.iter().collect();
        items.sort_by(|a, b| (a.app(), &a.id).cmp(&(b.app(), &b.id)));
        let apps = items.chunk_by(|a, b| a.app() == b.app()).map(|items| {
            let ordinary: Vec<_> = items.iter().filter(|item| !item.is_risky).map(|item| item.id.as_str()).collect();
            let risky = items.iter().filter(|item| item.is_risky).map(|item| {
                (item.id.clone(), mask.apply(item.name.as_deref().unwrap_or_default()), item.destination.clone())
            });
            StoredApp(mask.apply(items[0].app()), ordinary.join(" "), risky.collect())
        });
        serde_json::to_string(&apps.collect::<Vec<_>>()).ok().filter(|text| text.len() <= MAX_STORED_BYTES)
    }

    /// `None` for text that is no short form.
    pub fn decode(text: &str) -> Option<Self> {
        let mut items = Vec::new();
        for StoredApp(app, ordinary, risky) in serde_json::from_str::<Vec<StoredApp>>(text).ok()? {
            let item = |id: String| Item { file: format!("{app}/"), id, ..Item::default() };
            items.extend(ordinary.split_whitespace().map(|id| item(id.to_owned())));
            for (id, name, destination) in risky {
                items.push(Item { name: Some(name), is_risky: true, destination, ..item(id) });
            }
        }
        Some(Inventory(items))
    }
}

/// 48 bits, which keep the objects of one env apart.
fn short_hash<const N: usize>(parts: [&str; N]) -> String {
    let mut digest = Digest::new();
    for part in parts {
        digest.add(part);
    }
    BASE64_STANDARD.encode(&digest.bytes()[..6])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_names_only_apps_and_risky_objects_and_no_secret() {
        let object = |kind, name| Value::from(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}));
        let objects = [object("ConfigMap", "a"), object("Namespace", "of-hunter2"), object("ConfigMap", "b")];
        let inventory = Inventory::of_objects(["web/a", "web/n", "hunter2/b"].into_iter().zip(&objects));
        let stored =
            r#"[["<redacted>","Ut7olbM9",[]],["web","aayDIeIJ",[["pByRTvF7","Namespace of-<redacted>",null]]]]"#;
        assert_eq!(inventory.encode(&Mask::of(["hunter2"])).unwrap(), stored);
        assert_eq!(Inventory::decode(stored).unwrap().count(), 3);
        assert!(Inventory::decode("rubbish").is_none());
    }

    #[test]
    fn an_inventory_that_would_not_fit_into_status_is_not_stored() {
        let of_size = |count| Inventory(vec![Item { id: "12345678".into(), ..Item::default() }; count]);
        assert_eq!([25_000, 30_000].map(|count| of_size(count).encode(&Mask::default()).is_some()), [true, false]);
    }
}
