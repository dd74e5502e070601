//! The pods that an object makes, and what they need in order to start.

use super::Object;
use super::providers::Kind;
use crate::manifest::object::text;
use crate::manifest::value::Value;

/// The paths at which a workload may hold its pod template. Custom workloads, such as a Rollout, use the first.
const TEMPLATES: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];

/// A Pod, or the pod template of a workload.
pub struct Pod<'a> {
    pub object: Object<'a>,
    template: &'a Value,
    template_path: &'static [&'static str],
}

/// A pod's reference to an object, or to one key of it, without which the pod cannot start.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub key: Option<&'a str>,
    location: Location<'a>,
}

/// Where a reference stands in the pod's spec, such as `containers[api].env[TOKEN]`. Each of the two steps is a field
/// and, for a list of named items, the item. An unused step has an empty field.
type Location<'a> = [(&'static str, Option<&'a Value>); 2];

impl<'a> Pod<'a> {
    /// `None` if the object makes no pods.
    pub fn of(object: Object<'a>) -> Option<Self> {
        // A Pod has the shape of a template itself.
        let paths: &[&[&str]] = if (object.id.group, object.id.kind) == ("", "Pod") { &[&[]] } else { &TEMPLATES };
        for &template_path in paths {
            let template = object.file.object.at(template_path);
            if matches!(template.at(&["spec", "containers"]), Value::Array(_)) {
                return Some(Pod { object, template, template_path });
            }
        }
        None
    }

    pub fn spec(&self) -> &'a Value {
        self.template.get("spec")
    }

    pub fn labels(&self) -> &'a Value {
        self.template.at(&["metadata", "labels"])
    }

    /// The path of the field that holds `reference`, from the root of the object.
    pub fn path_of(&self, reference: &Reference) -> String {
        let mut steps: Vec<String> = self.template_path.iter().map(|key| (*key).to_owned()).collect();
        steps.push("spec".to_owned());
        for (field, item) in reference.location {
            match item {
                _ if field.is_empty() => {}
                Some(item) => steps.push(format!("{field}[{}]", text(item.get("name")))),
                None => steps.push(field.to_owned()),
            }
        }
        steps.join(".")
    }

    /// Visits each of the pod's references, except those marked `optional`.
    pub fn each_reference(&self, visit: &mut impl FnMut(&Reference<'a>)) {
        let mut finder = ReferenceFinder { location: [("", None); 2], visit };
        for (field, value) in self.spec().members() {
            match field {
                "serviceAccountName" => {
                    finder.enter("serviceAccountName", None).found(Kind::ServiceAccount, value, None)
                }
                "imagePullSecrets" => {
                    for item in value.items() {
                        finder.enter("imagePullSecrets", Some(item)).found(Kind::Secret, item.get("name"), None);
                    }
                }
                "containers" => {
                    for container in value.items() {
                        finder.enter("containers", Some(container)).container(container);
                    }
                }
                "initContainers" => {
                    for container in value.items() {
                        finder.enter("initContainers", Some(container)).container(container);
                    }
                }
                "volumes" => {
                    for volume in value.items().iter().filter(|volume| !self.has_claim_template_for(volume)) {
                        finder.enter("volumes", Some(volume)).volume(volume);
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether a StatefulSet has a claim template with the volume's name. The claim then replaces the volume, so the
    /// volume's own references do not matter.
    fn has_claim_template_for(&self, volume: &Value) -> bool {
        let templates = self.object.file.object.at(&["spec", "volumeClaimTemplates"]).items();
        templates.iter().any(|template| template.at(&["metadata", "name"]) == volume.get("name"))
    }
}

/// Searches the parts of a pod's spec, and calls `visit` with each reference and its location.
struct ReferenceFinder<'a, 'v, F> {
    location: Location<'a>,
    visit: &'v mut F,
}

impl<'a, F: FnMut(&Reference<'a>)> ReferenceFinder<'a, '_, F> {
    /// Moves to a field of the pod's spec, or to an item of that field.
    fn enter(&mut self, field: &'static str, item: Option<&'a Value>) -> &mut Self {
        self.location = [(field, item), ("", None)];
        self
    }

    fn container(&mut self, container: &'a Value) {
        for variable in container.get("env").items() {
            self.location[1] = ("env", Some(variable));
            self.source(Kind::Secret, variable.at(&["valueFrom", "secretKeyRef"]));
            self.source(Kind::ConfigMap, variable.at(&["valueFrom", "configMapKeyRef"]));
        }
        self.location[1] = ("envFrom", None);
        for source in container.get("envFrom").items() {
            self.source(Kind::Secret, source.get("secretRef"));
            self.source(Kind::ConfigMap, source.get("configMapRef"));
        }
    }

    fn volume(&mut self, volume: &'a Value) {
        self.found(Kind::Claim, volume.at(&["persistentVolumeClaim", "claimName"]), None);
        for source in std::iter::once(volume).chain(volume.at(&["projected", "sources"]).items()) {
            self.source(Kind::Secret, source.get("secret"));
            self.source(Kind::ConfigMap, source.get("configMap"));
        }
    }

    /// Reads a selector or volume source for a Secret or ConfigMap. It has a `name` or a `secretName`, and may pick
    /// keys with `key` or `items`.
    fn source(&mut self, kind: Kind, source: &'a Value) {
        if source.is_null() || source.get("optional").as_bool() == Some(true) {
            return;
        }
        let name = if source.get("name").is_null() { source.get("secretName") } else { source.get("name") };
        self.found(kind, name, source.get("key").as_str());
        for item in source.get("items").items() {
            self.found(kind, name, item.get("key").as_str());
        }
    }

    fn found(&mut self, kind: Kind, name: &'a Value, key: Option<&'a str>) {
        if !text(name).is_empty() {
            (self.visit)(&Reference { kind, name: text(name), key, location: self.location });
        }
    }
}
