//! What project code asks of a release, and the options of helm that follow from it.

use serde::Deserialize;

use super::chart::LoadedChart;
use crate::base::edition::Rule;
use crate::tools::Tools;

/// `TemplatedRelease` of src/sdk/core/internal/helm.ts describes the fields.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Release {
    /// If this is `None`, the next four name the chart.
    pub(super) path: Option<String>,
    pub(super) repo: String,
    pub(super) chart: String,
    pub(super) version: String,
    pub(super) digest: String,
    pub(super) top: Option<String>,
    release_name: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) values_files: Vec<ValuesFile>,
    pub(super) values_text: Option<String>,
    pub(super) set_files: Vec<SetFile>,
    extra_opts: Vec<String>,
    pub(super) min_version: Option<String>,
    include_crds: Option<bool>,
    pub(super) skip_tests: Option<bool>,
    api_versions: Option<Vec<String>>,
    kube_version: Option<String>,
    /// That of the render context.
    k8s_version: Option<String>,
    #[serde(rename = "asArgoCD")]
    pub(super) as_argo_cd: bool,
    /// How many releases of the same chart, name and namespace the project has defined before this one. Each draws
    /// values of its own.
    pub(super) copy: u32,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ValuesFile {
    InRepository(String),
    InChart {
        in_chart: String,
        #[serde(default)]
        optional: bool,
    },
}

#[derive(Deserialize)]
pub struct SetFile {
    pub name: String,
    pub path: ValuesFile,
}

impl Release {
    /// The chart as the project names it.
    pub(super) fn label(&self) -> String {
        self.path.clone().unwrap_or_else(|| format!("{}@{}", self.chart, self.version))
    }

    pub(super) fn name<'a>(&'a self, chart: &'a LoadedChart) -> &'a str {
        self.release_name.as_ref().unwrap_or(&chart.name)
    }

    /// Whether we are to ask helm for the chart's `crds/`. `None` if the release leaves that to the edition.
    pub(super) fn wants_crds(&self) -> Option<bool> {
        // Such an option is passed on as it is, so we add none of our own.
        let is_in_options = self.has_option("--include-crds") || self.has_option("--skip-crds");
        self.include_crds.or(is_in_options.then_some(false)).or(self.as_argo_cd.then_some(true))
    }

    pub(super) fn has_option(&self, option: &str) -> bool {
        self.extra_opts.iter().any(|given| given.split('=').next() == Some(option))
    }

    /// The options that follow from the edition, konfig.json, the render context and the release's settings. Its
    /// `extraOpts` come last, so that they win.
    pub(super) fn options(&self, tools: &Tools) -> Vec<String> {
        let mut options = Vec::from_iter(self.kubernetes(tools).map(|version| format!("--kube-version={version}")));
        if self.wants_crds().unwrap_or(tools.world.edition.has(Rule::IncludeCrds)) {
            options.push("--include-crds".to_owned());
        }
        if self.as_argo_cd && self.skip_tests == Some(true) {
            options.push("--skip-tests".to_owned());
        }
        let of_project = if self.as_argo_cd && self.api_versions.is_some() { &[] } else { &tools.api_versions[..] };
        let apis = of_project.iter().chain(self.api_versions.iter().flatten());
        options.extend(apis.map(|api| format!("--api-versions={api}")));
        options.extend_from_slice(&self.extra_opts);
        options
    }

    fn kubernetes<'a>(&'a self, tools: &'a Tools) -> Option<&'a str> {
        let uses_context = self.as_argo_cd || tools.world.edition.has(Rule::PassK8sVersion);
        let of_context = self.k8s_version.as_ref().filter(|_| uses_context);
        let version = self.kube_version.as_ref().or(of_context).or(tools.kube_version.as_ref())?;
        // Argo CD passes on only the numbers of `v1.30.2-eks-1a2b`. With the rest, a chart would see a pre-release.
        if self.as_argo_cd { version.trim().trim_start_matches('v').split(['-', '+']).next() } else { Some(version) }
    }
}
