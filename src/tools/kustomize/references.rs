//! The fields by which a kustomization, or the config of a built-in generator or transformer, names other files.

use std::borrow::Cow;

use super::unsupported;
use crate::base::failure::Result;
use crate::manifest::object::text;
use crate::manifest::value::Value;

/// What kustomize takes an entry for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    File,
    /// A file, or the folder of a kustomization.
    Resource,
    /// The folder of a kustomization.
    Component,
    /// A file, or the patch itself.
    Patch,
    /// The configs of generators or transformers: in a file, written in place, or built from a folder.
    Configs,
    /// `path` or `key=path`.
    KeyedFile,
}

#[derive(Debug, PartialEq)]
pub struct Reference<'a> {
    /// Such as `patches.path`.
    pub field: &'static str,
    pub role: Role,
    pub entry: Cow<'a, str>,
}

const KUSTOMIZATION: [(&str, Role); 19] = [
    ("resources", Role::Resource),
    ("bases", Role::Resource),
    ("components", Role::Component),
    ("crds", Role::File),
    ("configurations", Role::File),
    ("openapi.path", Role::File),
    ("patches.path", Role::File),
    ("patchesJson6902.path", Role::File),
    ("patchesStrategicMerge", Role::Patch),
    ("replacements.path", Role::File),
    ("configMapGenerator.files", Role::KeyedFile),
    ("configMapGenerator.envs", Role::File),
    ("configMapGenerator.env", Role::File),
    ("secretGenerator.files", Role::KeyedFile),
    ("secretGenerator.envs", Role::File),
    ("secretGenerator.env", Role::File),
    ("generators", Role::Configs),
    ("transformers", Role::Configs),
    ("validators", Role::Configs),
];

const HELM_FIELDS: [&str; 2] = ["helmCharts", "helmChartInflationGenerator"];
const HELM_HINT: &str = "render the chart with Helm.release, and patch it with Manifest.mapObjects";

pub fn of_kustomization(kustomization: &Value) -> Result<Vec<Reference<'_>>> {
    if let Some(field) = HELM_FIELDS.iter().find(|field| !values_at(kustomization, field).is_empty()) {
        return Err(unsupported(&format!("it has {field}"), "Helm charts in a kustomization", HELM_HINT));
    }
    Ok(collect(kustomization, &KUSTOMIZATION))
}

/// The paths start at the kustomization that lists the config, wherever the config itself lies.
pub fn of_config(config: &Value) -> Result<Vec<Reference<'_>>> {
    let (api_version, kind) = (text(config.get("apiVersion")), text(config.get("kind")));
    if !matches!(api_version, "builtin" | "/builtin") {
        let subject = format!("{kind} of {api_version:?} is not built into kustomize");
        return Err(unsupported(&subject, "plugins", "change the objects with Manifest.mapObjects"));
    }
    let fields: &[_] = match kind {
        "ConfigMapGenerator" | "SecretGenerator" => &[("files", Role::KeyedFile), ("envs", Role::File)],
        "PatchTransformer" | "PatchJson6902Transformer" => &[("path", Role::File)],
        "PatchStrategicMergeTransformer" => &[("paths", Role::Patch)],
        "ReplacementTransformer" => &[("replacements.path", Role::File)],
        "ValueAddTransformer" => &[("targetFilePath", Role::File)],
        "HelmChartInflationGenerator" => {
            return Err(unsupported(&format!("it has a {kind}"), "Helm charts in a kustomization", HELM_HINT));
        }
        _ => &[],
    };
    Ok(collect(config, fields))
}

fn collect<'a>(document: &'a Value, fields: &[(&'static str, Role)]) -> Vec<Reference<'a>> {
    let of_field = |&(field, role): &(&'static str, Role)| {
        texts_at(document, field).into_iter().map(move |entry| Reference { field, role, entry })
    };
    fields.iter().flat_map(of_field).collect()
}

/// The scalars at a dotted `path` that are not empty. A value of another shape is left for kustomize to refuse.
pub fn texts_at<'a>(document: &'a Value, path: &str) -> Vec<Cow<'a, str>> {
    let as_text = |value: &'a Value| match value {
        Value::String(text) if !text.is_empty() => Some(Cow::from(text)),
        Value::Int(number) => Some(number.to_string().into()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    };
    values_at(document, path).into_iter().filter_map(as_text).collect()
}

/// The values at a dotted `path` that are not null. A list stands for each of its items.
pub fn values_at<'a>(document: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('.').fold(vec![document], |holders, field| {
        let members = holders.into_iter().flat_map(Value::members).filter(|(key, _)| is_field(key, field));
        let values = members.flat_map(|(_, value)| match value {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        });
        values.filter(|value| !value.is_null()).collect()
    })
}

/// Go's JSON decoder ignores the case of a key, by Unicode's rules: the long s and the Kelvin sign count as letters.
fn is_field(key: &str, field: &str) -> bool {
    let folded = key.chars().map(|letter| match letter {
        '\u{17F}' => 's',
        '\u{212A}' => 'k',
        other => other.to_ascii_lowercase(),
    });
    folded.eq(field.chars().map(|letter| letter.to_ascii_lowercase()))
}

/// The path of a [`Role::KeyedFile`].
pub fn without_key(entry: &str) -> &str {
    entry.split_once('=').map_or(entry, |(_, path)| path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entries(references: Result<Vec<Reference>>) -> Vec<String> {
        references.unwrap().into_iter().map(|reference| reference.entry.into_owned()).collect()
    }

    #[test]
    fn keys_are_matched_in_any_case() {
        let kustomization =
            json!({"RESOURCES": ["a"], "ba\u{17F}es": ["b"], "Patches": [{"PATH": "c"}, {"patch": "d"}]});
        assert_eq!(entries(of_kustomization(&kustomization.into())), ["a", "b", "c"]);
    }

    #[test]
    fn a_field_of_the_wrong_shape_names_nothing() {
        let kustomization = json!({"resources": [null, "", {"a": "b"}, [["c"]]], "patches": "d", "openapi": 1});
        assert!(entries(of_kustomization(&kustomization.into())).is_empty());
    }

    #[test]
    fn helm_settings_without_a_chart_are_no_reason_to_refuse() {
        let kustomization = json!({"helmCharts": [], "helmGlobals": {"chartHome": "charts"}, "resources": ["a"]});
        assert_eq!(entries(of_kustomization(&kustomization.into())), ["a"]);
    }

    #[test]
    fn the_path_of_a_config_is_a_file_only_for_the_kinds_that_read_one() {
        let config = |kind| Value::from(json!({"apiVersion": "builtin", "kind": kind, "path": 2024}));
        assert_eq!(entries(of_config(&config("PatchTransformer"))), ["2024"]);
        assert!(entries(of_config(&config("LabelTransformer"))).is_empty());
    }
}
