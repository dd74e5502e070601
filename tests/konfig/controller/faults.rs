//! The fault run: the leader of two replicas is killed or paused at random moments, while source commits and another
//! writer's commits keep arriving.
//!
//! `scripts/fault-run` runs it at length, through `FAULT_COUNT` and `FAULT_SEED`.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::operations::lease_of;
use super::{Scene, assert_has, env_file};
use crate::support::charts::Chart;
use crate::support::controller::Controller;
use crate::support::git_server::Repo;
use crate::support::project::{Project, Tree};
use crate::support::sops::{age_key, decrypt};
use crate::support::wait::{eventually, until};

/// Name and target branch. Three share a branch, and one publishes to its own source.
const ENVS: [(&str, &str); 4] = [("east", "rendered"), ("west", "rendered"), ("home", "main"), (VAULT, "rendered")];
/// The env that also has the two files below.
const VAULT: &str = "vault";
/// The files whose content is random, each with the source file that holds its input.
const PASSWORD: (&str, &str) = ("main/Secret-db.yaml", "values.json");
const CIPHERTEXT: (&str, &str) = ("main/SopsSecret-token.yaml", "plaintext.json");
const TEMPLATE: &str = "apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
stringData: {user: {{ .Values.user }}, password: p{{ randAlphaNum 16 }} }
";
/// After every so many faults the Lease is left to run out. After the others it is deleted, which is quicker and
/// harsher: a paused leader may then wake while its own time is not up.
const LEASE_RUNS_OUT_EVERY: u64 = 20;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Commits a random choice of ConfigMaps, each of which changes, so that a mixture of two renders would show. The input
/// of each random file changes along with them once in `rarity` times, and never back.
fn change_source(repo: &Repo, random: &mut Rng, rarity: u8) {
    let version = format!("v{}", random.u64(..));
    let state: Vec<_> = (0..9).filter(|_| random.bool()).map(|n| (format!("m{n}"), &version)).collect();
    let (state, input) = (json!(state).to_string(), json!(version).to_string());
    let inputs = [PASSWORD.1, CIPHERTEXT.1].into_iter().filter(|_| random.u8(0..rarity) == 0);
    repo.commit("main", &inputs.map(|path| (path, &*input)).chain([("state.json", &*state)]).collect::<Vec<_>>());
}

fn commit_envs(repo: &Repo, chart: &Chart, recipient: &str) {
    let random_files = format!(
        "Helm.release({{ {}, values: {{ user: read('{}') }} }}),
         secret('token', Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }}),
           SecretSource.literal({{ data: {{ key: read('{}') }} }}))",
        chart.pin(),
        PASSWORD.1,
        CIPHERTEXT.1
    );
    for (name, _) in ENVS {
        let more = if name == VAULT { &*random_files } else { "" };
        let code = env_file(&format!("[...read('state.json').map(([name, v]) => map(name, {{ v }})), {more}]"));
        let read = "const read = (path) => JSON.parse(fs.readFileSync(path, 'utf8'))";
        repo.commit("main", &[(&format!("env/{name}.ts"), &format!("{read}\n{code}"))]);
    }
}

/// Writes until told to stop, and gives the other writer's commits with their branches.
fn keep_writing(repo: &Repo, mut random: Rng, pace: Duration, stop: &AtomicBool) -> Vec<(&'static str, String)> {
    let mut commits = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        change_source(repo, &mut random, 6);
        thread::sleep(pace.mul_f64(random.f64()));
        let branch = if random.bool() { "rendered" } else { "main" };
        commits.push((branch, repo.commit(branch, &[(&format!("notes/{}", commits.len()), "another writer's")])));
        thread::sleep(pace.mul_f64(random.f64()));
    }
    commits
}

/// What `konfig build` gives for a source commit. That is the same for each env, but for the random files.
fn built(repo: &Repo, commit: &str) -> Tree {
    let project = Project::empty();
    for path in ["konfig.json", "state.json", "env/east.ts"] {
        project.write(path, repo.read(commit, path));
    }
    project.run(&["build", "east"]).succeeds();
    project.tree("out/east")
}

/// Without the random files.
fn published(repo: &Repo, commit: &str, env: &str) -> Tree {
    let mut files = repo.files(commit, &format!("out/{env}"));
    files.retain(|path, _| ![".konfig-env", "main/.gitkeep", PASSWORD.0, CIPHERTEXT.0].contains(&&**path));
    files
}

struct Rendered {
    commit: String,
    source: String,
}

/// The env's commits, oldest first.
fn history(repo: &Repo, branch: &str, env: &str) -> Vec<Rendered> {
    let log = repo.log(branch);
    let own = log.iter().rev().filter(|it| it.trailer("Konfig-Env").is_some_and(|it| it.ends_with(&format!("/{env}"))));
    own.map(|it| Rendered { commit: it.id.clone(), source: it.trailer("Konfig-Source-Commit").unwrap().to_owned() })
        .collect()
}

/// Checks that each commit of each env is the whole render of its source commit and nothing else, and that no source
/// commit is older than the one before. Gives the number of commits.
fn check_rendered_commits(repo: &Repo) -> usize {
    let (sources, mut builds, mut count) = (repo.log("main"), HashMap::new(), 0);
    for (env, branch) in ENVS {
        let mut age_before = usize::MAX;
        for Rendered { commit, source } in history(repo, branch, env) {
            let age = sources.iter().position(|it| it.id == source).unwrap();
            assert!(age <= age_before, "{commit} takes {env} back to {source}");
            let expected = builds.entry(age).or_insert_with(|| built(repo, &source));
            assert!(published(repo, &commit, env) == *expected, "{commit} is not the render of {source}");
            let touched = repo.git(&["diff-tree", "-r", "--root", "--no-commit-id", "--name-only", &commit]);
            assert!(
                !touched.is_empty() && touched.lines().all(|path| path.starts_with(&format!("out/{env}/"))),
                "{commit} touches {touched}"
            );
            (age_before, count) = (age, count + 1);
        }
    }
    count
}

