//! Finds Services whose selector matches no pod.

use rustc_hash::FxHashSet;

use super::Object;
use super::namespace_index::NamespaceIndex;
use super::pods::Pod;
use crate::manifest::object::text;
use crate::validate::checks::{Check, Findings};

/// Labels that controllers add to pods, and that no template therefore shows.
const ADDED_LABELS: [&str; 8] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "job-name",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// Custom resources from which an operator makes pods, with labels of its own choosing.
const OPERATOR_KINDS: [&str; 16] = [
    "Alertmanager",
    "Cluster",
    "Elasticsearch",
    "Grafana",
    "Kafka",
    "Keycloak",
    "Kibana",
    "MariaDB",
    "MongoDBCommunity",
    "OpenTelemetryCollector",
    "PostgresCluster",
    "Prometheus",
    "RabbitmqCluster",
    "RedisFailover",
    "ThanosRuler",
    "postgresql",
];

pub fn check<'a>(objects: &[Object<'a>], pods: &[Pod<'a>], findings: &mut Findings) {
    let mut by_label = NamespaceIndex::new();
    for pod in pods {
        let labels = pod.labels();
        for (key, value) in labels.members() {
            by_label.insert((key, text(value)), pod.object.id.namespace, labels);
        }
    }
    let mut apps_with_operators = None;
    let services = objects.iter().filter(|object| object.id.kind == "Service" && object.id.group.is_empty());
    for Object { file, id } in services {
        let spec = file.object.get("spec");
        let given = || spec.get("selector").members().filter(|(_, value)| !value.is_null());
        let selector = || given().map(|(key, value)| (key, text(value)));
        let wanted = || selector().filter(|(key, _)| !ADDED_LABELS.contains(key));
        // A matching pod has every wanted label, so it is enough to try the pods that have the rarest one.
        let Some(rarest) = wanted().min_by_key(|label| by_label.count(*label, id.namespace)) else { continue };
        let mut candidates = by_label.find(rarest, id.namespace);
        if candidates.any(|labels| wanted().all(|(key, value)| labels.get(key).as_str() == Some(value))) {
            continue;
        }
        let has_operator = apps_with_operators.get_or_insert_with(|| with_operators(objects)).contains(&file.app);
        // The pods of an operator or of kube-system are not in the render, and an ExternalName Service needs none.
        if !has_operator && id.namespace != "kube-system" && text(spec.get("type")) != "ExternalName" {
            let labels = selector().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
            let message =
                format!("Service '{}' selects no pod: none in its namespace has the labels {labels}", id.name);
            findings.in_file(Check::SelectsNoPod, file, "spec.selector", id.name, message);
        }
    }
}

/// The apps, as [`File::app`](crate::manifest::File::app) gives them, that hold one of the [`OPERATOR_KINDS`].
fn with_operators(objects: &[Object]) -> FxHashSet<Option<usize>> {
    objects.iter().filter(|object| OPERATOR_KINDS.contains(&object.id.kind)).map(|object| object.file.app).collect()
}
