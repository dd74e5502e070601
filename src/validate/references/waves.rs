//! Providers that Argo CD syncs after their consumers. It waits for a wave to be healthy, so the sync may never end.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::manifest::object::{annotation, is_hook};
use crate::manifest::{File, Rendered};
use crate::validate::applications;
use crate::validate::checks::{Check, Findings};

const WAVE: &str = "argocd.argoproj.io/sync-wave";

#[derive(Default)]
pub struct Waves {
    /// The wave of each app's Application; empty if all are in wave 0.
    of_apps: Vec<i64>,
    /// Provider and consumer, for the apps that were reported as a whole.
    reported: FxHashSet<(usize, usize)>,
}

fn wave(file: &File) -> i64 {
    annotation(&file.object, WAVE).and_then(|wave| wave.trim().parse().ok()).unwrap_or_default()
}

impl Waves {
    /// Also reports the needs in the dependency graph that only a later app provides.
    pub fn of(rendered: &Rendered, findings: &mut Findings) -> Self {
        if rendered.files.iter().all(|file| file.app.is_some() || wave(file) == 0) {
            return Waves::default();
        }
        let applications = applications(rendered);
        let of_apps = applications.iter().map(|application| application.map_or(0, wave)).collect();
        let mut waves = Waves { of_apps, reported: FxHashSet::default() };
        waves.check_graph(rendered, &applications, findings);
        waves
    }

    /// The waves of the two, if the provider's is later. Between apps, those of their Applications count.
    pub fn late(&self, provider: &File, consumer: &File) -> Option<(i64, i64)> {
        let apps = (provider.app?, consumer.app?);
        let waves = match apps {
            (one, other) if one == other => (wave(provider), wave(consumer)),
            (one, other) => (*self.of_apps.get(one)?, *self.of_apps.get(other)?),
        };
        // The phase of a hook comes before its wave.
        let has_phases = || apps.0 == apps.1 && (is_hook(&provider.object) || is_hook(&consumer.object));
        (waves.0 > waves.1 && !self.reported.contains(&apps) && !has_phases()).then_some(waves)
    }

    fn check_graph(&mut self, rendered: &Rendered, applications: &[Option<&File>], findings: &mut Findings) {
        let apps: FxHashMap<_, _> = rendered.apps.iter().enumerate().map(|(index, app)| (&app.name, index)).collect();
        // What the group provides is there from the start.
        let place = |name| apps.get(name).map_or((i64::MIN, 0), |app| (self.of_apps[*app], *app));
        let mut earliest = FxHashMap::default();
        for module in &rendered.modules {
            for key in &module.provides {
                let place = place(&module.name);
                earliest.entry(key).and_modify(|best| *best = place.min(*best)).or_insert(place);
            }
        }
        for module in &rendered.modules {
            let (ours, consumer) = place(&module.name);
            let Some(application) = apps.get(&module.name).and_then(|app| applications[*app]) else { continue };
            for key in module.needs.iter().filter(|key| is_in_the_cluster(key)) {
                let Some(&(theirs, provider)) = earliest.get(key).filter(|(theirs, _)| *theirs > ours) else {
                    continue;
                };
                self.reported.insert((provider, consumer));
                let message = format!(
                    "'{}' in sync wave {ours} needs {key}, but its provider '{}' is in the later wave {theirs}",
                    module.name, rendered.apps[provider].name
                );
                findings.in_file(Check::LateProvider, application, "metadata.annotations", &module.name, message);
            }
        }
    }
}

/// Images and secret values are used up by the render itself.
fn is_in_the_cluster(key: &str) -> bool {
    let kind = key.split_once(':').map_or("", |(kind, _)| kind);
    matches!(kind, "App" | "Application" | "ConfigMap" | "Namespace" | "Pvc" | "Secret" | "ServiceAccount")
}
