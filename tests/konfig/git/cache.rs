//! What mirrors download and keep.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::*;
use crate::support::project::read_tree;
use crate::support::wait::until;

pub fn packs(controller: &Controller) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = entries(controller.cache_dir().join("git")).flat_map(|mirror| entries(mirror.join("pack")));
    files.filter(|file| file.extension().is_some_and(|end| end == "pack")).collect()
}

fn incompressible(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    std::iter::repeat_with(|| random.alphanumeric()).take(bytes).collect()
}

#[test]
fn neither_history_nor_files_that_are_held_are_downloaded() {
    let (server, repo, _, controller) = start();
    repo.commit("main", &[("large.txt", &incompressible(200_000))]);
    let source = repo.grow("main", 3000);
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let first = server.requests().downloaded_bytes;
    assert!((100_000..200_000).contains(&first), "{first} bytes");

    env.await_ready(&commit_web(&repo, "two"));
    let requests = server.requests();
    assert!(requests.downloaded_bytes - first < 5000 && requests.downloads == 2, "{requests:?}");
}

#[test]
fn a_change_takes_one_connection_to_fetch_and_one_to_push() {
    let (server, repo, source, controller) = start();
    let env = controller.apply("prod", spec_with(&repo, json!({ "interval": "1h" })));
    env.await_ready(&source);
    let (before, source) = (server.requests(), commit_web(&repo, "two"));
    env.reconcile();
    env.await_ready(&source);
    let after = server.requests();
    assert_eq!((after.listings - before.listings, after.pushes_tried - before.pushes_tried), (1, 1));
}

#[test]
fn an_idle_poll_is_one_listing_for_all_envs_and_no_download() {
    let (server, repo, source, controller) = start();
    let branch = |number| json!({ "target": { "branch": format!("rendered/{number}") } });
    let envs: Vec<_> = (0..8).map(|n| controller.apply(&format!("env-{n}"), spec_with(&repo, branch(n)))).collect();
    envs.iter().for_each(|env| drop(env.await_ready(&source)));

    let (before, started) = (server.requests(), std::time::Instant::now());
    until("some polls", || server.requests().listings >= before.listings + 4);
    let (after, polls) = (server.requests(), started.elapsed().as_secs() as usize + 2);
    assert!(after.listings - before.listings <= polls, "{after:?} after {before:?} in {polls} polls");
    assert_eq!((after.downloads, after.pushes_tried), (before.downloads, before.pushes_tried));
}

#[test]
fn a_damaged_or_missing_cache_is_fetched_again() {
    let (_server, repo, source, controller) = start();
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let rewrite = |file: &PathBuf, content: &[u8]| {
        fs::remove_file(file).unwrap();
        fs::write(file, content).unwrap();
    };
    let rot = |pack: &PathBuf| {
        let (time, mut content) = (fs::metadata(pack).unwrap().modified().unwrap(), fs::read(pack).unwrap());
        let end = content.len() - 20;
        content[12..end].fill(0xff);
        rewrite(pack, &content);
        fs::File::open(pack).unwrap().set_modified(time).unwrap();
    };
    let damages: [&dyn Fn(); 5] = [
        &|| packs(&controller).iter().for_each(|pack| fs::remove_file(pack).unwrap()),
        &|| packs(&controller).iter().for_each(|pack| rewrite(&pack.with_extension("idx"), b"rubbish")),
        &|| packs(&controller).iter().for_each(rot),
        &|| packs(&controller).iter().for_each(|pack| fs::write(pack.with_extension("pack.lock"), "").unwrap()),
        &|| until("the cache to be gone", || fs::remove_dir_all(controller.cache_dir()).is_ok()),
    ];
    for (number, damage) in damages.into_iter().enumerate() {
        assert!(!packs(&controller).is_empty());
        damage();
        env.await_ready(&commit_web(&repo, &format!("v{number}")));
        assert_has(&repo.read("rendered", WEB), &format!("v{number}"));
    }
    assert_eq!(repo.log("rendered").len(), 6);
}

#[test]
fn a_mirror_is_repacked_as_commits_keep_coming_without_downloading_anything_twice() {
    let (server, repo, _, controller) = start();
    repo.commit("main", &[("large.txt", &incompressible(200_000))]);
    let env = controller.apply("prod", spec_with(&repo, json!({ "interval": "1h" })));
    for number in 0..20 {
        let source = commit_web(&repo, &format!("v{number}"));
        env.reconcile();
        env.await_ready(&source);
    }
    until("the old packs to go", || packs(&controller).len() <= 12);
    assert!(server.requests().downloaded_bytes < 250_000, "{:?}", server.requests());
    assert!(read_tree(&controller.cache_dir().join("git")).len() <= 24);
    repo.git(&["fsck", "--strict"]);
}
