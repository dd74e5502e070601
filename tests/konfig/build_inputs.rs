//! `konfig build` deletes and overwrites nothing that its render read.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::charts::Chart;
use crate::support::project::{CONFIG, Project, Run, env_of};
use crate::support::sops::age_key;
use crate::support::tools;

const MAP: &str = "{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }";

/// An env that runs `statement`, and then renders the TypeScript list `objects`.
fn project(statement: &str, objects: &str) -> Project {
    let imports = "import * as fs from 'node:fs'\nimport { sopsDecrypt } from '@konfig.ts/sops'";
    Project::with_env(&format!("{imports}\n{statement}\n{}", env_of(objects)))
}

fn reading(path: &str) -> Project {
    project(&format!("fs.readFileSync('{path}')"), &format!("[{MAP}]"))
}

#[track_caller]
fn assert_refused(project: &Project, input: &str) {
    let contents = || (fs::read(project.path(input)).ok(), project.tree("out"));
    let before = contents();
    for options in [&[][..], &["--no-cache"]] {
        let run = project.run(&[&["build", "prod"], options].concat()).fails().prints("WriteEnvError");
        run.prints(&format!("because the render reads {}", project.path(input).display()));
    }
    assert_eq!(contents(), before);
}

#[test]
fn an_input_in_the_output_folder_stops_the_build() {
    let chart = Chart::with_template("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let release = |options| format!("[Helm.release({{ {}, values: {{}}, extraOpts: [{options}] }})]", chart.pin());
    let own_output = "out/prod/main/ConfigMap-a.yaml";
    for (project, file, input) in [
        (project("import '../out/prod/in.ts'", "[]"), "out/prod/in.ts", None),
        (project("", "[Manifest.embedYaml({ path: 'out/prod/in.yaml' })]"), "out/prod/in.yaml", None),
        (project("", &release("'-f', 'out/prod/in.yaml'")), "out/prod/in.yaml", None),
        (project("", &release("'-fout/prod/in.yaml'")), "out/prod/in.yaml", None),
        (project("fs.existsSync('out/prod/switch')", "[]"), "out/prod/switch", None),
        (project("fs.readdirSync('out/prod/teams')", "[]"), "out/prod/teams/red", Some("out/prod/teams")),
        (project("fs.readdirSync('out/prod')", "[]"), "out/prod/red", Some("out/prod")),
        (reading(own_output), own_output, None),
        (reading("out/prod.tmp/in"), "out/prod.tmp/in", None),
        (reading("out/prod.old.tmp/in"), "out/prod.old.tmp/in", None),
        (reading("out/prod"), "out/prod", None),
    ] {
        project.write(file, if file.ends_with(".ts") { "export {}" } else { MAP });
        assert_refused(&project, input.unwrap_or(file));
    }
}

#[test]
fn a_file_that_sops_decrypts_is_an_input() {
    let (key, recipient) = age_key();
    let project = project("", "[Manifest.make(() => Effect.as(sopsDecrypt({ file: 'out/prod/in.yaml' }), []))]");
    let file = project.write("out/prod/in.yaml", "word: sesame\n").path("out/prod/in.yaml");
    Run::of(tools::command("sops").args(["--encrypt", "--in-place", "--age", &recipient]).arg(&file)).succeeds();
    Run::of(project.command(&["build", "prod"]).env("SOPS_AGE_KEY", key)).fails().prints("because the render reads");
    assert!(file.exists());
}

#[test]
fn links_are_followed_on_the_way_to_an_input_and_to_the_output() {
    for (file, links, input) in [
        ("out/prod/in", &[("link", "out/prod/in")][..], "link"),
        ("out/prod/in", &[("link", "env/../out/prod")], "link/in"),
        ("data/in", &[("link", "out/prod/hop"), ("out/prod/hop", "../../data/in")], "link"),
        ("data/prod/in", &[("out", "data")], "data/prod/in"),
        ("data/in", &[("out/prod", "../data")], "out/prod/in"),
    ] {
        let project = reading(input);
        project.write(file, "kept");
        for (link, target) in links {
            fs::create_dir_all(project.path(link).parent().unwrap()).unwrap();
            symlink(target, project.path(link)).unwrap();
        }
        project.run(&["build", "prod"]).fails().prints("because the render reads").prints(input);
        assert_eq!(project.read(input), "kept");
    }

    let project = project("", "[]");
    fs::remove_file(project.write("out/prod/settings.json", CONFIG).path("konfig.json")).unwrap();
    symlink("out/prod/settings.json", project.path("konfig.json")).unwrap();
    assert_refused(&project, "konfig.json");
}

#[test]
fn an_input_that_moves_into_the_output_after_a_cached_build_is_kept() {
    let project = reading("in");
    project.write("in", "kept").run(&["build", "prod"]).succeeds();
    project.run(&["build", "prod"]).succeeds().prints("Cached");
    fs::rename(project.path("in"), project.path("out/prod/in")).unwrap();
    symlink("out/prod/in", project.path("in")).unwrap();
    assert_refused(&project, "in");
}

#[test]
fn what_the_build_leaves_alone_may_be_read() {
    for input in ["out/production/in", "out/prod/north/main/in"] {
        let project = reading(input);
        project.write(input, "kept").run(&["build", "prod"]).succeeds();
        assert_eq!(project.read(input), "kept");
    }
    let project = reading("out/prod/north/main/in");
    project.write("out/prod/north/main/in", "kept");
    project.run(&["build", "prod", "--cluster", "north"]).fails().prints("because the render reads");
}

#[test]
fn a_search_for_workspaces_may_pass_through_earlier_output() {
    let project = project("import 'kit'", &format!("[{MAP}]"));
    project.write("package.json", r#"{"workspaces": ["**"]}"#).write("out/prod/old/Service-gone.yaml", "{}");
    project.write("kit/package.json", r#"{"name": "kit", "main": "index.ts"}"#).write("kit/index.ts", "export {}");
    project.run(&["build", "prod"]).succeeds();
    assert_eq!(project.tree("out/prod").into_keys().collect::<Vec<_>>(), ["main/ConfigMap-a.yaml"]);
}
