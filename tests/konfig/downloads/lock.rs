//! `konfig lock` and `konfig helm fetch`.

use serde_json::{Value, json};

use super::Desk;
use crate::support::chart_server::{ChartServer, release};
use crate::support::http_server::Response;
use crate::support::project::{Run, env_of};
use crate::support::tools;

fn lock_of(desk: &Desk) -> Value {
    serde_json::from_str(&desk.project.read("konfig.lock")).unwrap()
}

fn locked_charts(desk: &Desk) -> Vec<String> {
    lock_of(desk)["charts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["chart"].as_str().unwrap().to_owned())
        .collect()
}

/// An env that pulls the chart that is named like its cluster. `absent` is the expression for no cluster.
fn env_by_cluster(repo: &ChartServer, absent: &str) -> String {
    let url = repo.url();
    env_of(&format!(
        "[Manifest.make((ctx) => Helm.release({{ repo: '{url}', chart: ctx.cluster ?? {absent}, version: '1.0.0' }}).render(ctx))]"
    ))
}

#[test]
fn the_lock_has_the_charts_of_every_env_and_their_dependencies_and_no_login() {
    let repo = ChartServer::start();
    let [web, db, cache] = ["web", "db", "cache"].map(|name| format!("sha256:{}", repo.publish(name, "1.0.0", "x")));
    let with_login = repo.url().replace("//", "//robot:hunter2@");
    let desk = Desk::with(&[release(&with_login, "web", "1.0.0", ""), "Helm.release({ path: 'own' })".to_owned()]);
    let dependency = format!("{{name: db, version: '^1', repository: '{}'}}", repo.url());
    desk.project.write(
        "own/Chart.yaml",
        format!("{{apiVersion: v2, name: own, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    let in_code = release(&repo.url(), "cache", "1.0.0", &format!("digest: '{cache}'"));
    desk.project.write("env/staging.ts", env_of(&format!("[{in_code}]")));

    desk.run(&["lock"])
        .succeeds()
        .prints("Added db@^1")
        .prints("3 chart(s)")
        .never_prints("warning")
        .never_prints("hunter2");
    let charts = json!([
        {"chart": "cache", "repo": repo.url(), "version": "1.0.0", "digest": cache},
        {"chart": "db", "repo": repo.url(), "version": "^1", "resolved": "1.0.0", "digest": db},
        {"chart": "web", "repo": repo.url(), "version": "1.0.0", "digest": web},
    ]);
    assert_eq!(lock_of(&desk), json!({"lockVersion": 1, "charts": charts}));
    let written = desk.project.read("konfig.lock");
    desk.run(&["lock", "--check"]).succeeds();
    desk.run(&["lock"]).succeeds().never_prints("Added");
    assert_eq!(desk.project.read("konfig.lock"), written);

    let asked = repo.asked().len();
    desk.build().succeeds().never_prints("warning");
    assert_eq!(repo.asked().len(), asked);
}

#[test]
fn check_names_each_stale_entry_with_its_line_and_writes_nothing() {
    let repo = ChartServer::start();
    _ = ["1.0.0", "2.0.0"].map(|version| repo.publish("web", version, "x"));
    let desk = Desk::with(&[release(&repo.url(), "web", "1.0.0", "")]);
    desk.run(&["lock", "--check"]).fails().prints("is not in konfig.lock").prints("env/prod.ts:3:");
    assert!(!desk.project.path("konfig.lock").exists());

    desk.run(&["lock"]).succeeds();
    let written = desk.project.read("konfig.lock");
    desk.set(&[release(&repo.url(), "web", "2.0.0", "")]);
    desk.run(&["lock", "--check"]).fails().prints("web@2.0.0").prints("env/prod.ts:3:").prints("no env pulls it");
    assert_eq!(desk.project.read("konfig.lock"), written);
    desk.run(&["lock"]).succeeds().prints("Removed web@1.0.0").prints("Added web@2.0.0");
    desk.run(&["lock", "--check"]).succeeds();
}

#[test]
fn a_range_stays_where_it_is_locked_until_it_is_updated() {
    let repo = ChartServer::start();
    let publish = |version| ["web", "db"].map(|name| repo.publish(name, version, "x"));
    publish("1.0.0");
    let desk = Desk::with(&["web", "db"].map(|name| release(&repo.url(), name, "^1", "")));
    let built_after = |args: &[&str]| {
        desk.run(args).succeeds();
        desk.empty_cache().build().succeeds();
        [desk.says("web"), desk.says("db")]
    };
    desk.run(&["lock"]).succeeds();
    publish("1.1.0");
    assert_eq!(built_after(&["lock", "--check"]), ["web 1.0.0 x", "db 1.0.0 x"]);
    assert_eq!(built_after(&["lock"]), ["web 1.0.0 x", "db 1.0.0 x"]);
    assert_eq!(built_after(&["lock", "--update", "web"]), ["web 1.1.0 x", "db 1.0.0 x"]);
    assert_eq!(built_after(&["lock", "--update"]), ["web 1.1.0 x", "db 1.1.0 x"]);
    desk.run(&["lock", "--update", "wbe"]).fails().prints("no env pulls a chart named \"wbe\"");
}

#[test]
fn another_archive_under_a_locked_version_fails_a_build_and_is_locked_only_with_a_warning() {
    let repo = ChartServer::start();
    let first = repo.publish("web", "1.0.0", "first");
    let desk = Desk::with(&[release(&repo.url(), "web", "1.0.0", "")]);
    desk.run(&["lock"]).succeeds();
    let second = repo.publish("web", "1.0.0", "second");
    desk.empty_cache().build().fails().prints("does not have the digest in konfig.lock").prints("env/prod.ts:3:");
    assert!(!desk.project.path("out").exists());
    desk.run(&["lock", "--check"]).fails().prints(&first).prints(&second);
    desk.run(&["lock"]).succeeds().prints("warning").prints(&first).prints(&second);
    desk.build().succeeds();
    assert_eq!(desk.says("web"), "web 1.0.0 second");
}

#[test]
fn the_lock_is_left_alone_if_an_env_or_a_download_fails() {
    let repo = ChartServer::start();
    repo.publish("web", "1.0.0", "x");
    let desk = Desk::with(&[release(&repo.url(), "web", "1.0.0", "")]);
    desk.run(&["lock"]).succeeds();
    let written = desk.project.read("konfig.lock");
    desk.set(&[release(&repo.url(), "web", "2.0.0", "")])
        .run(&["lock"])
        .fails()
        .prints("not found")
        .prints("env/prod.ts:3:");
    desk.set(&["nothing.here".to_owned()]).run(&["lock"]).fails().prints("cannot tell which charts env 'prod' pulls");
    desk.run(&["lock", "--env", "absent"]).fails().prints("env 'absent' has no entry file");
    assert_eq!(desk.project.read("konfig.lock"), written);
}

#[test]
fn the_lock_remembers_the_clusters_that_it_was_made_for() {
    let repo = ChartServer::start();
    _ = ["eu", "us", "plain"].map(|name| repo.publish(name, "1.0.0", "x"));
    for (absent, expected) in [("'plain'", &["eu", "plain", "us"][..]), ("needsCluster()", &["eu", "us"])] {
        let desk = Desk::with(&[]);
        desk.project.write("env/prod.ts", env_by_cluster(&repo, absent));
        for args in [&["lock", "--cluster", "eu"][..], &["lock", "--env", "prod", "--cluster", "us"], &["lock"]] {
            desk.run(args).succeeds();
        }
        assert_eq!(locked_charts(&desk), expected);
        desk.empty_cache().run(&["helm", "fetch", "--all"]).succeeds().prints("us@1.0.0 for env 'prod' --cluster us");
    }
}

#[test]
fn fetch_gets_the_charts_of_the_envs_so_that_a_build_needs_no_repository() {
    let repo = ChartServer::start();
    let digest = repo.publish("web", "1.0.0", "x");
    let desk = Desk::with(&[release(&repo.url(), "web", "1.0.0", &format!("digest: '{digest}'"))]);
    desk.project.write("env/broken.ts", "export default nothing");
    let fetch = || desk.run(&["helm", "fetch", "--all"]);
    fetch().succeeds().prints("Fetched web@1.0.0 for env 'prod'").prints("env 'broken' failed");
    assert!(!desk.project.path("out").exists());
    repo.guard(|_| Some(Response::status(503)));
    desk.build().succeeds();
    assert_eq!(desk.says("web"), "web 1.0.0 x");

    desk.empty_cache();
    fetch().fails().prints("503").prints("env/prod.ts:3:").never_prints("Done");
    desk.set(&[]);
    fetch().succeeds().prints("found no chart to fetch");
}

#[test]
fn archives_that_git_ignores_do_not_take_a_dependency_out_of_the_lock() {
    let repo = ChartServer::start();
    repo.publish("db", "1.0.0", "x");
    let desk = Desk::with(&["Helm.release({ path: 'own' })".to_owned()]);
    // helm takes the lock's digest after it has put a folded `condition` on one line.
    let dependency =
        format!("- name: db\n  version: 1.0.0\n  repository: {}\n  condition: >\n    a.on,\n    b.on\n", repo.url());
    desk.project
        .write("own/Chart.yaml", format!("apiVersion: v2\nname: own\nversion: 1.0.0\ndependencies:\n{dependency}"));
    Run::of(desk.helm(&["dependency", "update"]).arg(desk.project.path("own"))).succeeds();
    Run::of(tools::command("git").arg("init").current_dir(desk.project.root())).succeeds();
    desk.run(&["lock"]).succeeds().prints("0 chart(s)");
    desk.project.write(".gitignore", "*.tgz");
    desk.run(&["lock"]).succeeds();
    assert_eq!(locked_charts(&desk), ["db"]);
}

#[test]
fn a_full_cache_does_not_hide_a_lost_repository_or_version_from_the_lock() {
    let repo = ChartServer::start();
    repo.publish("web", "1.0.0", "x");
    let desk = Desk::with(&[release(&repo.url(), "web", "^1", "")]);
    desk.run(&["lock"]).succeeds();
    repo.put("/index.yaml", "entries: {web: [{version: 1.1.0, urls: [new.tgz]}]}");
    desk.run(&["lock"]).fails().prints("konfig lock --update web");
    repo.guard(|_| Some(Response::status(404)));
    desk.run(&["lock", "--check"]).fails().prints("404");
}
