//! The files that a kustomization reads are inputs of the render, and no others are.

use super::{Estate, WEB};

fn counted() -> Estate {
    let estate = Estate::with("resources: [../../base]");
    estate.wrap_kustomize(&format!("echo run >> '{}'", estate.0.path("runs").display()));
    estate
}

fn runs(estate: &Estate) -> usize {
    estate.0.read("runs").lines().count()
}

#[test]
fn an_edit_to_a_base_builds_again_and_an_unrelated_file_does_not() {
    let estate = counted();
    estate.build().succeeds().never_prints("Cached");
    estate.write("base/README.md", "notes").write("apps/web/unused.yaml", "kind: Unused");
    estate.build().succeeds().prints("Cached");

    estate.write("base/web.yaml", WEB.replace("web:1", "web:2")).build().succeeds();
    assert!(estate.file("Deployment-web.yaml").contains("web:2"));
    assert_eq!(runs(&estate), 2);
    estate.write("base/kustomization.yml", "resources: []").build().fails().prints("more than one kustomization");
}

#[test]
fn kustomize_runs_again_only_for_other_files_or_another_kustomize() {
    let estate = counted();
    estate.build().succeeds();
    estate.renders("[Kustomize.build({ path: '../apps/web' }), null]").build().succeeds().never_prints("Cached");
    assert_eq!(runs(&estate), 1);

    estate.wrap_kustomize(&format!("echo newer >> '{}'", estate.0.path("runs").display()));
    estate.build().succeeds();
    assert_eq!(estate.0.read("runs"), "run\nnewer\n");
}

#[test]
fn a_link_that_leads_elsewhere_is_a_change() {
    let estate = Estate::with("resources: [current]");
    for name in ["a", "b"] {
        estate.write(&format!("{name}/kustomization.yaml"), format!("namePrefix: {name}-\nresources: [../base]"));
    }
    estate.link("apps/web/current", "../../a").build().succeeds();
    std::fs::remove_file(estate.0.path("checkout/apps/web/current")).unwrap();
    estate.link("apps/web/current", "../../b").build().succeeds();
    assert!(estate.file("Deployment-b-web.yaml").contains("name: b-web"));
}

#[test]
fn a_build_does_not_overwrite_a_base() {
    let estate = Estate::with("resources: [../../infra/out/prod/base]");
    estate
        .write("infra/out/prod/base/kustomization.yaml", "resources: [Deployment-web.yaml]")
        .write("infra/out/prod/base/Deployment-web.yaml", WEB);
    estate.build().fails().prints("WriteEnvError").prints("out/prod/base/");
    assert_eq!(estate.0.tree("checkout/infra/out").len(), 2);
}

#[test]
fn a_diff_against_a_revision_builds_the_bases_of_that_revision() {
    let estate = Estate::with("resources: [../../base]");
    estate.git(&["add", "."]);
    estate.git(&["commit", "--quiet", "--message", "Start"]);
    estate.run(&["diff", "prod", "--against", "HEAD"]).succeeds();

    estate.write("base/web.yaml", WEB.replace("web:1", "web:2"));
    estate.run(&["diff", "prod", "--against", "HEAD", "--format", "detail"]).fails().prints("web:1").prints("web:2");
}
