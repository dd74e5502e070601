//! `konfig build`: the folder swap and the build cache.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::project::{Project, Run, Tree, env_of};

/// 40 apps whose every file names the flag `v`.
const MANY: &str = r#"import { Bundle, Manifest } from "@konfig.ts/core"
const map = (n) => Manifest.make((ctx) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: `m${n}` }, data: { v: ctx.flags.get("v") } }))
const app = (n) => Bundle.define({ name: `app${n}`, build: () => [1, 2, 3, 4, 5].map(map) })
export default Bundle.fromModules({ modules: Array.from({ length: 40 }, (_, n) => app(n)) })"#;

fn config_map(data: &str) -> String {
    env_of(&format!(r#"[{{ apiVersion: "v1", kind: "ConfigMap", metadata: {{ name: "a" }}, data: {data} }}]"#))
}

fn build_version(project: &Project, version: &str) -> Tree {
    project.run(&["build", "prod", "--no-cache", "--flag", &format!("v={version}")]).succeeds();
    project.tree("out/prod")
}

fn is_cached(command: &mut std::process::Command) -> bool {
    Run::of(command).succeeds().json()["cached"].as_bool().unwrap()
}

fn hits(project: &Project) -> bool {
    is_cached(&mut project.command(&["build", "prod", "--log", "json"]))
}

#[test]
fn a_kill_at_any_moment_leaves_the_whole_old_tree_or_the_whole_new_one() {
    let project = Project::with_env(MANY);
    project.run(&["build", "prod", "--cluster", "north", "--flag", "v=north"]).succeeds();
    let new = build_version(&project, "new");
    let started = Instant::now();
    let old = build_version(&project, "old");
    let whole_run = started.elapsed();
    assert_eq!(old.len(), 400);
    let mut random = fastrand::Rng::with_seed(1);
    let staged = project.path("out/prod.tmp");
    let mut kills_while_writing = 0;
    for round in 0..30 {
        // Every other kill waits for the writing to begin, which is the moment that matters. The staging folder is
        // the sign of that, so one that an earlier kill left must go first.
        let awaits_writing = round % 2 == 1;
        if awaits_writing && staged.exists() {
            fs::remove_dir_all(&staged).unwrap();
        }
        let flag = if project.tree("out/prod") == old { "v=new" } else { "v=old" };
        let mut command = project.command(&["build", "prod", "--no-cache", "--flag", flag]);
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        while awaits_writing && !staged.exists() && child.try_wait().unwrap().is_none() {}
        let limit = if awaits_writing { Duration::from_millis(10) } else { whole_run };
        std::thread::sleep(limit.mul_f64(random.f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        let tree = project.tree("out/prod");
        assert!(tree == old || tree == new, "round {round} left a tree of {} files", tree.len());
        if awaits_writing && staged.exists() {
            kills_while_writing += 1;
        }
    }
    assert!(kills_while_writing > 0, "no kill fell while the files were being written");
    assert_eq!(build_version(&project, "new"), new);
    assert!(!staged.exists());
}

#[test]
fn builds_at_once_do_not_damage_each_other() {
    let project = Project::with_env(MANY);
    project.run(&["build", "prod", "--cluster", "north", "--flag", "v=north"]).succeeds();
    let trees = ["a", "b", "c"].map(|version| build_version(&project, version));
    for _ in 0..3 {
        fs::remove_dir_all(project.path("out")).unwrap();
        let variants = [&["--flag=v=a"][..], &["--flag=v=b"], &["--flag=v=c"], &["--flag=v=north", "--cluster=north"]];
        let start =
            |args: &[&str]| project.command(&["build", "prod"]).args(args).stdout(Stdio::null()).spawn().unwrap();
        for mut child in variants.map(start) {
            assert!(child.wait().unwrap().success());
        }
        assert!(trees.contains(&project.tree("out/prod")));
    }
}

#[test]
fn files_are_for_their_owner_alone() {
    let project = Project::with_env(&config_map("{}"));
    let mode = || fs::metadata(project.path("out/prod/main/ConfigMap-a.yaml")).unwrap().permissions().mode() & 0o777;
    project.run(&["build", "prod"]).succeeds();
    assert_eq!(mode(), 0o600);
    fs::set_permissions(project.path("out/prod/main/ConfigMap-a.yaml"), fs::Permissions::from_mode(0o644)).unwrap();
    project.run(&["build", "prod", "--no-cache"]).succeeds();
    assert_eq!(mode(), 0o600);
}

#[test]
fn an_output_folder_that_holds_the_sources_is_not_replaced() {
    let project = Project::empty();
    project.write(
        "konfig.json",
        r#"{"root": ".", "envs": {"prod": {"entry": "prod/main.ts"}}, "outDir": {"manifests": "."}}"#,
    );
    project.write("prod/main.ts", config_map("{}"));
    project.run(&["build", "prod"]).fails().prints("WriteEnvError").prints("prod/main.ts");
    assert_eq!(project.read("prod/main.ts"), config_map("{}"));
}

#[test]
fn a_failed_write_keeps_the_old_output() {
    let project = Project::with_env(&config_map("{}"));
    project.run(&["build", "prod"]).succeeds();
    let before = project.tree("out");
    // No file system has room for a folder of this name.
    project.write("env/prod.ts", config_map("{}").replace("\"main\"", &format!("{:?}", "a".repeat(300))));
    project.run(&["build", "prod"]).fails().prints("WriteEnvError").prints("too long");
    assert_eq!(project.tree("out"), before);
}

#[test]
fn tampered_output_is_a_miss_and_is_put_right() {
    let project = Project::with_env(&config_map("{}"));
    let file = project.path("out/prod/main/ConfigMap-a.yaml");
    assert!(!hits(&project));
    let clean = project.tree("out");
    let same_length = fs::read_to_string(&file).unwrap().replace("v1", "v2");
    let tamperings: [&dyn Fn(); 6] = [
        &|| fs::write(&file, &same_length).unwrap(),
        &|| fs::remove_file(&file).unwrap(),
        &|| _ = project.write("out/prod/main/extra.yaml", ""),
        &|| _ = project.write("out/prod/extra/file", ""),
        &|| symlink("ConfigMap-a.yaml", project.path("out/prod/main/link.yaml")).unwrap(),
        &|| fs::remove_dir_all(project.path("out")).unwrap(),
    ];
    for (index, tamper) in tamperings.iter().enumerate() {
        assert!(hits(&project));
        tamper();
        assert!(!hits(&project), "tampering {index}");
        assert_eq!(project.tree("out"), clean);
    }
}

#[test]
fn whatever_the_render_asked_outside_the_root_is_an_input() {
    let project = Project::empty();
    project.write("konfig.json", r#"{"root": "src", "envs": {}, "outDir": {"manifests": "../out"}}"#);
    let reads =
        "{ probe: `${existsSync('flag')}`, list: readdirSync('notes').join(), size: `${statSync('blob').size}`, lib }";
    let imports = "import { existsSync, readdirSync, statSync } from 'node:fs'\nimport { lib } from '@lib'\n";
    project.write("src/env/prod.ts", format!("{imports}{}", config_map(reads)));
    let tsconfig = |target| format!(r#"{{"compilerOptions": {{"paths": {{"@lib": ["./{target}"]}}}}}}"#);
    project.write("tsconfig.json", tsconfig("one")).write("notes/a", "").write("blob", "1");
    project.write("one.js", "export const lib = 'js'").write("two.ts", "export const lib = 'two'");
    assert!(!hits(&project));
    let changes = [
        ("flag", String::new(), "probe: \"true\""),
        ("notes/b", String::new(), "list: a,b"),
        ("blob", "12".to_owned(), "size: \"2\""),
        ("one.ts", "export const lib = 'shadow'".to_owned(), "lib: shadow"),
        ("tsconfig.json", tsconfig("two"), "lib: two"),
    ];
    for (path, text, expected) in changes {
        assert!(hits(&project));
        project.write(path, text);
        assert!(!hits(&project), "{path}");
        assert!(project.read("out/prod/main/ConfigMap-a.yaml").contains(expected), "{path}");
    }
}

#[test]
fn the_working_folder_and_the_set_of_variables_count_once_they_are_used() {
    let project = Project::with_env(&config_map("{ cwd: process.cwd(), n: `${Object.keys(process.env).length}` }"));
    let build = || project.command(&["build", "prod", "--log", "json"]);
    assert!(!hits(&project) && hits(&project));
    assert!(!is_cached(build().env("ONE_MORE", "1")));
    assert!(!hits(&project) && hits(&project));
    assert!(!is_cached(build().current_dir(project.path("env"))));
}

#[test]
fn the_cache_holds_no_value_of_a_variable_and_survives_damage() {
    let project = Project::with_env(&config_map("{ token: process.env.TOKEN }"));
    let hits = || is_cached(project.command(&["build", "prod", "--log", "json"]).env("TOKEN", "hunter2-hunter2"));
    assert!(!hits() && hits());
    let cache = project.tree(".konfig");
    assert_eq!(cache.len(), 1);
    for (path, bytes) in cache {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
        project.write(&format!(".konfig/{path}"), &bytes[..bytes.len() / 2]);
    }
    assert!(!hits() && hits());
}

#[test]
fn a_cluster_build_does_not_disturb_the_cache_of_its_env() {
    let project = Project::with_env(&config_map("{}"));
    assert!(!hits(&project));
    project.run(&["build", "prod", "--cluster", "north"]).succeeds();
    assert!(hits(&project));
}

#[test]
fn verbose_names_the_span_on_standard_error_only() {
    let project = Project::with_env(&config_map("{}"));
    let run = project.run(&["build", "prod", "--verbose", "--log", "json"]).succeeds();
    assert_eq!(run.json()["files"], 1);
    assert!(run.stderr.contains("konfig.render.prod"), "{run:?}");
}

#[test]
fn the_order_of_flags_counts_once_the_code_walks_through_them() {
    for (value, other_order_hits) in [("flags.get('a')", true), ("[...flags.keys()].join()", false)] {
        let object = format!("{{ kind: 'A', metadata: {{ name: 'a' }}, value: {value} }}");
        let project = Project::with_env(&env_of(&format!("[Manifest.make(({{ flags }}) => ({object}))]")));
        let hits = |a, b| is_cached(&mut project.command(&["build", "prod", "--log=json", "--flag", a, "--flag", b]));
        assert!(!hits("a=1", "b=2") && hits("a=1", "b=2"));
        assert_eq!(hits("b=2", "a=1"), other_order_hits, "{value}");
    }
}

#[test]
fn konfig_json_counts_by_its_content_and_not_by_its_layout() {
    let project = Project::with_env(&config_map("{}"));
    let config = r#"{"root": "env", "envs": {"prod": {"entry": "prod.ts"}}, "outDir": {"manifests": "../out"}}"#;
    assert!(!hits(project.write("konfig.json", config)));
    assert!(hits(project.write("konfig.json", config.replace(", ", ",\n"))));
    assert!(!hits(project.write("konfig.json", config.replacen('{', r#"{"modules": "m", "#, 1))));
}

#[test]
fn a_manifest_in_a_list_gives_a_warning_and_the_other_items_their_files() {
    let object = "{ kind: 'A', metadata: { name: 'a' } }";
    let list = format!("{{ kind: 'List', items: [Manifest.make(() => 1), {object}] }}");
    let project = Project::with_env(&env_of(&format!("[{list}]")));
    project.run(&["build", "prod"]).succeeds().prints("manifest 1: a Manifest");
    assert_eq!(project.tree("out/prod").into_keys().collect::<Vec<_>>(), ["main/A-a.yaml"]);
}
