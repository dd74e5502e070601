//! The controller, on a real API server and a git server, all on this machine.

use std::cell::Cell;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::commands::workload;
use crate::measure::{Sample, in_turn, median, ms_since, row, run};
use crate::rig::{Rig, Sources};
use crate::support::git_repo::{Repo, git};
use crate::support::project::{Project, Run};
use crate::support::tools;

const SCRIPT: &str = "git -C source pull -q && helm template bench source > target/all.yaml && cd target &&
    git add -A && git -c user.name=Script -c user.email=script@example.com commit -qm Render && git push -q origin HEAD:rendered";

fn timed(work: impl FnOnce()) -> Sample {
    let started = Instant::now();
    work();
    Sample { ms: ms_since(started), peak_mib: 0.0 }
}

pub fn webhook() {
    let (rig, sources, chart, clones) = (Rig::start(), Sources::of(100), workload(100).tree("helm"), Project::empty());
    let (ours, theirs) = (rig.server.create("konfig"), rig.server.create("helm"));
    let first = ours.commit_tree("main", &sources.0);
    let env = rig.apply("prod", &ours, "rendered");
    env.await_ready(&first);
    theirs.commit_tree("main", &chart);
    theirs.commit("rendered", &[("all.yaml", "")]);
    for (branch, folder) in [("main", "source"), ("rendered", "target")] {
        run(git().args(["clone", "-q", "--branch", branch, &theirs.url()]).arg(clones.path(folder)));
    }
    let version = Cell::new(0);
    let controller = &mut || {
        let commit = sources.change(&ours, version.replace(version.get() + 1));
        let sample = timed(|| Rig::await_push(&ours, || rig.announce_push(&ours)));
        env.await_ready(&commit);
        sample
    };
    let script = &mut || {
        let values =
            String::from_utf8_lossy(&chart["values.yaml"]).replacen("v1.0.0", &format!("v2.{}", version.get()), 1);
        theirs.commit("main", &[("values.yaml", &values)]);
        run(tools::command("sh").args(["-c", SCRIPT]).current_dir(clones.root()))
    };
    let [ours, script] = in_turn(21, [controller, script]).map(|sample| sample.ms);
    row(
        "webhook to pushed commit, 100 apps",
        format_args!("konfig {ours:.0} ms; the script {script:.0} ms ({:.1}x)", script / ours),
    );
}

pub fn fleet() {
    const ENVS: usize = 1000;
    const IDLE: Duration = Duration::from_secs(120);
    let (mut rig, sources) = (Rig::start(), Sources::of(10));
    let repos: Vec<_> = (0..10).map(|number| rig.server.create(&format!("fleet-{number}"))).collect();
    let commits: Vec<_> = repos.iter().map(|repo| repo.commit_tree("main", &sources.0)).collect();
    rig.controller.stop();
    for number in 0..ENVS {
        rig.apply(&format!("env-{number}"), &repos[number % repos.len()], &format!("rendered/{number}"));
    }
    let cold = timed(|| {
        rig.controller.restart();
        rig.await_all_ready(ENVS, &commits);
    });
    let commits: Vec<_> = repos.iter().map(|repo| sources.change(repo, 0)).collect();
    let following = timed(|| {
        repos.iter().for_each(|repo| rig.announce_push(repo));
        rig.await_all_ready(ENVS, &commits);
    });
    let (cold, following, peak) = (cold.ms / 1000.0, following.ms / 1000.0, rig.memory_mib("VmHWM"));
    row(
        "1000 envs over 10 repositories, a branch each",
        format_args!("Ready from cold in {cold:.0} s; follow a commit in {following:.0} s; peak {peak:.0} MiB"),
    );

    let counters = || (rig.api_writes(), rig.controller.renders(), rig.server.requests(), rig.cpu_seconds());
    let before = counters();
    std::thread::sleep(IDLE);
    let after = counters();
    let (listings, downloads) = (after.2.listings - before.2.listings, after.2.downloads - before.2.downloads);
    let (writes, renders, share) = (after.0 - before.0, after.1 - before.1, (after.3 - before.3) / IDLE.as_secs_f64());
    row(
        "the same, idle for two intervals",
        format_args!(
            "{:.2}% of a core, {:.0} MiB; {listings} listings, {downloads} downloads, {renders} renders, {writes} API writes",
            share * 100.0,
            rig.memory_mib("VmRSS"),
        ),
    );
}

pub fn shared_branch() {
    const ENVS: usize = 50;
    let (rig, sources) = (Rig::start(), Sources::of(10));
    let repo = rig.server.create("shared");
    let first = repo.commit_tree("main", &sources.0);
    (0..ENVS).for_each(|number| _ = rig.apply(&format!("env-{number}"), &repo, "rendered"));
    rig.await_all_ready(ENVS, &[first]);
    let (before, commit) = (rig.server.requests().pushes_tried, sources.change(&repo, 0));
    let sample = timed(|| {
        rig.announce_push(&repo);
        rig.await_all_ready(ENVS, &[commit]);
    });
    let tried = rig.server.requests().pushes_tried - before;
    row(
        "50 envs on one branch, one source commit",
        format_args!("{tried} pushes tried, all Ready in {:.1} s", sample.ms / 1000.0),
    );
}

pub fn history() {
    let (rig, sources) = (Rig::start(), Sources::of(10));
    let [short, long] = [0, 49_999].map(|earlier| {
        let repo = rig.server.create(&format!("history-{earlier}"));
        if earlier > 0 {
            repo.grow("main", earlier);
        }
        repo.commit_tree("main", &sources.0);
        repo
    });
    let first_reconcile = |repo: &Repo| {
        // A controller of its own has nothing in its cache.
        let fresh = Rig::start();
        repo.git(&["update-ref", "-d", "refs/heads/rendered"]);
        timed(|| Rig::await_push(repo, || _ = fresh.apply("prod", repo, "rendered")))
    };
    let [short, long] = in_turn(9, [&mut || first_reconcile(&short), &mut || first_reconcile(&long)]).map(|it| it.ms);
    row(
        "first reconcile",
        format_args!("{short:.0} ms with 1 commit; {long:.0} ms with 50000 ({:.2} times)", long / short),
    );
}

pub fn soak() {
    let (rig, sources) = (Rig::start(), Sources::of(10));
    let repo = rig.server.create("soak");
    let first = repo.commit_tree("main", &sources.0);
    rig.apply("prod", &repo, "rendered").await_ready(&first);
    let cache_mib = || {
        // A folder may vanish under `du`, which then complains but still gives the total.
        let total = Run::of(Command::new("du").arg("-sk").arg(rig.controller.cache_dir())).stdout;
        total.split('\t').next().unwrap().parse::<f64>().unwrap() / 1024.0
    };
    for thousand in 0..5 {
        let mut samples = Vec::new();
        for version in thousand * 1000..(thousand + 1) * 1000 {
            sources.change(&repo, version);
            Rig::await_push(&repo, || rig.announce_push(&repo));
            samples
                .extend((version % 10 == 0).then(|| [rig.memory_mib("VmRSS"), rig.open_files() as f64, cache_mib()]));
        }
        let [memory, files, cache] = [0, 1, 2].map(|column| {
            let values = samples.iter().map(|sample| sample[column]);
            format!("{:.1} (most {:.1})", median(values.clone()), values.fold(0.0, f64::max))
        });
        row(
            &format!("source commits up to {}", (thousand + 1) * 1000),
            format_args!("memory {memory} MiB; open files {files}; cache {cache} MiB"),
        );
    }
}
