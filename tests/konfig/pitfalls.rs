//! Runs the inputs of `tests/pitfalls`, whose form the README beside them describes.

use std::fs;

use crate::support::charts::{Chart, sha256};
use crate::support::project::{KONFIG, Project, Run, checkout};
use crate::support::tools;

fn check(name: &str) {
    // Some checks put files beside the project.
    let (scratch, stored) = (Project::empty(), Project::copy_of(&checkout("tests/pitfalls").join(name)));
    for (path, bytes) in stored.tree("") {
        scratch.write(&format!("project/{}", path.replace("gitattributes.txt", ".gitattributes")), bytes);
    }
    let mut bash = tools::command("bash");
    bash.args(["-c", r#"fail() { echo "$*"; exit 1; }; source ./check.sh; exit 0"#]);
    bash.current_dir(scratch.path("project")).env("KONFIG", KONFIG);
    bash.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let files = Vec::from_iter(stored.tree("chart"));
    let chart = (!files.is_empty()).then(|| Chart::with_files(&files));
    if let Some(chart) = &chart {
        bash.env("CHART_REPO", chart.server.url()).env("CHART_DIGEST", sha256(&chart.archive));
    }
    Run::of(&mut bash).succeeds();
}

macro_rules! pitfalls {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(&stringify!($name).replace('_', "-")); })*

        #[test]
        fn every_folder_has_a_test() {
            let entries = fs::read_dir(checkout("tests/pitfalls")).unwrap().map(|entry| entry.unwrap().path());
            assert_eq!(entries.filter(|path| path.is_dir()).count(), [$(stringify!($name)),*].len());
        }
    };
}

pitfalls!(
    application_fields async_manifest buffer_copy build_deletes_source chart_repeats_object crds_folder empty_chart
    generate_name_hook gitattributes kindless_dropped kube_version kubectl_syntax lfs_pointer long_name null_dropped
    null_required sops_encrypted_name sops_mac submodule_exists test_hook_churn unhandled_rejection unknown_option
    unportable_file_name valid_names
);
