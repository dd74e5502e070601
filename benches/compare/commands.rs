//! The command line beside helm and kustomize.

use std::fs;
use std::process::Command;

use crate::measure::{Sample, in_turn, row, run};
use crate::support::charts::{Chart, counting_helm};
use crate::support::project::{Project, checkout, env_of};
use crate::support::tools;

/// The same apps in the folders `konfig`, `helm` and `kustomize`.
pub fn workload(apps: usize) -> Project {
    let project = Project::empty();
    run(Command::new(checkout("benches/generate")).arg(project.root()).args(["--apps", &apps.to_string()]));
    project
}

fn konfig(workload: &Project, args: &[&str]) -> Sample {
    run(workload.command(args).current_dir(workload.path("konfig")))
}

fn tool(workload: &Project, program: &str, args: &[&str]) -> Sample {
    run(tools::command(program).args(args).current_dir(workload.root()))
}

fn helm(workload: &Project) -> Sample {
    tool(workload, "helm", &["template", "bench", "helm"])
}

pub fn validate() {
    for (apps, rounds) in [(10, 31), (100, 21), (1000, 11)] {
        let workload = workload(apps);
        let [ours, helm] = in_turn(rounds, [&mut || konfig(&workload, &["validate", "prod"]), &mut || helm(&workload)]);
        // kustomize takes minutes on the largest workload, so there it is run once.
        let kustomize = &mut || tool(&workload, "kustomize", &["build", "kustomize"]);
        let kustomize = if apps < 1000 { in_turn(3, [kustomize])[0] } else { kustomize() };
        let (beside_helm, beside_kustomize) = (helm.ms / ours.ms, kustomize.ms / ours.ms);
        row(
            &format!("validate, {apps} apps"),
            format_args!(
                "konfig {ours}; helm {helm} ({beside_helm:.1}x); kustomize {kustomize} ({beside_kustomize:.0}x)"
            ),
        );
    }
}

pub fn build() {
    let workload = workload(1000);
    let build = || konfig(&workload, &["build", "prod", "--no-cache"]);
    let build_afresh = &mut || {
        _ = fs::remove_dir_all(workload.path("konfig/out"));
        build()
    };
    let helm_and_copy = &mut || {
        _ = fs::remove_dir_all(workload.path("copy"));
        let helm = helm(&workload);
        Sample { ms: helm.ms + tool(&workload, "cp", &["-r", "konfig/out", "copy"]).ms, ..helm }
    };
    let [fresh, again, theirs] = in_turn(9, [build_afresh, &mut || build(), helm_and_copy]);
    for (work, ours) in
        [("build --no-cache, 1000 apps, no earlier output", fresh), ("the same, over earlier output", again)]
    {
        row(work, format_args!("konfig {ours}; helm and cp -r {theirs} ({:.1}x)", theirs.ms / ours.ms));
    }
}

pub fn cache_hit() {
    let workload = workload(100);
    let [ours, helm] = in_turn(31, [&mut || konfig(&workload, &["build", "prod"]), &mut || helm(&workload)]);
    row("cache hit, 100 apps", format_args!("konfig {ours}; helm {helm} ({:.1}x)", helm.ms / ours.ms));
}

pub fn scaling() {
    let (small, large) = (workload(1000), workload(10_000));
    for args in [&["validate", "prod"][..], &["build", "prod", "--no-cache"]] {
        let [small, large] = in_turn(5, [&mut || konfig(&small, args), &mut || konfig(&large, args)]);
        let (time, memory) = (large.ms / small.ms, large.peak_mib / small.peak_mib);
        row(
            &format!("{}, 10000 apps", args[0]),
            format_args!("konfig {large}: {time:.1} times the time and {memory:.1} times the memory of 1000 ({small})"),
        );
    }
}

pub fn releases() {
    let template =
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  v: {{ .Values.v }}\n";
    let (chart, bin, project) = (Chart::with_template(template), Project::empty(), Project::with_env(""));
    let path = counting_helm(bin.root());
    let [first, second] = ["one", "two"].map(|value| {
        let release = format!(
            "Helm.release({{ {}, releaseName: `r${{n}}`, values: {{ v: n ? 'same' : '{value}' }} }})",
            chart.pin()
        );
        project.write("env/prod.ts", env_of(&format!("Array.from({{ length: 20 }}, (_, n) => {release})")));
        bin.write("calls", "");
        let sample = run(project.command(&["build", "prod"]).env("PATH", &path));
        format!("{} in {:.0} ms", bin.read("calls").matches("template").count(), sample.ms)
    });
    row("20 Helm releases", format_args!("runs of helm template: {first} at first, {second} after a change to one"));
}
