//! The `helm` options of an Application's source, as the release that Argo CD would template.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use super::source::{Helm, Source};
use super::values_files::{File, Files};
use super::variables::Variables;
use super::{Estate, Obstacle};
use crate::manifest::value::Value;
use crate::manifest::yaml;

/// The argument of `templated` in `src/sdk/core/internal/helm.ts`.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    #[serde(flatten)]
    chart: Chart,
    top: String,
    release_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    namespace: String,
    values_files: Vec<File>,
    values_text: String,
    set_files: Vec<SetFile>,
    extra_opts: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    kube_version: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    api_versions: Vec<String>,
    include_crds: bool,
    skip_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Chart {
    Local { path: String },
    Remote { repo: String, chart: String, version: String },
}

#[derive(Clone, Serialize)]
struct SetFile {
    name: String,
    path: File,
}

impl Release {
    /// The files of the repository that it takes values from.
    pub(super) fn files(&self, estate: &Estate) -> impl Iterator<Item = PathBuf> {
        self.values_files.iter().chain(self.set_files.iter().map(|it| &it.path)).filter_map(|file| match file {
            File::InRepository(path) => Some(estate.world.in_project(path)),
            File::InChart { .. } => None,
        })
    }
}

impl Chart {
    /// `None` if the source is not a chart from a repository or a registry.
    pub fn remote(source: &Source) -> Option<Self> {
        let (url, version) = (source.repo_url.trim_end_matches('/'), source.target_revision.clone());
        // With `oci://`, the URL names the artifact itself. That may be any files, so something must call it a chart.
        if let Some((registry, name)) = url.rsplit_once('/').filter(|_| url.starts_with("oci://"))
            && (source.chart == name || (source.chart.is_empty() && source.helm.is_some()))
            && matches!(source.path.as_str(), "" | ".")
        {
            return Some(Chart::Remote { repo: registry.to_owned(), chart: name.to_owned(), version });
        }
        if source.chart.is_empty() {
            return None;
        }
        // Argo CD takes a URL without a scheme for a registry, in which a chart's name may have several parts.
        let repo = if url.contains("://") { url.to_owned() } else { format!("oci://{url}") };
        Some(match source.chart.rsplit_once('/').filter(|_| repo.starts_with("oci://")) {
            Some((parents, name)) => {
                Chart::Remote { repo: format!("{repo}/{parents}"), chart: name.to_owned(), version }
            }
            None => Chart::Remote { repo, chart: source.chart.clone(), version },
        })
    }
}

/// `name` is the Application's, without its namespace.
pub fn release(chart: Chart, options: Helm, name: &str, files: &Files) -> Result<Release, Obstacle> {
    if !matches!(options.version.as_str(), "" | "v3" | "v4") {
        return Err(Obstacle::Unsupported(format!("it asks for helm {}", options.version)));
    }
    let or = |own: &str, default: &str| (if own.is_empty() { default } else { own }).to_owned();
    let mut set_files = IndexMap::new();
    for parameter in &options.file_parameters {
        set_files.insert(parameter.name.clone(), files.one(&parameter.path)?);
    }
    Ok(Release {
        chart,
        top: files.estate.top(),
        release_name: or(&options.release_name, name),
        namespace: or(&options.namespace, files.variables.namespace),
        values_files: files.all(&options.value_files, options.ignore_missing_value_files)?,
        extra_opts: extra_options(&options, &files.variables)?,
        // Argo CD does not merge the two: with `valuesObject`, `values` is not read.
        values_text: options
            .values_object
            .map_or(options.values, |values| yaml::serialize_with_nulls(&Value::from(values))),
        set_files: set_files.into_iter().map(|(name, path)| SetFile { name, path }).collect(),
        kube_version: options.kube_version,
        api_versions: options.api_versions,
        include_crds: !options.skip_crds,
        skip_tests: options.skip_tests,
    })
}

/// Of two parameters with one name, only the last reaches helm.
fn extra_options(options: &Helm, variables: &Variables) -> Result<Vec<String>, Obstacle> {
    let mut values = IndexMap::new();
    for parameter in &options.parameters {
        let option = if parameter.force_string { "--set-string" } else { "--set" };
        values.insert((option, &parameter.name), escape_commas(&variables.expand(&parameter.value)?));
    }
    let parameters = values.into_iter().map(|((option, name), value)| format!("{option}={name}={value}"));
    Ok(parameters.chain(options.skip_schema_validation.then(|| "--skip-schema-validation".to_owned())).collect())
}

/// For helm a comma ends a value, unless it is escaped or stands in a list such as `{a,b}`.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.split("\\,").map(|part| part.replace(',', "\\,")).collect::<Vec<_>>().join("\\,")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn source(written: serde_json::Value) -> Source {
        Source::decode(written, "spec.source").unwrap()
    }

    #[test]
    fn each_way_to_name_a_chart_in_a_registry_gives_the_same_chart() {
        let expected = Chart::Remote { repo: "oci://r.example/charts".into(), chart: "web".into(), version: "".into() };
        for written in [
            json!({"repoURL": "r.example/charts", "chart": "web"}),
            json!({"repoURL": "r.example", "chart": "charts/web"}),
            json!({"repoURL": "oci://r.example/charts/", "chart": "web"}),
            json!({"repoURL": "oci://r.example/charts/web", "chart": "web"}),
            json!({"repoURL": "oci://r.example/charts/web", "path": ".", "helm": {"skipCrds": true}}),
        ] {
            assert_eq!(Chart::remote(&source(written.clone())).as_ref(), Some(&expected), "{written}");
        }
        assert_eq!(Chart::remote(&source(json!({"repoURL": "oci://r.example/manifests", "path": "."}))), None);
    }

    #[test]
    fn parameters_keep_their_commas_and_the_last_of_a_name_wins() {
        let parameters = json!([
            {"name": "hosts", "value": "old"},
            {"name": "hosts", "value": r"a,b\,c"},
            {"name": "list", "value": "{a,b}"},
            {"name": "tag", "value": "1", "forceString": true},
        ]);
        let options = source(json!({"helm": {"parameters": parameters}})).helm.unwrap();
        let expected = [r"--set=hosts=a\,b\,c", "--set=list={a,b}", "--set-string=tag=1"];
        assert_eq!(extra_options(&options, &Variables::default()).unwrap(), expected);
    }
}
