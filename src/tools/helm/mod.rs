//! `Helm.release`: templates a chart with the real helm.
//!
//! `chart` gathers the chart from an archive or from the repository, `template` runs helm on it, and `output` reads what
//! helm printed.

mod chart;
mod dependencies;
mod files;
mod folder;
mod ignore;
mod metadata;
mod options;
mod output;
mod release;
mod schema;
mod survey;
mod template;
mod values;
mod version;

use self::chart::LoadedChart;
use self::output::Reader;
pub use self::release::Release;
pub use self::version::{PreRelease, require_version};
use super::Tools;
use crate::base::edition::Rule;
use crate::base::failure::{Failure, Kind, Place, Result};
use crate::manifest::draw::Draw;
use crate::manifest::value::Value;
use crate::manifest::{Check, OUTPUT_VERSION};

/// Finds the line of project code that defined a release. That is slow, so it is done only when needed.
pub type Caller<'a> = &'a dyn Fn() -> Option<Place>;

/// Runs `helm template`, and gives the YAML of each object, starting with `---`.
pub fn render(tools: &Tools, release: &Release, values: &Value, caller: Caller) -> Result<Vec<String>> {
    let world = &tools.world;
    let _span = tracing::info_span!("helm", chart = release.label()).entered();
    if let Some(required) = &release.min_version {
        require_version(tools, required, PreRelease::Ignored)?;
    }
    let failed = |cause| {
        Failure::new("HelmRenderError", format!("cannot render the chart {}", release.label()))
            .with_kind(Kind::ProgramFailed)
            .field("chart", release.path.as_ref().unwrap_or(&release.chart))
            .field("version", &release.version)
            .caused_by(cause)
    };
    let chart = LoadedChart::of(tools, release, caller).map_err(failed)?;
    let (templated, mut digests) = template::run(tools, release, &chart, values).map_err(failed)?;
    let warn = |check, text: String| {
        world.warn(
            Some(check),
            &chart.name,
            &format!("chart {} (release '{}') {text}", chart.label, release.name(&chart)),
        );
    };
    if templated.leaves_out_crds {
        let text =
            "has CRDs in crds/ that are left out; set includeCrds to true, or to false if something else installs them";
        warn(Check::CrdsLeftOut, text.to_owned());
    }
    if let Some(reason) = &templated.unused_schema {
        warn(Check::ValuesNotChecked, format!("is rendered without checking its values, since {reason}"));
    }
    // For Argo CD's releases helm itself has left out what is to be left out.
    let skips_tests = !release.as_argo_cd && release.skip_tests.unwrap_or(world.edition.has(Rule::SkipHelmTests));
    let reader = Reader {
        origin: &format!("helm:{}", chart.label),
        namespace: release.namespace.as_deref().filter(|_| !release.as_argo_cd),
        skips_tests,
        spares_sops: world.edition.has(Rule::KeepSopsOrder),
    };
    let mut objects = reader.objects(&templated.output)?;
    if let Some(again) = &templated.again {
        let drawn = output::with_random_fields(objects, &reader.objects(again)?);
        if let Some(fields) = output::list_random_fields(&drawn) {
            warn(
                Check::RandomOutput,
                format!("draws at random, and anew when the chart or its values change: {fields}"),
            );
        }
        let id = digests.id.add(OUTPUT_VERSION).add([u8::from(skips_tests), u8::from(reader.namespace.is_some())]);
        let draw = Draw { id: id.bytes(), inputs: digests.inputs.bytes(), objects: drawn, ..Draw::default() };
        objects = tools.draws.settle(&tools.cache, draw).values();
    }
    for object in output::keep_last_copies(&mut objects) {
        warn(
            Check::RepeatedInChart,
            format!("gives {object} more than once; the last is kept, as Argo CD would keep it"),
        );
    }
    Ok(objects.iter().map(|object| reader.text(object)).collect())
}
