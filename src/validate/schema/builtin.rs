//! The schemas of Kubernetes' own kinds, as k8s-openapi carries them. Each is built when first needed.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use k8s_openapi::{Resource, api};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value as Json;

use super::Lookup;
use super::walk::Origin;
use crate::base::text::nearest;

struct Kind {
    api_version: &'static str,
    name: &'static str,
    schema: fn(&mut SchemaGenerator) -> Schema,
}

const fn kind<T: Resource + JsonSchema>() -> Kind {
    Kind { api_version: T::API_VERSION, name: T::KIND, schema: SchemaGenerator::subschema_for::<T> }
}

/// The stable kinds that a manifest can hold. If a kind has several versions, the preferred one comes first.
const KINDS: &[Kind] = &[
    kind::<APIService>(),
    kind::<CustomResourceDefinition>(),
    kind::<api::admissionregistration::v1::MutatingWebhookConfiguration>(),
    kind::<api::admissionregistration::v1::ValidatingAdmissionPolicy>(),
    kind::<api::admissionregistration::v1::ValidatingAdmissionPolicyBinding>(),
    kind::<api::admissionregistration::v1::ValidatingWebhookConfiguration>(),
    kind::<api::apps::v1::ControllerRevision>(),
    kind::<api::apps::v1::DaemonSet>(),
    kind::<api::apps::v1::Deployment>(),
    kind::<api::apps::v1::ReplicaSet>(),
    kind::<api::apps::v1::StatefulSet>(),
    kind::<api::autoscaling::v2::HorizontalPodAutoscaler>(),
    kind::<api::autoscaling::v1::HorizontalPodAutoscaler>(),
    kind::<api::batch::v1::CronJob>(),
    kind::<api::batch::v1::Job>(),
    kind::<api::certificates::v1::CertificateSigningRequest>(),
    kind::<api::coordination::v1::Lease>(),
    kind::<api::core::v1::ConfigMap>(),
    kind::<api::core::v1::Endpoints>(),
    kind::<api::core::v1::LimitRange>(),
    kind::<api::core::v1::Namespace>(),
    kind::<api::core::v1::Node>(),
    kind::<api::core::v1::PersistentVolume>(),
    kind::<api::core::v1::PersistentVolumeClaim>(),
    kind::<api::core::v1::Pod>(),
    kind::<api::core::v1::PodTemplate>(),
    kind::<api::core::v1::ReplicationController>(),
    kind::<api::core::v1::ResourceQuota>(),
    kind::<api::core::v1::Secret>(),
    kind::<api::core::v1::Service>(),
    kind::<api::core::v1::ServiceAccount>(),
    kind::<api::discovery::v1::EndpointSlice>(),
    kind::<api::flowcontrol::v1::FlowSchema>(),
    kind::<api::flowcontrol::v1::PriorityLevelConfiguration>(),
    kind::<api::networking::v1::IPAddress>(),
    kind::<api::networking::v1::Ingress>(),
    kind::<api::networking::v1::IngressClass>(),
    kind::<api::networking::v1::NetworkPolicy>(),
    kind::<api::networking::v1::ServiceCIDR>(),
    kind::<api::node::v1::RuntimeClass>(),
    kind::<api::policy::v1::PodDisruptionBudget>(),
    kind::<api::rbac::v1::ClusterRole>(),
    kind::<api::rbac::v1::ClusterRoleBinding>(),
    kind::<api::rbac::v1::Role>(),
    kind::<api::rbac::v1::RoleBinding>(),
    kind::<api::scheduling::v1::PriorityClass>(),
    kind::<api::storage::v1::CSIDriver>(),
    kind::<api::storage::v1::CSINode>(),
    kind::<api::storage::v1::CSIStorageCapacity>(),
    kind::<api::storage::v1::StorageClass>(),
    kind::<api::storage::v1::VolumeAttachment>(),
];

pub struct Builtins {
    generator: SchemaGenerator,
    /// The schema of `ObjectMeta`. CRDs do not describe `metadata`, so custom resources are checked against this.
    pub metadata: Json,
}

impl Builtins {
    pub fn new() -> Self {
        let mut generator = SchemaGenerator::default();
        Builtins { metadata: generator.subschema_for::<ObjectMeta>().to_value(), generator }
    }

    /// The short name and the schema of the type that a `$ref` points to.
    pub fn resolve(&self, reference: &str) -> Option<(&str, &Json)> {
        let (name, schema) = self.generator.definitions().get_key_value(reference.rsplit('/').next()?)?;
        Some((name.rsplit('.').next()?, schema))
    }

    pub fn look_up(&mut self, api_version: &str, group: &str, name: &str) -> Lookup {
        if let Some(kind) = KINDS.iter().find(|kind| kind.api_version == api_version && kind.name == name) {
            return Lookup::Found((kind.schema)(&mut self.generator).to_value(), Origin::Builtin);
        }
        // A group with a dot in its name that is not one of Kubernetes' own belongs to a CRD that we were not given.
        let is_in_group =
            |kind: &Kind| kind.api_version.split_once('/').is_some_and(|(its_group, _)| its_group == group);
        if group.contains('.') && !KINDS.iter().any(is_in_group) {
            return Lookup::Unknown;
        }
        if let Some(kind) = KINDS.iter().find(|kind| kind.name == name) {
            let message = format!("{name} is served as {}, not as '{api_version}'", kind.api_version);
            return Lookup::NotServed { field: "apiVersion", message };
        }
        // The kind may be newer than these schemas, so it is an error only if it looks like a misspelling.
        let siblings = KINDS.iter().filter(|kind| kind.api_version == api_version).map(|kind| kind.name);
        match nearest(name, siblings).filter(|meant| strsim::osa_distance(meant, name) <= 2) {
            Some(meant) => {
                let message = format!("{api_version} has no kind '{name}'; did you mean '{meant}'?");
                Lookup::NotServed { field: "kind", message }
            }
            None => Lookup::Unknown,
        }
    }
}
