//! Objects that are each valid, but do not fit together: references to nothing, Services without pods, and the like.
//!
//! These checks run on every validation, so each is one pass over the files with hash lookups.

mod owners;
mod pods;
mod scoped;
mod services;
mod supply;
mod waves;

use rustc_hash::FxHashSet;

use self::pods::{Pod, Reference};
use self::supply::{Kind, Supplier, Supply};
use self::waves::Waves;
use super::checks::{Check, Findings};
use super::placed;
use crate::manifest::object::qualified;
use crate::manifest::{File, Identity, Rendered};

/// A file with the identity that its object will have.
#[derive(Clone, Copy)]
struct Object<'a> {
    file: &'a File,
    id: Identity<'a>,
}

pub fn check(rendered: &Rendered, findings: &mut Findings) {
    let objects: Vec<_> = rendered.files.iter().map(|file| Object { file, id: placed(rendered, file) }).collect();
    let pods: Vec<_> = objects.iter().filter_map(|object| Pod::of(*object)).collect();
    let supply = Supply::of(&objects);
    let outside = provided_but_not_emitted(rendered, &supply, findings);
    let mut references = References { supply, outside, waves: Waves::of(rendered, findings), findings };
    pods.iter().for_each(|pod| references.of(pod));
    services::check(&objects, &pods, findings);
    owners::check(&objects, findings);
}

/// Gives what the graph promises and the render lacks, so that the pods that count on it are not reported too.
/// The group's own `provides` is the way to declare what exists already, and gets no warning.
fn provided_but_not_emitted<'a>(
    rendered: &'a Rendered,
    supply: &Supply<'a>,
    findings: &mut Findings,
) -> FxHashSet<(Kind, &'a str)> {
    let provided = || rendered.modules.iter().flat_map(|module| module.provides.iter().map(move |key| (module, key)));
    let by_group = provided().filter(|(module, _)| module.name.is_empty());
    let mut outside: FxHashSet<_> = by_group.filter_map(|(_, key)| Kind::of_dependency(key)).collect();
    for (module, key) in provided() {
        let Some((kind @ (Kind::Secret | Kind::ConfigMap), name)) = Kind::of_dependency(key) else { continue };
        if supply.find(kind, "", name).next().is_none() && outside.insert((kind, name)) {
            let message = format!("module '{}' provides {kind} '{name}', but no module emits it", module.name);
            findings.in_folder(Check::NotEmitted, &module.name, name, message);
        }
    }
    outside
}

struct References<'a, 'f> {
    supply: Supply<'a>,
    outside: FxHashSet<(Kind, &'a str)>,
    waves: Waves,
    findings: &'f mut Findings,
}

impl<'a> References<'a, '_> {
    fn of(&mut self, pod: &Pod<'a>) {
        let mut reported = FxHashSet::default();
        pod.each_reference(&mut |reference| {
            let Some((check, message)) = self.fault(pod, reference) else { return };
            let key = reference.key.filter(|_| check == Check::MissingKey);
            if reported.insert((check, reference.kind, reference.name, key)) {
                self.findings.in_file(check, pod.object.file, &pod.path_of(reference), reference.name, message);
            }
        });
    }

    fn fault(&self, pod: &Pod<'a>, reference: &Reference<'a>) -> Option<(Check, String)> {
        let (Reference { kind, name, key, .. }, namespace) = (*reference, pod.object.id.namespace);
        let target = || format!("{kind} '{}'", qualified(namespace, name));
        let suppliers = || self.supply.find(kind, namespace, name);
        let Some(first) = suppliers().next() else {
            let exists = self.outside.contains(&(kind, name)) || self.supply.is_made_by_cluster(kind, namespace, name);
            return (!exists).then(|| (kind.check(), format!("{} is not in this env", target())));
        };
        if let Some(key) = key.filter(|key| !suppliers().any(|supplier| supplier.may_hold(key))) {
            return Some((Check::MissingKey, format!("{} has no key '{key}'", target())));
        }
        let order = |supplier: &Supplier| self.waves.late(supplier.file, pod.object.file);
        let (theirs, ours) = order(first).filter(|_| suppliers().all(|supplier| order(supplier).is_some()))?;
        Some((
            Check::LateProvider,
            format!("{} is in sync wave {theirs}, later than this object's wave {ours}", target()),
        ))
    }
}
