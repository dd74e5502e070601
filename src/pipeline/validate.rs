//! Validates a render: konfig's own checks, and then kubeconform if it is asked for.

use std::path::Path;

use crate::manifest::Rendered;
use crate::tools::kubeconform;
use crate::validate::{self, Options, Report};
use crate::world::Trust;

/// `trust` decides the environment and the scratch folder of kubeconform. Just before kubeconform starts,
/// `announce` is given the report so far and the folder that kubeconform will read.
pub fn validate(
    rendered: &Rendered,
    options: &Options,
    trust: &Trust,
    announce: impl FnOnce(&Report, &Path),
) -> Report {
    let mut report = validate::check(rendered, options);
    if !options.strict || !report.valid {
        return report;
    }
    let files = validate::kubeconform::input(&rendered.files);
    let options = kubeconform::Options {
        ignore_missing_schemas: options.ignore_missing_schemas,
        k8s_version: options.k8s_version.as_deref(),
        schema_locations: &options.schema_locations,
    };
    let is_outage = |line: &str| validate::kubeconform::outage(line).is_some();
    match kubeconform::run(files, &options, trust, |folder| announce(&report, folder), is_outage) {
        Ok(run) => validate::kubeconform::read_output(&mut report, &rendered.files, &run.folder, run.code, &run.output),
        Err(failure) => report.fail(failure),
    }
    report
}
