//! `Helm.release`: templates a chart with the real helm.

use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use semver::Version;
use serde::{Deserialize, Serialize};

use super::Tools;
use super::chart_survey::Survey;
use super::charts::{Chart, refusal};
use super::helm_output::{self, Reader};
use super::tool_dir::ToolDir;
use super::{helm_options, process};
use crate::base::digest::Digest;
use crate::base::edition::Rule;
use crate::base::failure::{Failure, Kind, Result};
use crate::manifest::draw::Draw;
use crate::manifest::value::Value;
use crate::manifest::{Check, OUTPUT_VERSION, yaml};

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
    include_crds: Option<bool>,
    skip_tests: Option<bool>,
    /// That of the render context.
    k8s_version: Option<String>,
    /// How many releases of the same chart, name and namespace the project has defined before this one. Each draws
    /// values of its own.
    copy: u32,
}

impl Release {
    fn name(&self) -> &str {
        self.release_name.as_ref().unwrap_or(&self.chart.chart)
    }

    /// Whether we are to ask helm for the chart's `crds/`. `None` if the release leaves that to the edition.
    fn wants_crds(&self) -> Option<bool> {
        let has = |option: &str| self.extra_opts.iter().any(|given| given.split('=').next() == Some(option));
        // Such an option is passed on as it is, so we add none of our own.
        self.include_crds.or((has("--include-crds") || has("--skip-crds")).then_some(false))
    }
}

/// What helm gave for a release. This is what the tool cache keeps.
#[derive(Serialize, Deserialize)]
struct Templated {
    output: String,
    /// The output of a second run, for a chart that may give other output each time.
    again: Option<String>,
    /// The chart has CRDs in `crds/` that are not in the output, and the release has not said that it wants none.
    leaves_out_crds: bool,
}

/// [`Draw::id`] and [`Draw::inputs`].
struct Digests {
    id: Digest,
    inputs: Digest,
}

/// Runs `helm template`, and gives the YAML of each object, starting with `---`.
pub fn render(tools: &Tools, release: &Release, values: &Value) -> Result<Vec<String>> {
    let (world, chart) = (&tools.world, &release.chart);
    let _span = tracing::info_span!("helm", chart = chart.label()).entered();
    if let Some(required) = &release.min_version {
        require_version(tools, required, PreRelease::Ignored)?;
    }
    let (templated, mut digests) = template(tools, release, values).map_err(|cause| {
        let failure = Failure::new("HelmRenderError", format!("cannot render the chart {}", chart.label()));
        failure
            .with_kind(Kind::ProgramFailed)
            .field("chart", &chart.chart)
            .field("version", &chart.version)
            .caused_by(cause)
    })?;
    let warn = |check, text: String| {
        world.warn(
            Some(check),
            &chart.chart,
            &format!("chart {} (release '{}') {text}", chart.label(), release.name()),
        );
    };
    if templated.leaves_out_crds {
        let text =
            "has CRDs in crds/ that are left out; set includeCrds to true, or to false if something else installs them";
        warn(Check::CrdsLeftOut, text.to_owned());
    }
    let skips_tests = release.skip_tests.unwrap_or(world.edition.has(Rule::SkipHelmTests));
    let reader = Reader {
        origin: &format!("helm:{}", chart.label()),
        namespace: release.namespace.as_deref(),
        skips_tests,
        spares_sops: world.edition.has(Rule::KeepSopsOrder),
    };
    let mut objects = reader.objects(&templated.output)?;
    if let Some(again) = &templated.again {
        let drawn = helm_output::with_random_fields(objects, &reader.objects(again)?);
        if let Some(fields) = helm_output::list_random_fields(&drawn) {
            warn(
                Check::RandomOutput,
                format!("draws at random, and anew when the chart or its values change: {fields}"),
            );
        }
        let id = digests.id.add(OUTPUT_VERSION).add([u8::from(skips_tests), u8::from(reader.namespace.is_some())]);
        let draw = Draw { id: id.bytes(), inputs: digests.inputs.bytes(), objects: drawn, ..Draw::default() };
        objects = tools.draws.settle(&tools.cache, draw).values();
    }
    for object in helm_output::keep_last_copies(&mut objects) {
        warn(
            Check::RepeatedInChart,
            format!("gives {object} more than once; the last is kept, as Argo CD would keep it"),
        );
    }
    Ok(objects.iter().map(|object| reader.text(object)).collect())
}

