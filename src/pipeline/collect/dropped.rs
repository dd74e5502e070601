//! Says why a result gives no file, and where it came from. Only kinds and names are quoted, since any other value may
//! be secret.

use crate::base::text::nearest;
use crate::eval::Site;
use crate::manifest::object::{has_generated_name, is_hook, text};
use crate::manifest::value::Value;

/// Something that gives no file.
pub struct Dropped {
    /// Such as `an object with no kind`.
    pub what: String,
    pub hint: Option<String>,
}

impl Dropped {
    /// `None` if `value` is a Kubernetes object. Lists must have been expanded.
    pub fn of(value: &Value) -> Option<Dropped> {
        let Some(kind) = value.get("kind").as_str() else { return Some(Self::without_kind(value)) };
        let metadata = value.get("metadata");
        let name = metadata.get("name");
        let (problem, hint) = if has_generated_name(value) {
            if is_hook(value) {
                return None;
            }
            let hint =
                "Argo CD can apply that only to a hook, so give it a name or the annotation argocd.argoproj.io/hook";
            ("with a generateName and no name".to_owned(), Some(hint.to_owned()))
        } else if name.as_str().is_some() {
            return None;
        } else if !name.is_null() {
            (format!("whose metadata.name is {}", name.type_name()), Some("make it a string".to_owned()))
        } else if kind.ends_with("List") {
            ("with neither a list of items nor a metadata.name".to_owned(), misspelt("items", value))
        } else {
            let hint = if metadata.is_null() { misspelt("metadata", value) } else { misspelt("name", metadata) };
            ("with no metadata.name".to_owned(), hint)
        };
        Some(Dropped { what: format!("an object of kind {kind} {problem}"), hint })
    }

    /// An object whose keys were replaced by those of the next, which has its `kind` on `line`.
    pub fn overwritten(line: u32) -> Dropped {
        let what = format!("an object that is followed by another `kind` on line {line} and another `metadata`");
        Dropped { what, hint: Some("put a line `---` between the two objects".to_owned()) }
    }

    pub fn without_kind(value: &Value) -> Dropped {
        if value.as_object().is_none() {
            let hint =
                matches!(value, Value::Array(_)).then_some("make its items documents, or those of a `kind: List`");
            return Dropped { what: value.type_name().to_owned(), hint: hint.map(str::to_owned) };
        }
        let object = match text(value.at(&["metadata", "name"])) {
            "" => "an object".to_owned(),
            name => format!("an object named '{name}'"),
        };
        match value.get("kind") {
            Value::Null => Dropped { what: format!("{object} with no kind"), hint: misspelt("kind", value) },
            kind => Dropped { what: format!("{object} whose kind is {}", kind.type_name()), hint: None },
        }
    }
}

/// A hint if `mapping` has another key that is close to `key`.
fn misspelt(key: &str, mapping: &Value) -> Option<String> {
    // A much longer key that merely starts with `key` is another field, as `namespace` is, or may be a value.
    let keys = mapping.members().map(|(name, _)| name).filter(|name| *name != key && name.len() <= key.len() + 3);
    let near = nearest(key, keys)?;
    Some(format!("did you mean '{key}' for '{near}'?"))
}

/// An entry of an app's list of manifests.
#[derive(Default)]
pub struct Entry {
    pub number: usize,
    pub site: Option<Site>,
}

/// Where a value is, within the current entry.
#[derive(Clone, Copy)]
pub enum Within<'a> {
    Entry,
    /// The `origin` of raw YAML: a file, a chart or a kustomization.
    Origin(&'a str),
    Document {
        of: &'a Within<'a>,
        number: usize,
        line: u32,
    },
    /// A document of a text that the user has never seen.
    Generated {
        of: &'a Within<'a>,
    },
    Item {
        of: &'a Within<'a>,
        number: usize,
    },
}

impl Within<'_> {
    /// Whether the value was read from YAML, and not made by code.
    pub fn is_yaml(self) -> bool {
        match self {
            Within::Entry => false,
            Within::Origin(_) | Within::Document { .. } | Within::Generated { .. } => true,
            Within::Item { of, .. } => of.is_yaml(),
        }
    }

    /// Such as `vendor.yaml:12, document 3, item 2`.
    pub fn describe(self, entry: &Entry) -> String {
        match self {
            Within::Entry => match entry.site.as_ref().and_then(Site::place) {
                Some(place) => format!("{place}, manifest {}", entry.number),
                None => format!("manifest {}", entry.number),
            },
            Within::Origin(origin) => origin.to_owned(),
            Within::Document { of: Within::Origin(file), number, line } => format!("{file}:{line}, document {number}"),
            Within::Document { of, number, line } => {
                format!("{}, document {number} at line {line}", of.describe(entry))
            }
            Within::Generated { of } => of.describe(entry),
            Within::Item { of, number } => format!("{}, item {number}", of.describe(entry)),
        }
    }
}
