//! Finds providers that are in a later sync wave than their consumers. Argo CD waits for each wave to be healthy before
//! it starts the next, so such a sync may never end.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::manifest::object::{annotation, is_hook};
use crate::manifest::{File, Rendered};
use crate::validate::applications;
use crate::validate::checks::{Check, Findings};

const WAVE: &str = "argocd.argoproj.io/sync-wave";

#[derive(Default)]
pub struct Waves {
    /// The wave of each app's Application, indexed like [`Rendered::apps`]. It is empty if all are in wave 0.
    of_apps: Vec<i64>,
    /// The pairs of a providing and a consuming app that were reported from the dependency graph. The references of
    /// their pods are not reported again.
    reported: FxHashSet<(usize, usize)>,
}

fn wave(file: &File) -> i64 {
    annotation(&file.object, WAVE).and_then(|wave| wave.trim().parse().ok()).unwrap_or_default()
}

impl Waves {
    /// Reads the wave of each app, and reports the needs in the dependency graph that only a later app provides.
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

    /// The waves of `provider` and `consumer`, if the provider is synced later. Within one app the objects' own waves
    /// count, and between two apps those of their Applications.
    pub fn late(&self, provider: &File, consumer: &File) -> Option<(i64, i64)> {
        let provider_app = provider.app?;
        let consumer_app = consumer.app?;
        let is_same_app = provider_app == consumer_app;
        let (provider_wave, consumer_wave) = if is_same_app {
            (wave(provider), wave(consumer))
        } else {
            (*self.of_apps.get(provider_app)?, *self.of_apps.get(consumer_app)?)
        };
        if provider_wave <= consumer_wave || self.reported.contains(&(provider_app, consumer_app)) {
            return None;
        }
        // Argo CD orders by hook phase before it orders by wave, so the waves do not tell when a hook runs.
        if is_same_app && (is_hook(&provider.object) || is_hook(&consumer.object)) {
            return None;
        }
        Some((provider_wave, consumer_wave))
    }

    fn check_graph(&mut self, rendered: &Rendered, applications: &[Option<&File>], findings: &mut Findings) {
        let apps: FxHashMap<_, _> = rendered.apps.iter().enumerate().map(|(index, app)| (&app.name, index)).collect();
        // The `provides` passed to `fromModules` itself belong to no app. They exist already, so they come before every
        // wave.
        let wave_and_app = |name| apps.get(name).map_or((i64::MIN, 0), |app| (self.of_apps[*app], *app));
        let mut earliest = FxHashMap::default();
        for module in &rendered.modules {
            for key in &module.provides {
                let provider = wave_and_app(&module.name);
                earliest.entry(key).and_modify(|best| *best = provider.min(*best)).or_insert(provider);
            }
        }
        for module in &rendered.modules {
            let (consumer_wave, consumer) = wave_and_app(&module.name);
            let Some(application) = apps.get(&module.name).and_then(|app| applications[*app]) else { continue };
            for key in module.needs.iter().filter(|key| is_in_the_cluster(key)) {
                let Some(&(provider_wave, provider)) = earliest.get(key) else { continue };
                if provider_wave <= consumer_wave {
                    continue;
                }
                self.reported.insert((provider, consumer));
                let message = format!(
                    "'{}' in sync wave {consumer_wave} needs {key}, \
                     but its provider '{}' is in the later wave {provider_wave}",
                    module.name, rendered.apps[provider].name
                );
                findings.in_file(Check::LateProvider, application, "metadata.annotations", &module.name, message);
            }
        }
    }
}

/// Whether a key of the dependency graph names something that Argo CD syncs. Other needs, such as images and secret
/// values, are met during the render, so waves do not matter for them.
fn is_in_the_cluster(key: &str) -> bool {
    let kind = key.split_once(':').map_or("", |(kind, _)| kind);
    matches!(kind, "App" | "Application" | "ConfigMap" | "Namespace" | "Pvc" | "Secret" | "ServiceAccount")
}