fn template(tools: &Tools, release: &Release, values: &Value) -> Result<(Templated, Digests)> {
    let (world, name) = (&tools.world, release.name());
    if name.starts_with('-') {
        return Err(refusal(format!("the release name {name:?} would be read as an option")));
    }
    let mut dir = ToolDir::new(world, "helm");
    // The release's own options come last, so that they win.
    let all_options = [implied_options(tools, release), release.extra_opts.clone()].concat();
    let options = helm_options::prepare(world, &mut dir, &all_options)?;
    let archive = tools.archives.get(world, &release.chart)?.path;
    let namespace = release.namespace.as_deref().filter(|it| !it.is_empty()).unwrap_or("default");
    let values = yaml::serialize_with_nulls(values);

    let mut inputs = Digest::new();
    inputs.add(release.chart.sha256()).add(name).add(namespace).add(&values).add(options.values.join("\0"));
    let checks_crds = release.wants_crds().is_none() && !world.edition.has(Rule::IncludeCrds);
    let mut id = dir.inputs.clone();
    id.add(inputs.bytes()).add(all_options.join("\0")).add([u8::from(checks_crds)]).add(release.copy.to_le_bytes());

    let run = |more: &[&str]| {
        let mut helm = dir.command()?;
        // Values may hold secrets, so they never touch the disk.
        helm.args(["template", name]).arg(&archive).args(["--values", "/dev/stdin", "--namespace", namespace]);
        process::output(helm.args(&options.arguments).args(more), &values)
    };
    let run_all = || -> Result<Templated> {
        let output = run(&[])?;
        let ended = SystemTime::now();
        // An archive that helm reads and we cannot gets both of the further runs.
        let survey = fs::read(&archive).and_then(|bytes| Survey::of(&bytes));
        let mut survey = survey.unwrap_or(Survey { may_vary: true, reads_clock: true, has_crds: true });
        options.values.iter().chain([&values]).for_each(|text| survey.add_template(text.as_bytes()));
        if survey.reads_clock {
            await_second_after(ended);
        }
        let again = (survey.may_vary || !options.are_understood).then(|| run(&[])).transpose()?;
        // Only helm knows which subcharts the values switch on.
        let sources = |output: &str| output.matches("\n# Source: ").count();
        let leaves_out_crds = checks_crds && survey.has_crds && sources(&run(&["--include-crds"])?) > sources(&output);
        Ok(Templated { output, again, leaves_out_crds })
    };
    if !options.are_understood {
        // helm may read something that we know nothing of, so neither cache may keep the result.
        world.files.update(|inputs| inputs.ran_source_program = true);
        return Ok((run_all()?, Digests { id, inputs }));
    }
    let is_usable = |cached: &Templated| {
        tools.cache.serves_random_values() || cached.again.as_ref().is_none_or(|it| *it == cached.output)
    };
    let templated = match tools.cache.get(&id).filter(is_usable) {
        Some(templated) => templated,
        None => run_all().inspect(|templated| tools.cache.put(&id, templated))?,
    };
    Ok((templated, Digests { id, inputs }))
}

/// A time in whole seconds differs between two runs only if they fall into different seconds.
fn await_second_after(time: SystemTime) {
    let fraction = time.duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let passed = Duration::from_nanos(fraction.into()) + time.elapsed().unwrap_or_default();
    thread::sleep(Duration::from_secs(1).saturating_sub(passed));
}

/// The options that follow from the edition, konfig.json, the render context and the release's other settings.
fn implied_options(tools: &Tools, release: &Release) -> Vec<String> {
    let edition = tools.world.edition;
    let of_context = release.k8s_version.as_ref().filter(|_| edition.has(Rule::PassK8sVersion));
    let version = of_context.or(tools.kube_version.as_ref()).map(|version| format!("--kube-version={version}"));
    let includes_crds = release.wants_crds().unwrap_or(edition.has(Rule::IncludeCrds));
    version.into_iter().chain(includes_crds.then(|| "--include-crds".to_owned())).collect()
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
