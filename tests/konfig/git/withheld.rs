//! Git LFS pointers and submodules: content that konfig cannot get must never pass for absent.

use std::fs;

use super::*;
use crate::support::charts::Chart;
use crate::support::git_repo::git;
use crate::support::project::{Project, Run, env_of};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
                       oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 48213\n";
const YAML: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: vendor, namespace: web}\n";

/// An env that runs `code`, ignores any error, and renders nothing.
fn env_that_tries(code: &str) -> String {
    format!(
        "import * as fs from 'node:fs'\nimport {{ FileSystem }} from 'effect'\n{}",
        env_of(&format!(
            "[Manifest.make(() => Effect.gen(function* () {{ try {{ {code} }} catch {{}}; return [] }}).pipe(Effect.orElseSucceed(() => [])))]"
        ))
    )
}

#[track_caller]
fn run_git(project: &Project, args: &[&str]) {
    Run::of(git().args(args).current_dir(project.root())).succeeds();
}

/// Commits the project's files, with a submodule at each of `submodules` in place of what is there.
fn commit(project: &Project, submodules: &[&str]) {
    let listed: String = submodules.iter().map(|path| format!("[submodule \"{path}\"]\n\tpath = {path}\n")).collect();
    project.write(".gitmodules", listed);
    run_git(project, &["init", "--initial-branch=main"]);
    run_git(project, &["add", "--all"]);
    for path in submodules {
        run_git(project, &["rm", "-r", "--cached", "--ignore-unmatch", path]);
        run_git(project, &["update-index", "--add", "--cacheinfo", "160000", &"1".repeat(40), path]);
    }
    run_git(project, &["commit", "--allow-empty", "--message=Change files"]);
}

#[test]
fn reading_an_lfs_pointer_fails_by_every_route_from_disk_and_from_a_commit() {
    let importing = |line: &str| format!("{line}\n{}", env_of("[]"));
    let routes = [
        ("big.yaml", env_of("[Manifest.embedYaml({ path: 'big.yaml' })]")),
        ("big.yaml", env_that_tries("fs.readFileSync('big.yaml', 'utf8')")),
        ("big.yaml", env_that_tries("fs.readFileSync('link')")),
        ("big.yaml", env_that_tries("yield* (yield* FileSystem.FileSystem).readFileString('big.yaml')")),
        ("big.ts", importing("import '../big.ts'")),
        ("big.ts", importing("await import('../big.ts').catch(() => {})")),
        ("big.json", importing("import big from '../big.json'; console.log(big)")),
        ("konfig.json", env_of("[]")),
        ("env/prod.ts", env_of("[]")),
    ];
    for (file, env) in routes {
        let project = Project::with_env(&env);
        std::os::unix::fs::symlink("big.yaml", project.path("link")).unwrap();
        project.write(file, POINTER);
        commit(&project, &[]);
        project.run(&["build", "prod"]).fails().prints("FileUnavailable").prints("Git LFS pointer");
        project.write("konfig.json", CONFIG).write("env/prod.ts", env_of("[]"));
        project.run(&["diff", "prod", "--against", "HEAD"]).fails().prints("cannot render HEAD").prints("LFS pointer");
    }
}

#[test]
fn a_pointer_is_not_given_to_a_program_or_a_script_as_the_file() {
    let imports =
        "import { runKubeseal } from '@konfig.ts/sealed-secrets'\nimport { sopsDecrypt } from '@konfig.ts/sops'";
    let chart = Chart::with_template(YAML);
    let project = Project::with_env("");
    project.write("big", POINTER);
    for env in [
        env_that_tries("yield* runKubeseal({ plainSecretYaml: 'a: b', certPath: 'big', scope: 'strict' })"),
        env_that_tries("yield* sopsDecrypt({ file: 'big' })"),
        env_of(&format!("[Helm.release({{ {}, extraOpts: ['--set-file', 'text=big'] }})]", chart.pin())),
    ] {
        project.write("env/prod.ts", format!("{imports}\n{env}"));
        project.run(&["build", "prod"]).fails().prints("big: the file is a Git LFS pointer");
    }
    project.write("script.ts", "import * as fs from 'node:fs'\ntry { fs.readFileSync('big') } catch {}");
    project.run(&["run", "script.ts"]).fails().prints("big: the file is a Git LFS pointer");
}

