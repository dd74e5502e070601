//! The pods that an object makes, and what they need in order to start.

use super::Object;
use super::supply::Kind;
use crate::manifest::object::text;
use crate::manifest::value::Value;

/// Where an object may keep a pod or a pod template. Custom workloads, such as a Rollout, follow the first.
const TEMPLATES: [&[&str]; 3] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"], &[]];

pub struct Pod<'a> {
    pub object: Object<'a>,
    template: &'a Value,
    template_path: &'static [&'static str],
}

/// Something a pod cannot start without.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub key: Option<&'a str>,
    /// The way from the pod's spec: up to two fields, each with the item in it.
    place: [(&'static str, Option<&'a Value>); 2],
}

impl<'a> Pod<'a> {
    pub fn of(object: Object<'a>) -> Option<Self> {
        if object.file.object.get("spec").is_null()
            || matches!(object.id.kind, "Service" | "Application" | "NetworkPolicy")
        {
            return None;
        }
        TEMPLATES.into_iter().filter(|path| path.is_empty() == (object.id.kind == "Pod")).find_map(|template_path| {
            let template = object.file.object.at(template_path);
            let is_pod = matches!(template.at(&["spec", "containers"]), Value::Array(_));
            is_pod.then_some(Pod { object, template, template_path })
        })
    }

    pub fn labels(&self) -> &'a Value {
        self.template.at(&["metadata", "labels"])
    }

    pub fn path_of(&self, reference: &Reference) -> String {
        let step = |(field, item): &(&str, Option<&Value>)| match item {
            Some(item) => format!("{field}[{}]", text(item.get("name"))),
            None => (*field).to_owned(),
        };
        let inner = reference.place.iter().filter(|(field, _)| !field.is_empty()).map(step);
        self.template_path
            .iter()
            .chain(&["spec"])
            .map(|key| (*key).to_owned())
            .chain(inner)
            .collect::<Vec<_>>()
            .join(".")
    }

    /// Optional references are left out.
    pub fn each_reference(&self, visit: &mut impl FnMut(&Reference<'a>)) {
        let spec = self.template.get("spec");
        let mut at = At { place: [("", None); 2], visit };
        for (field, value) in spec.members() {
            match field {
                "serviceAccountName" => at.field("serviceAccountName", None).name(Kind::ServiceAccount, value, None),
                "imagePullSecrets" => {
                    for item in value.items() {
                        at.field("imagePullSecrets", Some(item)).name(Kind::Secret, item.get("name"), None);
                    }
                }
                "containers" => value.items().iter().for_each(|it| at.field("containers", Some(it)).container(it)),
                "initContainers" => {
                    value.items().iter().for_each(|it| at.field("initContainers", Some(it)).container(it))
                }
                "volumes" => {
                    for volume in value.items().iter().filter(|volume| !self.has_claim_template_for(volume)) {
                        at.field("volumes", Some(volume)).volume(volume);
                    }
                }
                _ => {}
            }
        }
    }

    /// A StatefulSet's claim template replaces the volume of its name.
    fn has_claim_template_for(&self, volume: &Value) -> bool {
        let templates = self.object.file.object.at(&["spec", "volumeClaimTemplates"]).items();
        templates.iter().any(|template| template.at(&["metadata", "name"]) == volume.get("name"))
    }
}

struct At<'a, 'v, F> {
    place: [(&'static str, Option<&'a Value>); 2],
    visit: &'v mut F,
}

impl<'a, F: FnMut(&Reference<'a>)> At<'a, '_, F> {
    fn field(&mut self, field: &'static str, item: Option<&'a Value>) -> &mut Self {
        self.place = [(field, item), ("", None)];
        self
    }

    fn container(&mut self, container: &'a Value) {
        for variable in container.get("env").items() {
            self.place[1] = ("env", Some(variable));
            self.source(Kind::Secret, variable.at(&["valueFrom", "secretKeyRef"]));
            self.source(Kind::ConfigMap, variable.at(&["valueFrom", "configMapKeyRef"]));
        }
        self.place[1] = ("envFrom", None);
        for source in container.get("envFrom").items() {
            self.source(Kind::Secret, source.get("secretRef"));
            self.source(Kind::ConfigMap, source.get("configMapRef"));
        }
    }

    fn volume(&mut self, volume: &'a Value) {
        self.name(Kind::Claim, volume.at(&["persistentVolumeClaim", "claimName"]), None);
        for source in std::iter::once(volume).chain(volume.at(&["projected", "sources"]).items()) {
            self.source(Kind::Secret, source.get("secret"));
            self.source(Kind::ConfigMap, source.get("configMap"));
        }
    }

    /// `source` has a `name` or a `secretName`, and perhaps a `key` or `items`.
    fn source(&mut self, kind: Kind, source: &'a Value) {
        if source.is_null() || source.get("optional").as_bool() == Some(true) {
            return;
        }
        let name = if source.get("name").is_null() { source.get("secretName") } else { source.get("name") };
        self.name(kind, name, source.get("key").as_str());
        source.get("items").items().iter().for_each(|item| self.name(kind, name, item.get("key").as_str()));
    }

    fn name(&mut self, kind: Kind, name: &'a Value, key: Option<&'a str>) {
        if !text(name).is_empty() {
            (self.visit)(&Reference { kind, name: text(name), key, place: self.place });
        }
    }
}