/// Checks that a random file stays the same for as long as its input does, and that `reveal` finds the input in it. Gives
/// the number of commits that kept it.
fn check_random_file(repo: &Repo, (file, input): (&str, &str), reveal: impl Fn(&str) -> String) -> usize {
    let (mut first_texts, mut kept) = (HashMap::new(), 0);
    for Rendered { commit, source } in history(repo, "rendered", VAULT) {
        let input: String = serde_json::from_str(&repo.read(&source, input)).unwrap();
        let text = repo.read(&commit, &format!("out/{VAULT}/{file}"));
        if let Some(first) = first_texts.get(&input) {
            assert_eq!(text, *first, "{commit} renews {file}");
            kept += 1;
        } else {
            assert_has(&reveal(&text), &input);
            first_texts.insert(input, text);
        }
    }
    assert!(first_texts.len() > 1 && kept > 0, "{file} had {} inputs, and was kept {kept} times", first_texts.len());
    kept
}

/// Lets the leader work for a while, and then pauses it or kills it, with or without its cache.
fn cause_fault(number: u64, replicas: &mut [&mut Controller; 2], mut work_a_while: impl FnMut()) {
    let find_leader = || (0..2).find_map(|index| Some((index, lease_of(replicas[index])?))).ok_or("none");
    let (leader, lease) = eventually("a leader", find_leader);
    work_a_while();
    let is_pause = number.is_multiple_of(2);
    if is_pause {
        replicas[leader].signal(Signal::STOP);
    } else {
        replicas[leader].stop();
    }
    if !number.is_multiple_of(LEASE_RUNS_OUT_EVERY) {
        replicas[leader].cluster.request(Method::DELETE, &lease, None);
    }
    if number % 4 == 1 {
        let _ = fs::remove_dir_all(replicas[leader].cache_dir());
    }
    if is_pause {
        until("the other replica to take over", || lease_of(replicas[1 - leader]).is_some());
        work_a_while();
        replicas[leader].signal(Signal::CONT);
    } else {
        replicas[leader].launch();
    }
}

/// Stops the writer also when the test fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn kills_and_pauses_leave_only_complete_renders_in_order_and_keep_random_values() {
    let (faults, seed) = (setting("FAULT_COUNT", 8), setting("FAULT_SEED", 1));
    let replica = || Controller::setup().args(&["--leader-elect"]);
    let (mut scene, mut random) = (Scene::with(replica()), Rng::with_seed(seed));
    let mut second = replica().namespace(&scene.controller.namespace).start();
    let (repo, chart, (key, recipient)) = (scene.repo.clone(), Chart::with_template(TEMPLATE), age_key());
    change_source(&repo, &mut random, 1);
    commit_envs(&repo, &chart, &recipient);
    // The time of a first publication sets the pace, so that faults fall in every step on any machine.
    let start = Instant::now();
    let guards = json!({"maxDeletionPercent": 100, "allowPlaintextSecrets": ["shop/db"]});
    let envs = ENVS.map(|(name, branch)| scene.apply(name, json!({"target": {"branch": branch}, "guards": guards})));
    envs.iter().for_each(|env| _ = env.await_reason("Succeeded"));
    let pace = start.elapsed();

    let (stop, writers_random) = (AtomicBool::new(false), random.fork());
    let others = thread::scope(|scope| {
        let writer = scope.spawn(|| keep_writing(&repo, writers_random, pace, &stop));
        let stopper = StopOnDrop(&stop);
        for number in 1..=faults {
            println!("fault {number} of {faults} after {:.0?}", start.elapsed());
            let work_a_while = || thread::sleep(pace.mul_f64(random.f64() * 1.5));
            cause_fault(number, &mut [&mut scene.controller, &mut second], work_a_while);
        }
        drop(stopper);
        writer.join().unwrap()
    });

    let await_last_commit = || {
        for (env, (name, branch)) in envs.iter().zip(ENVS) {
            env.await_status("the last commit", |status| json!(repo.tip("main")) == status["sourceCommit"]);
            env.await_reason("Succeeded");
            assert!(published(&repo, branch, name) == built(&repo, "main"), "{name} is behind");
        }
    };
    await_last_commit();
    // Whatever the seed, the history then has a commit that must keep the random files, and one that must renew them.
    repo.commit("main", &[("state.json", r#"[["last", "v"]]"#)]);
    await_last_commit();
    change_source(&repo, &mut random, 1);
    await_last_commit();
    for branch in ["main", "rendered"] {
        let (kept, files) = (repo.log(branch).into_iter().map(|it| it.id).collect::<BTreeSet<_>>(), repo.tree(branch));
        for (number, (_, commit)) in others.iter().enumerate().filter(|(_, (on, _))| *on == branch) {
            assert!(kept.contains(commit) && files.contains_key(&format!("notes/{number}")), "{commit} was lost");
        }
    }
    let rendered = check_rendered_commits(&repo);
    assert!(rendered >= 3 * ENVS.len() && !others.is_empty());
    let passwords = check_random_file(&repo, PASSWORD, str::to_owned);
    let ciphertexts = check_random_file(&repo, CIPHERTEXT, |text| decrypt(text, &key));
    repo.git(&["fsck", "--strict"]);
    println!(
        "seed {seed}: {faults} faults, {rendered} rendered commits complete and in order, {} commits of the other writer \
         kept, the password kept {passwords} times and the ciphertext {ciphertexts} times",
        others.len()
    );
}
