//! An Application's source as it is written. An option that is not here is one that konfig does not know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Obstacle;
use super::directory::Selection;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Source {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub path: String,
    pub target_revision: String,
    pub chart: String,
    /// The name by which other sources read this one's files, as in `$values/prod.yaml`.
    pub r#ref: String,
    /// Only shown in Argo CD's pages.
    #[serde(rename = "name")]
    _name: String,
    pub helm: Option<Helm>,
    pub kustomize: Option<Kustomize>,
    pub directory: Option<Directory>,
    pub plugin: Option<Json>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Helm {
    pub release_name: String,
    pub namespace: String,
    pub value_files: Vec<String>,
    pub ignore_missing_value_files: bool,
    pub values: String,
    pub values_object: Option<Json>,
    pub parameters: Vec<Parameter>,
    pub file_parameters: Vec<FileParameter>,
    pub kube_version: String,
    pub api_versions: Vec<String>,
    pub skip_crds: bool,
    pub skip_tests: bool,
    pub skip_schema_validation: bool,
    /// The major version of helm.
    pub version: String,
    /// Changes no object. A download that needs it fails, since a credential goes only to its own host.
    pass_credentials: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Parameter {
    pub name: String,
    pub value: String,
    pub force_string: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileParameter {
    pub name: String,
    pub path: String,
}

/// The public options are expanded or judged here. `tools::kustomize` applies them all.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Kustomize {
    pub images: Vec<String>,
    pub common_labels: BTreeMap<String, String>,
    pub common_annotations: BTreeMap<String, String>,
    pub common_annotations_envsubst: bool,
    pub version: String,
    name_prefix: String,
    name_suffix: String,
    namespace: String,
    replicas: Vec<Json>,
    force_common_labels: bool,
    label_without_selector: bool,
    label_include_templates: bool,
    force_common_annotations: bool,
    patches: Vec<Patch>,
    components: Vec<String>,
    ignore_missing_components: bool,
    kube_version: String,
    api_versions: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    path: Option<String>,
    patch: Option<String>,
    target: Option<BTreeMap<String, String>>,
    options: Option<BTreeMap<String, bool>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Directory {
    recurse: bool,
    include: String,
    exclude: String,
    disable_extension_filter: bool,
    /// Matters only if the folder holds Jsonnet.
    jsonnet: serde_json::Map<String, Json>,
}

impl Directory {
    pub fn selection(self) -> Selection {
        let Directory { recurse, include, exclude, disable_extension_filter, .. } = self;
        Selection { recurse, include, exclude, disable_extension_filter }
    }
}

impl Source {
    /// `field` is where the source stands in its Application, for messages.
    pub fn decode(mut written: Json, field: &str) -> Result<Self, Obstacle> {
        drop_nulls(&mut written);
        // The error's own text may quote a value, which may be a secret.
        serde_path_to_error::deserialize(written).map_err(|error| {
            let is_unknown = error.inner().to_string().starts_with("unknown field");
            let problem = if is_unknown { "is an option that konfig does not know" } else { "has the wrong type" };
            let path = format!("{field}.{}", error.path());
            Obstacle::Unsupported(format!("{} {problem}", path.trim_end_matches('.')))
        })
    }
}

/// Removes the block of a tool in which nothing is set, as Argo CD does before it renders. The folder's files then
/// decide the tool.
pub fn normalize(written: &mut Json) {
    let is_unset = |value: &Json| match value {
        Json::Null => true,
        Json::Bool(flag) => !flag,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        Json::Number(_) => false,
    };
    let Some(source) = written.as_object_mut() else { return };
    source.retain(|key, block| {
        let is_tool = matches!(key.as_str(), "helm" | "kustomize" | "directory");
        !(is_tool && block.as_object().is_some_and(|options| options.values().all(is_unset)))
    });
}

/// The source without what changes nothing, so that two can be compared.
pub fn essence(mut written: Json) -> Json {
    drop_nulls(&mut written);
    normalize(&mut written);
    written
}

/// The API server reads a null option as an absent one. Among Helm's values a null removes a default, and so stays.
fn drop_nulls(value: &mut Json) {
    match value {
        Json::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.iter_mut().filter(|(key, _)| *key != "valuesObject").for_each(|(_, member)| drop_nulls(member));
        }
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn obstacle(written: Json) -> String {
        match Source::decode(written, "spec.source") {
            Err(Obstacle::Unsupported(why)) => why,
            _ => panic!("the source was not turned down"),
        }
    }

    #[test]
    fn an_option_that_cannot_be_used_is_named_by_its_path_and_never_quoted() {
        let unknown = obstacle(json!({"helm": {"parameters": [{"name": "a", "literal": true}]}}));
        assert_eq!(unknown, "spec.source.helm.parameters[0].literal is an option that konfig does not know");
        assert_eq!(
            obstacle(json!({"helm": {"valueFiles": "s3cret"}})),
            "spec.source.helm.valueFiles has the wrong type"
        );
        assert_eq!(obstacle(json!("s3cret")), "spec.source has the wrong type");
    }

    #[test]
    fn a_null_is_no_option_but_it_is_a_value() {
        let written = json!({"path": null, "helm": {"valueFiles": null, "valuesObject": {"probe": null}}});
        let helm = Source::decode(written, "spec.source").ok().unwrap().helm.unwrap();
        assert_eq!(helm.values_object, Some(json!({"probe": null})));
    }

    #[test]
    fn a_block_that_sets_nothing_does_not_choose_the_tool() {
        let mut written =
            json!({"directory": {"recurse": false, "jsonnet": {}}, "helm": {"skipCrds": true}, "plugin": {}});
        normalize(&mut written);
        assert_eq!(written, json!({"helm": {"skipCrds": true}, "plugin": {}}));
    }
}
