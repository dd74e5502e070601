//! The `kustomize` block of an Application. Like Argo CD, we apply it to a copy of the kustomization with
//! `kustomize edit`, whose rules for merging are then the same, and so are its quirks.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::gather::{Kustomization, locate, parse_as};
use super::program::{self, Built, Files, Workspace};
use super::references::values_at;
use super::{Tools, components, refusal, within};
use crate::base::digest::Digest;
use crate::base::failure::Result;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::tools::tool_dir::scratch_failure;
use crate::world::Repository;

/// The other members of the block have no effect on the build: the caller substitutes variables and judges `version`,
/// and `kubeVersion` and `apiVersions` are for charts.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    name_prefix: String,
    name_suffix: String,
    images: Vec<String>,
    replicas: Vec<Replicas>,
    common_labels: BTreeMap<String, String>,
    force_common_labels: bool,
    label_without_selector: bool,
    label_include_templates: bool,
    common_annotations: BTreeMap<String, String>,
    force_common_annotations: bool,
    namespace: String,
    patches: Vec<Value>,
    components: Vec<String>,
    ignore_missing_components: bool,
}

#[derive(Deserialize)]
struct Replicas {
    name: String,
    /// A number, or a string that holds one.
    count: Value,
}

/// One run of `kustomize edit`.
#[derive(Serialize)]
struct Edit {
    /// The option of the Application, for messages.
    option: &'static str,
    arguments: Vec<String>,
}

impl Edit {
    /// `None` if there are no `values`. They follow `--`, so none is read as an option.
    fn of(option: &'static str, command: &[&str], values: Vec<String>) -> Option<Edit> {
        let words = ["edit"].iter().chain(command).chain(&["--"]).map(|word| (*word).to_owned());
        (!values.is_empty()).then(|| Edit { option, arguments: words.chain(values).collect() })
    }

    fn run(&self, copy: &Workspace, folder: &Path) -> Result<()> {
        let failed = |failure| within(&format!("the Application's kustomize.{}", self.option), failure);
        copy.run(folder, &self.arguments).map(drop).map_err(failed)
    }
}

impl Options {
    /// Each member is read by itself first, so that a value of the wrong type is reported with its name.
    pub fn of(block: &Value) -> Result<Self> {
        let read = |block: &Value| serde_json::to_value(block).and_then(serde_json::from_value::<Options>);
        for (name, value) in block.members() {
            let failed = |error| refusal(format!("the Application's kustomize.{name}: {error}"));
            read(&Value::from_iter([(name, value.clone())])).map_err(failed)?;
        }
        if block.is_null() {
            return Ok(Options::default());
        }
        read(block).map_err(|error| refusal(format!("the Application's kustomize: {error}")))
    }

    /// The text of the kustomization once the options are in it.
    pub fn apply(&self, tools: &Tools, repository: &Repository, root: &Kustomization) -> Result<Vec<u8>> {
        let edits = self.edits()?;
        let components =
            components::resolve(repository, &root.folder, &self.components, self.ignore_missing_components)
                .map_err(|failure| within("the Application's kustomize", failure))?;
        let add_components = Edit::of("components", &["add", "component"], components.clone());
        if edits.is_empty() && self.patches.is_empty() && add_components.is_none() {
            return Ok(root.text.clone());
        }
        let place = root.file.display().to_string();
        let mut files = Files::default();
        let name = root.folder.join("kustomization.yaml");
        files.excerpt.add(name.clone(), root.text.clone());
        files.secrets.note_generators(&root.folder, values_at(&parse(&root.text, &place)?, "secretGenerator"));
        let task = serde_json::json!(["edit", edits, self.patches, add_components]).to_string();
        let edited = program::cached(tools, &files, Digest::new().add(task), |copy| {
            let (folder, file) = (copy.top.join(&root.folder), copy.top.join(&name));
            edits.iter().try_for_each(|edit| edit.run(copy, &folder))?;
            if !self.patches.is_empty() {
                let edited = parse(&fs::read(&file).map_err(scratch_failure)?, &place)?;
                fs::write(&file, self.with_patches(edited, &place)?).map_err(scratch_failure)?;
            }
            // kustomize adds only a component that is there, but does not look into it.
            for component in &components {
                let path = repository.name_of(&locate(repository, &root.folder, component)?);
                fs::create_dir_all(copy.top.join(path)).map_err(scratch_failure)?;
            }
            add_components.iter().try_for_each(|edit| edit.run(copy, &folder))?;
            Ok(Built { output: fs::read_to_string(&file).map_err(scratch_failure)?, notices: Vec::new() })
        })?;
        Ok(edited.output.into_bytes())
    }

    /// The edits that come before the patches, in Argo CD's order.
    fn edits(&self) -> Result<Vec<Edit>> {
        let one = |value: &String| if value.is_empty() { Vec::new() } else { vec![value.clone()] };
        let pairs = |map: &BTreeMap<String, String>| map.iter().map(|(key, value)| format!("{key}:{value}")).collect();
        let add = |what, switches: &[(bool, &'static str)]| {
            let set = switches.iter().filter(|(is_set, _)| *is_set).map(|(_, switch)| *switch);
            ["add", what].into_iter().chain(set).collect::<Vec<_>>()
        };
        let label_switches = [
            (self.force_common_labels, "--force"),
            (self.label_without_selector, "--without-selector"),
            (self.label_include_templates, "--include-templates"),
        ];
        let annotation_switches = [(self.force_common_annotations, "--force")];
        let replicas = self.replicas.iter().map(Replicas::argument).collect::<Result<_>>()?;
        let edits = [
            Edit::of("namePrefix", &["set", "nameprefix"], one(&self.name_prefix)),
            Edit::of("nameSuffix", &["set", "namesuffix"], one(&self.name_suffix)),
            Edit::of("images", &["set", "image"], self.images.clone()),
            Edit::of("replicas", &["set", "replicas"], replicas),
            Edit::of("commonLabels", &add("label", &label_switches), pairs(&self.common_labels)),
            Edit::of("commonAnnotations", &add("annotation", &annotation_switches), pairs(&self.common_annotations)),
            Edit::of("namespace", &["set", "namespace"], one(&self.namespace)),
        ];
        Ok(edits.into_iter().flatten().collect())
    }

    /// `kustomize edit` cannot add every kind of patch, so these are appended to the file's own.
    fn with_patches(&self, mut kustomization: Value, place: &str) -> Result<String> {
        let members = kustomization.as_object_mut().ok_or_else(|| refusal(format!("{place} holds no mapping")))?;
        let own = match members.remove("patches") {
            Some(Value::Array(patches)) => patches,
            None | Some(Value::Null) => Vec::new(),
            Some(other) => return Err(refusal(format!("{place}: patches is {}, and no list", other.type_name()))),
        };
        members.insert("patches", Value::Array([own, self.patches.clone()].concat()));
        Ok(yaml::serialize_with_nulls(&kustomization))
    }
}

impl Replicas {
    fn argument(&self) -> Result<String> {
        let count = match &self.count {
            Value::Int(count) => Some(*count),
            other => other.as_str().and_then(|text| text.parse().ok()),
        };
        let name = &self.name;
        let problem = || refusal(format!("the Application's kustomize.replicas: the count of {name:?} is no integer"));
        Ok(format!("{name}={}", count.ok_or_else(problem)?))
    }
}

fn parse(content: &[u8], place: &str) -> Result<Value> {
    Ok(parse_as(Dialect::Kubectl, content, place)?.into_iter().next().unwrap_or_default())
}
