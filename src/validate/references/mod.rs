//! Checks the references between objects. It finds objects that are each valid but do not fit together, such as a pod
//! that refers to a missing Secret, or a Service that selects no pod.
//!
//! These checks run on every validation, so each is one pass over the files with hash lookups.

mod hooks;
mod namespace_index;
mod owners;
mod pods;
mod providers;
mod services;
mod waves;

use rustc_hash::FxHashSet;

use self::pods::{Pod, Reference};
use self::providers::{Kind, Provider, Providers};
use self::waves::Waves;
use super::applied_identity;
use super::checks::{Check, Findings};
use crate::manifest::object::qualified;
use crate::manifest::{File, Identity, Rendered};

/// A file, with the identity that its object will have in the cluster.
#[derive(Clone, Copy)]
struct Object<'a> {
    file: &'a File,
    id: Identity<'a>,
}

pub fn check(rendered: &Rendered, findings: &mut Findings) {
    let objects: Vec<_> =
        rendered.files.iter().map(|file| Object { file, id: applied_identity(rendered, file) }).collect();
    let pods: Vec<_> = objects.iter().filter_map(|object| Pod::of(*object)).collect();
    let providers = Providers::of(&objects, &pods);
    let declared = check_provides(rendered, &providers, findings);
    let waves = Waves::of(rendered, findings);
    let mut checker = PodChecker { providers, declared, waves, findings };
    for pod in &pods {
        // Before editions, custom workloads of these kinds, such as Knative's Service, were not checked.
        checker.findings.are_newer = matches!(pod.object.id.kind, "Service" | "Application" | "NetworkPolicy");
        checker.check(pod);
    }
    findings.are_newer = false;
    services::check(&objects, &pods, findings);
    owners::check(rendered, &objects, findings);
}

/// Reports each Secret or ConfigMap that a module lists in `provides` but that no module emits.
///
/// Returns those, so that the pods that refer to them are not reported as well. The result also holds the `provides`
/// passed to `fromModules` itself. They declare what already exists in the cluster, and so get no warning.
fn check_provides<'a>(
    rendered: &'a Rendered,
    providers: &Providers<'a>,
    findings: &mut Findings,
) -> FxHashSet<(Kind, &'a str)> {
    let provided = || rendered.modules.iter().flat_map(|module| module.provides.iter().map(move |key| (module, key)));
    let by_group = provided().filter(|(module, _)| module.name.is_empty());
    let mut declared: FxHashSet<_> = by_group.filter_map(|(_, key)| Kind::of_dependency(key)).collect();
    for (module, key) in provided() {
        let Some((kind @ (Kind::Secret | Kind::ConfigMap), name)) = Kind::of_dependency(key) else { continue };
        let is_emitted =
            providers.find(kind, "", name).next().is_some() || providers.is_made_by_cluster(kind, "", name);
        if !is_emitted && declared.insert((kind, name)) {
            let message = format!("module '{}' provides {kind} '{name}', but no module emits it", module.name);
            findings.in_folder(Check::NotEmitted, &module.name, name, message);
        }
    }
    declared
}

/// Checks that what each pod refers to exists, has the key that the pod reads, and is synced no later than the pod.
struct PodChecker<'a, 'f> {
    providers: Providers<'a>,
    /// The objects that count as existing because a `provides` lists them. See [`check_provides`].
    declared: FxHashSet<(Kind, &'a str)>,
    waves: Waves,
    findings: &'f mut Findings,
}

impl<'a> PodChecker<'a, '_> {
    /// Reports each problem once for a pod, however many of its references have it.
    fn check(&mut self, pod: &Pod<'a>) {
        let mut reported = FxHashSet::default();
        pod.each_reference(&mut |reference| {
            let Some((check, message)) = self.problem_with(pod, reference) else { return };
            let missing_key = if check == Check::MissingKey { reference.key } else { None };
            if reported.insert((check, reference.kind, reference.name, missing_key)) {
                self.findings.in_file(check, pod.object.file, &pod.path_of(reference), reference.name, message);
            }
        });
    }

    /// The check that `reference` fails, with its message. `None` if it passes them all.
    fn problem_with(&self, pod: &Pod<'a>, reference: &Reference<'a>) -> Option<(Check, String)> {
        let Reference { kind, name, key, .. } = *reference;
        let namespace = pod.object.id.namespace;
        let target = || format!("{kind} '{}'", qualified(namespace, name));
        let providers = || self.providers.find(kind, namespace, name);
        let Some(first) = providers().next() else {
            if self.declared.contains(&(kind, name)) || self.providers.is_made_by_cluster(kind, namespace, name) {
                return None;
            }
            return Some((kind.missing_check(), format!("{} is not in this env", target())));
        };
        if let Some(key) = key
            && !providers().any(|provider| provider.may_hold(key))
        {
            return Some((Check::MissingKey, format!("{} has no key '{key}'", target())));
        }
        let late_waves = |provider: &Provider| self.waves.late(provider.file, pod.object.file);
        let (provider_wave, pod_wave) = late_waves(first)?;
        // One provider that is synced in time is enough.
        if providers().any(|provider| late_waves(provider).is_none()) {
            return None;
        }
        let message = format!("{} is in sync wave {provider_wave}, later than this object's wave {pod_wave}", target());
        Some((Check::LateProvider, message))
    }
}
