//! `Helm.release`: templates a chart with the real helm.

use semver::Version;
use serde::Deserialize;

use super::Tools;
use super::charts::{Chart, refusal};
use super::tool_dir::ToolDir;
use super::{helm_options, process};
use crate::base::failure::{Failure, Kind, Result};
use crate::manifest::list;
use crate::manifest::object::CLUSTER_SCOPED;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    #[serde(flatten)]
    chart: Chart,
    release_name: Option<String>,
    namespace: Option<String>,
    #[serde(default)]
    extra_opts: Vec<String>,
    min_version: Option<String>,
}

/// Runs `helm template`, and gives the YAML of each object, starting with `---`.
pub fn render(tools: &Tools, release: &Release, values: &Value) -> Result<Vec<String>> {
    let chart = &release.chart;
    let _span = tracing::info_span!("helm", chart = chart.label()).entered();
    if let Some(required) = &release.min_version {
        require_version(tools, required, PreRelease::Ignored)?;
    }
    let output = template(tools, release, values).map_err(|cause| {
        let failure = Failure::new("HelmRenderError", format!("cannot render the chart {}", chart.label()));
        failure
            .with_kind(Kind::ProgramFailed)
            .field("chart", &chart.chart)
            .field("version", &chart.version)
            .caused_by(cause)
    })?;
    let origin = format!("helm:{}", chart.label());
    let documents = yaml::parse_all(&output, Dialect::Kubectl).map_err(|error| error.in_origin(&origin))?;
    let mut texts = Vec::new();
    for mut document in list::expand(documents) {
        if let Some(namespace) = &release.namespace {
            set_namespace(&mut document, namespace);
        }
        texts.push(format!("---\n{}", yaml::serialize_with_nulls(&document)));
    }
    Ok(texts)
}

fn template(tools: &Tools, release: &Release, values: &Value) -> Result<String> {
    let world = &tools.world;
    let name = release.release_name.as_ref().unwrap_or(&release.chart.chart);
    if name.starts_with('-') {
        return Err(refusal(format!("the release name {name:?} would be read as an option")));
    }
    let mut dir = ToolDir::new(world, "helm");
    let options = helm_options::prepare(world, &mut dir, &release.extra_opts)?;
    let archive = tools.archives.verified(world, &release.chart)?;
    let namespace = release.namespace.as_deref().filter(|it| !it.is_empty()).unwrap_or("default");
    let values = yaml::serialize_with_nulls(values);
    let run = || {
        let mut helm = dir.command()?;
        // Values may hold secrets, so they never touch the disk.
        helm.args(["template", name]).arg(&archive).args(["--values", "/dev/stdin", "--namespace", namespace]);
        process::non_blank_output(helm.args(&options.arguments), &values)
    };
    if !options.are_understood {
        // helm may read something that we know nothing of, so neither cache may keep the result.
        world.files.update(|inputs| inputs.ran_source_program = true);
        return run();
    }
    let mut input = dir.inputs.clone();
    input.add(&release.chart.digest).add(name).add(namespace).add(&values);
    for option in &release.extra_opts {
        input.add(option);
    }
    tools.cache.get_or_run(&input, run)
}

/// Gives the release's namespace to an object that should have one and has none.
fn set_namespace(document: &mut Value, namespace: &str) {
    let is_namespaced = document.get("kind").as_str().is_some_and(|kind| !CLUSTER_SCOPED.contains(&kind));
    let current = document.at(&["metadata", "namespace"]);
    if !is_namespaced || namespace.is_empty() || !(current.is_null() || current.as_str() == Some("")) {
        return;
    }
    if let Some(metadata) = document.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("namespace", namespace.into());
    } else if let Some(members) = document.as_object_mut() {
        members.insert("metadata", Value::from_iter([("namespace", namespace.into())]));
    }
}

/// How a version such as `3.16.0-rc.1` compares with `3.16.0`.
#[derive(Clone, Copy, PartialEq)]
pub enum PreRelease {
    Ignored,
    IsBelowItsRelease,
}

pub fn require_version(tools: &Tools, required: &str, pre_release: PreRelease) -> Result<()> {
    let Some(minimum) = find_version(required, pre_release) else {
        return Err(refusal(format!("the minimum helm version {required:?} is not of the form 3.16.0")));
    };
    let dir = ToolDir::new(&tools.world, "helm");
    let ask = || process::output(dir.command()?.args(["version", "--short"]), "");
    let printed = tools.cache.get_or_run(dir.inputs.clone().add("version"), ask);
    let found = match printed {
        Err(_) => "not found".to_owned(),
        Ok(printed) => match find_version(&printed, pre_release) {
            Some(version) if version >= minimum => return Ok(()),
            Some(version) => version.to_string(),
            None => printed.trim().to_owned(),
        },
    };
    let failure = Failure::new("HelmVersionTooLow", format!("Helm CLI too old: requires >= {required}, found {found}"));
    Err(failure.with_kind(Kind::ProgramFailed).field("required", required).field("found", found))
}

/// The first version in `text`. A missing minor or patch number is 0.
fn find_version(text: &str, pre_release: PreRelease) -> Option<Version> {
    let start = &text[text.find(|c: char| c.is_ascii_digit())?..];
    let word = start.split(|c: char| c == '+' || c.is_whitespace()).next()?;
    let (numbers, pre) = word.split_once('-').unwrap_or((word, ""));
    let mut parts = numbers.split('.').map(str::parse).chain([Ok(0), Ok(0)]);
    let mut version = Version::new(parts.next()?.ok()?, parts.next()?.ok()?, parts.next()?.ok()?);
    if pre_release == PreRelease::IsBelowItsRelease {
        version.pre = pre.parse().ok()?;
    }
    Some(version)
}
