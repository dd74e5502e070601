//! The fault run: SIGKILL at random moments, while source commits and another writer's commits keep arriving.
//!
//! `scripts/fault-run` runs it at length, through `FAULT_KILLS` and `FAULT_SEED`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use serde_json::json;

use super::Scene;
use crate::support::git_server::Repo;
use crate::support::project::{Project, Tree, env_of};

/// Name and target branch. Two share a branch, and one publishes to its own source.
const ENVS: [(&str, &str); 3] = [("east", "rendered"), ("west", "rendered"), ("home", "main")];
const MANIFESTS: &str = "state.map(([name, v]) => \
    Manifest.make(() => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { v } })))";

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Commits a random choice of ConfigMaps, each of which changes, so that a mixture of two renders would show.
fn change_source(repo: &Repo, random: &mut Rng) {
    let version = random.u64(..).to_string();
    let state: Vec<_> = (0..9).filter(|_| random.bool()).map(|n| (format!("m{n}"), &version)).collect();
    repo.commit("main", &[("state.json", &json!(state).to_string())]);
}

/// Writes until told to stop, and gives the other writer's commits with their branches.
fn keep_writing(repo: &Repo, mut random: Rng, pace: Duration, stop: &AtomicBool) -> Vec<(&'static str, String)> {
    let mut commits = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        change_source(repo, &mut random);
        thread::sleep(pace.mul_f64(random.f64()));
        let branch = if random.bool() { "rendered" } else { "main" };
        commits.push((branch, repo.commit(branch, &[(&format!("notes/{}", commits.len()), "another writer's")])));
        thread::sleep(pace.mul_f64(random.f64()));
    }
    commits
}

/// What `konfig build` gives for a source commit.
fn built(repo: &Repo, commit: &str, env: &str) -> Tree {
    let project = Project::empty();
    for path in ["konfig.json", "state.json", &format!("env/{env}.ts")] {
        project.write(path, repo.read(commit, path));
    }
    project.run(&["build", env]).succeeds();
    project.tree(&format!("out/{env}"))
}

fn published(repo: &Repo, commit: &str, env: &str) -> Tree {
    let mut files = repo.files(commit, &format!("out/{env}"));
    files.retain(|path, _| path != ".konfig-env" && !path.ends_with("/.gitkeep"));
    files
}

/// Checks each rendered commit of a branch, and gives their number.
fn check_rendered_commits(repo: &Repo, branch: &str) -> usize {
    let log = repo.log(branch);
    let rendered: Vec<_> =
        log.iter().filter_map(|it| Some((it, it.trailer("Konfig-Env")?.split_once('/')?.1))).collect();
    for (commit, env) in &rendered {
        let source = commit.trailer("Konfig-Source-Commit").unwrap();
        assert!(
            published(repo, &commit.id, env) == built(repo, source, env),
            "{} is not the render of {source}",
            commit.id
        );
        let touched = repo.git(&["diff-tree", "-r", "--root", "--no-commit-id", "--name-only", &commit.id]);
        assert!(
            !touched.is_empty() && touched.lines().all(|path| path.starts_with(&format!("out/{env}/"))),
            "{} touches {touched}",
            commit.id
        );
    }
    rendered.len()
}

/// Stops the writer also when the test fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn a_kill_at_any_moment_leaves_only_complete_renders_and_loses_no_commit() {
    let (kills, seed) = (setting("FAULT_KILLS", 10), setting("FAULT_SEED", 1));
    let (mut scene, mut random) = (Scene::start(), Rng::with_seed(seed));
    let repo = scene.repo.at(scene.repo.url());
    change_source(&repo, &mut random);
    let env_file = format!("import state from '../state.json'\n{}", env_of(MANIFESTS));
    for (name, _) in ENVS {
        repo.commit("main", &[(&format!("env/{name}.ts"), &env_file)]);
    }
    // The time of a first publication sets the pace, so that kills fall in every step on any machine.
    let start = Instant::now();
    let envs = ENVS.map(|(name, branch)| scene.apply(name, json!({"target": {"branch": branch}})));
    envs.iter().for_each(|env| _ = env.await_reason("Succeeded"));
    let pace = start.elapsed();

    let (stop, writers_random) = (AtomicBool::new(false), random.fork());
    let others = thread::scope(|scope| {
        let writer = scope.spawn(|| keep_writing(&repo, writers_random, pace, &stop));
        let stopper = StopOnDrop(&stop);
        for kill in 1..=kills {
            println!("kill {kill} of {kills} after {:.0?}", start.elapsed());
            scene.controller.stop();
            if random.u8(0..5) == 0 {
                let _ = fs::remove_dir_all(scene.controller.cache_dir());
            }
            scene.controller.launch();
            thread::sleep(pace.mul_f64(random.f64() * 1.5));
        }
        drop(stopper);
        writer.join().unwrap()
    });

    scene.controller.restart();
    for (env, (name, branch)) in envs.iter().zip(ENVS) {
        env.await_status("the last commit", |status| json!(repo.tip("main")) == status["sourceCommit"]);
        env.await_reason("Succeeded");
        assert!(published(&repo, branch, name) == built(&repo, "main", name), "{name} is behind");
    }
    for branch in ["main", "rendered"] {
        let (kept, files) = (repo.log(branch).into_iter().map(|it| it.id).collect::<BTreeSet<_>>(), repo.tree(branch));
        for (number, (_, commit)) in others.iter().enumerate().filter(|(_, (on, _))| *on == branch) {
            assert!(kept.contains(commit) && files.contains_key(&format!("notes/{number}")), "{commit} was lost");
        }
    }
    let rendered = check_rendered_commits(&repo, "main") + check_rendered_commits(&repo, "rendered");
    assert!(rendered >= 2 * ENVS.len() && !others.is_empty());
    repo.git(&["fsck", "--strict"]);
    println!(
        "seed {seed}: {kills} kills, {rendered} rendered commits complete, {} commits of the other writer kept",
        others.len()
    );
}
