//! The names of files and folders: how long they may be, and what Windows and macOS can check out.

use std::collections::BTreeSet;

use super::{build, built_files, coded, in_edition_2};
use crate::support::manifests::env_with_apps;
use crate::support::project::Project;
use crate::support::sdk::{evaluate, yaml};

#[test]
fn a_name_that_fits_keeps_its_file_and_a_longer_one_is_cut() {
    let project = coded(
        "[map('x'.repeat(240)), map('x'.repeat(241)), map('x'.repeat(252) + 'a'), map('x'.repeat(252) + 'b'),
          map('é'.repeat(126)),
          ['a', 'b'].map((it) => ({ ...map(), metadata: { name: 'y'.repeat(230), namespace: it.repeat(63) } }))]",
    );
    let files = built_files(&project);
    assert_eq!(files.len(), 7);
    assert!(files.contains(&format!("ConfigMap-{}.yaml", "x".repeat(240))));

    let alone = built_files(&coded("[map('x'.repeat(252) + 'b')]"));
    assert!(files.contains(&alone[0]));
    let by_sdk = "return core.Yaml.filenameFor({ kind: 'ConfigMap', metadata: { name: 'x'.repeat(252) + 'b' } })";
    assert_eq!(evaluate(by_sdk), alone[0]);
}

#[test]
fn an_app_with_the_longest_name_gets_its_folder_and_its_application() {
    let name = "a".repeat(253);
    let project = Project::with_env(&env_with_apps(&[(&name, "{kind: A, metadata: {name: a}}")]));
    build(&project).succeeds();
    assert_eq!((project.tree("out/prod/apps").len(), project.tree(&format!("out/prod/{name}")).len()), (1, 1));
}

#[test]
fn edition_2_writes_no_file_that_windows_or_macos_would_refuse_or_merge() {
    let names = r#"['system:reader', 'a:b', 'a?b', 'a_b', 'c<>"\\|*\t', 'View', 'view', 'caf\u00e9', 'cafe\u0301']"#;
    let project = coded(&format!("{names}.map((name) => ({{ kind: 'ClusterRole', metadata: {{ name }} }}))"));
    let before = built_files(&project);
    for kept in ["ClusterRole-system:reader.yaml", "ClusterRole-View.yaml", "ClusterRole-view.yaml"] {
        assert!(before.contains(&kept.to_owned()), "{before:?}");
    }

    let files = built_files(&in_edition_2(project));
    let folded: BTreeSet<_> = files.iter().map(|file| file.to_lowercase().replace("e\u{301}", "é")).collect();
    assert_eq!(folded.len(), 9, "{files:?}");
    assert!(!files.concat().contains(['<', '>', ':', '"', '\\', '|', '?', '*', '\t']), "{files:?}");
    assert!(files.contains(&"ClusterRole-system_reader.yaml".to_owned()), "{files:?}");
}

#[test]
fn an_application_follows_its_folder_when_edition_2_renames_that() {
    let object = "{kind: A, metadata: {name: a}}";
    let project = Project::with_env(&env_with_apps(&[("aux", object), ("web", object)]));
    let path_of = |project: &Project, app: &str| {
        build(project).succeeds();
        let application = yaml(&project.read(&format!("out/prod/apps/Application-{app}.yaml")));
        let path = application["spec"]["source"]["path"].as_str().unwrap().to_owned();
        assert_eq!(project.tree(&path).len(), 1, "{path}");
        path
    };
    assert_eq!(path_of(&project, "aux"), "out/prod/aux");
    let project = in_edition_2(project);
    assert!(path_of(&project, "aux").starts_with("out/prod/aux-"));
    assert_eq!(path_of(&project, "web"), "out/prod/web");
}