#[test]
fn a_path_in_a_submodule_fails_by_every_route_in_a_commit_and_in_a_clone_that_lacks_it() {
    let importing = |line: &str| format!("{line}\n{}", env_of("[]"));
    let envs = [
        env_of("[Manifest.embedYaml({ path: 'lib/vendor/a.yaml' })]"),
        env_that_tries("fs.existsSync('lib/vendor/a.yaml')"),
        env_that_tries("fs.existsSync('lib/vendor/deep/er.yaml')"),
        env_that_tries("fs.existsSync('to-file')"),
        env_that_tries("fs.existsSync('to-folder/a.yaml')"),
        env_that_tries("fs.statSync('lib/vendor/a.yaml')"),
        env_that_tries("fs.readFileSync('lib/vendor/a.yaml')"),
        env_that_tries("fs.readdirSync('lib/vendor')"),
        env_that_tries("yield* (yield* FileSystem.FileSystem).readDirectory('lib', { recursive: true })"),
        importing("import '../lib/vendor'"),
        importing("import 'vendored'"),
        importing("await import('../lib/vendor/index.ts').catch(() => {})"),
    ];
    for env in envs {
        let project = Project::with_env(&env);
        project.write("lib/vendor/a.yaml", YAML).write("lib/vendor/index.ts", "");
        project.write("package.json", r#"{"workspaces": ["lib/*"]}"#);
        project.write("lib/vendor/package.json", r#"{"name": "vendored"}"#);
        std::os::unix::fs::symlink("lib/vendor/a.yaml", project.path("to-file")).unwrap();
        std::os::unix::fs::symlink("lib/vendor", project.path("to-folder")).unwrap();
        commit(&project, &["lib/vendor"]);
        project.run(&["build", "prod"]).succeeds();
        project
            .run(&["diff", "prod", "--against", "HEAD"])
            .fails()
            .prints("submodule `lib/vendor`, which is not fetched");

        fs::remove_dir_all(project.path("lib/vendor")).unwrap();
        fs::create_dir(project.path("lib/vendor")).unwrap();
        project.run(&["build", "prod"]).fails().prints("submodule `lib/vendor`, which is not checked out");
    }
}

#[test]
fn an_env_in_a_submodule_is_not_taken_for_a_new_one() {
    let project = Project::with_env(&env_of("[]"));
    commit(&project, &["env"]);
    project.run(&["diff", "prod", "--against", "HEAD"]).fails().prints("submodule `env`").never_prints("has no env");
}

#[test]
fn a_project_that_only_lies_beside_pointers_and_submodules_renders() {
    let seen = "[fs.readdirSync('lib'), fs.existsSync('lib/a'), fs.existsSync('big'), fs.statSync('big').size, own]";
    let object = format!(
        "{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: 'c' }}, data: {{ seen: {seen}.join(' ') }} }}"
    );
    let project = Project::with_env(&format!(
        "import * as fs from 'node:fs'\nimport own from 'own'\n{}",
        env_of(&format!("[{object}]"))
    ));
    project.write("big", POINTER).write("package.json", r#"{"workspaces": ["lib/*"]}"#);
    project.write("lib/b/package.json", r#"{"name": "own"}"#).write("lib/b/index.ts", "export default 'mine'");
    commit(&project, &["lib/a"]);
    fs::create_dir(project.path("lib/a")).unwrap();
    project.run(&["build", "prod"]).succeeds();
    assert_has(&project.read("out/prod/main/ConfigMap-c.yaml"), "a,b true true 48213 mine");
    project.run(&["diff", "prod", "--against", "HEAD"]).succeeds();
}

#[test]
fn a_commit_that_only_moves_a_file_into_lfs_or_a_submodule_publishes_nothing() {
    let (_server, repo, _, controller) = start();
    let embedded = "['vendor/a.yaml', 'other/b.yaml'].filter(existsSync).map((path) => Manifest.embedYaml({ path }))";
    let project = Project::with_env(&format!("import {{ existsSync }} from 'node:fs'\n{}", env_of(embedded)));
    let push = |content: &str, submodules: &[&str]| {
        fs::remove_dir_all(project.path(".git")).ok();
        commit(project.write("vendor/a.yaml", content), submodules);
        run_git(&project, &["push", "--force", &repo.url(), "main"]);
        repo.tip("main").unwrap()
    };
    let source = push(YAML, &[]);
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let published = repo.tip("rendered");
    for (content, submodules, expected) in [
        (POINTER, &[][..], "vendor/a.yaml: the file is a Git LFS pointer"),
        (YAML, &["vendor"], "submodule `vendor`"),
        (YAML, &["other"], "submodule `other`"),
    ] {
        push(content, submodules);
        assert_has(&env.await_reason("FileUnavailable"), expected);
        assert_eq!(repo.tip("rendered"), published);
        env.await_ready(&push(YAML, &[]));
    }

    push(YAML, &["other"]);
    for (name, path) in [("at", "other"), ("below", "other/infra")] {
        let env = controller.apply(name, spec_with(&repo, json!({ "source": { "path": path } })));
        assert_has(&env.await_reason("FileUnavailable"), "submodule `other`");
    }
}
