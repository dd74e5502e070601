//! What a local chart reads decides what is rendered again, and nothing else does.

use std::fs;

use super::{ECHO, build, built, chart, names, project};
use crate::diff::commit;
use crate::support::charts::counting_helm;
use crate::support::project::{Project, Run};

const RANDOM: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: drawn}\ndata: {key: 'k{{ randAlphaNum 12 }}'}\n";

fn with_dependency() -> Project {
    let project = project("path: 'charts/web', valuesFiles: ['values/prod.yaml']");
    chart(&project, "charts/web", "1.0.0", &["name: db, version: 1.x, repository: 'file://../db'"]);
    chart(&project, "charts/db", "1.0.0", &[]);
    project.write("values/prod.yaml", "size: 1").write("charts/web/.helmignore", "*.md\nci/");
    project
}

#[test]
fn the_build_cache_follows_each_file_that_counts_and_no_other() {
    let (project, bin) = (with_dependency(), Project::empty());
    project.write("charts/web/notes.md", "").write("charts/web/ci/a.yaml", "");
    let path = counting_helm(bin.root());
    // Whether the env was evaluated, and whether helm ran.
    let work = || {
        bin.write("calls", "");
        let run = Run::of(project.command(&["build", "prod"]).env("PATH", &path)).succeeds();
        (!run.output().contains("Cached"), !bin.read("calls").is_empty())
    };
    assert_eq!([work(), work()], [(true, true), (false, false)]);
    for (file, content) in [
        ("charts/web/templates/echo.yaml", format!("{ECHO}  more: x\n")),
        ("charts/web/templates/added.yaml", ECHO.replace(".Release.Name", "\"added\"")),
        ("charts/web/values.yaml", "colour: red".to_owned()),
        ("charts/db/values.yaml", "colour: blue".to_owned()),
        ("values/prod.yaml", "size: 2".to_owned()),
    ] {
        let before = project.tree("src/out");
        project.write(file, content);
        assert_eq!(work(), (true, true), "{file}");
        assert_ne!(project.tree("src/out"), before, "{file}");
    }
    for file in [
        "charts/web/notes.md",
        "charts/web/ci/a.yaml",
        "charts/web/ci/new.yaml",
        "charts/other/Chart.yaml",
        "values/dev.yaml",
    ] {
        project.write(file, "edited");
        assert_eq!(work(), (false, false), "{file}");
    }
    // The folder's listing has changed, and what helm is given has not.
    project.write("charts/web/new.md", "");
    assert_eq!(work(), (true, false));

    fs::remove_file(project.path("charts/web/templates/added.yaml")).unwrap();
    assert_eq!(names(&built(&project)), ["web-db", "web-web"]);
}

#[test]
fn a_diff_reads_the_chart_as_it_was_at_the_revision() {
    let project = with_dependency();
    commit(&project);
    let diff = || project.run(&["diff", "prod", "--against", "HEAD", "--format=fields"]);
    diff().succeeds();
    project.write("charts/db/templates/echo.yaml", format!("{ECHO}  more: from-the-template\n"));
    project.write("values/prod.yaml", "size: from-the-values");
    diff().fails().prints("from-the-template").prints("from-the-values");
}

#[test]
fn a_project_in_a_folder_of_a_repository_reaches_the_charts_beside_it() {
    let (repository, inner) = (Project::empty(), project("path: '../charts/web'"));
    chart(&repository, "charts/web", "1.0.0", &[]);
    inner.tree("").iter().for_each(|(path, content)| _ = repository.write(&format!("infra/{path}"), content));
    let run = |args: &[&str]| Run::of(repository.command(args).current_dir(repository.path("infra")));
    run(&["build", "prod"]).fails().prints("it leads outside the repository");
    commit(&repository);
    run(&["build", "prod"]).succeeds();
    run(&["diff", "prod", "--against", "HEAD"]).succeeds();
}

#[test]
fn random_values_are_renewed_only_by_what_the_chart_can_see() {
    let project = project("path: 'web', valuesFiles: ['web/values-prod.yaml']");
    chart(&project, "web", "1.0.0", &[]);
    project
        .write("web/templates/echo.yaml", RANDOM)
        .write("web/values-prod.yaml", "size: 1")
        .write("web/values.yaml", "a: 1");
    let first = built(&project);
    build(&project).prints("data.key of ConfigMap drawn [random-output]");
    project.write("src/touched.ts", "");
    assert_eq!(built(&project), first);

    let is_renewed = |file: &str, content: &str| {
        commit(&project);
        project.write(file, content);
        let run = project.run(&["diff", "prod", "--against", "HEAD", "--format=fields"]);
        assert_eq!(run.code == Some(1), run.output().contains("gets new random values"), "{}", run.output());
        run.code == Some(1)
    };
    for (file, content, expected) in [
        ("web/values-prod.yaml", "# A comment\n{size: 1}", false),
        ("web/values.yaml", "a: 1 # A comment", false),
        ("web/values-dev.yaml", "size: 0", false),
        ("web/files/a.txt", "unread", false),
        ("web/values-prod.yaml", "size: 2", true),
        ("web/values.yaml", "a: 2", true),
        ("web/templates/_read.tpl", "{{ define \"a\" }}{{ .Files.Get \"files/a.txt\" }}{{ end }}", true),
        ("web/files/a.txt", "read", true),
        ("web/README.md", "Read me", false),
    ] {
        assert_eq!(is_renewed(file, content), expected, "{file}: {content}");
    }
}

#[test]
fn a_build_does_not_overwrite_a_chart_or_a_values_file_that_it_read() {
    for (folder, options, file) in [
        ("src/out/prod/web", "path: 'src/out/prod/web'", "src/out/prod/web"),
        ("web", "path: 'web', valuesFiles: ['src/out/prod/values.yaml']", "src/out/prod/values.yaml"),
    ] {
        let project = project(options);
        chart(&project, folder, "1.0.0", &[]);
        project.write("src/out/prod/values.yaml", "a: 1");
        let before = project.tree("src/out");
        build(&project).fails().prints(file);
        assert_eq!(project.tree("src/out"), before);
    }
}

#[test]
fn a_chart_at_the_top_of_the_project_does_not_hold_the_caches() {
    let project = project("path: '.'");
    project.write("Chart.yaml", super::chart_yaml("web", "1.0.0", &[])).write("templates/echo.yaml", ECHO);
    project.write(".helmignore", "src/");
    commit(&project);
    built(&project);
    assert_eq!(built(&project)[0]["data"]["files"], ".helmignore konfig.json ");
}
