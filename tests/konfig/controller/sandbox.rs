//! Repository code that goes wrong fails its own env and nothing else.

use std::fs;
use std::sync::mpsc;

use rustix::process::Signal;
use serde_json::json;

use super::{NO_RENDER_TIMEOUT, Scene, assert_has, await_failure, conditions};
use crate::support::charts::Chart;
use crate::support::controller::{Controller, Env};
use crate::support::daemon::{Process, processes};
use crate::support::env::spec_with;
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::{Project, read_tree};
use crate::support::wait::{DEADLINE, eventually, until};

const LOOP: &str = "{ for (;;) {} }";
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: from-chart\n";

pub fn renders_of(controller: &Controller) -> Vec<u32> {
    controller.children("sandbox")
}

/// The render process, and the `helm <verb>` that it runs.
fn await_helm(controller: &Controller, verb: &str) -> (u32, u32) {
    eventually("helm to run", || {
        let renders = renders_of(controller);
        let is_helm = |it: &Process| renders.contains(&it.group) && it.command.contains(&format!("helm {verb}"));
        processes().find(is_helm).map(|helm| (helm.group, helm.id)).ok_or("none")
    })
}

fn await_end_of_group(group: u32) {
    until("the render's processes to end", || processes().all(|process| process.group != group));
}

/// A chart that keeps helm busy for hours, in little memory.
fn endless_chart() -> Chart {
    Chart::with_template("{{ $n := until 10000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}")
}

fn release(chart: &Chart, options: &str) -> String {
    format!("[Helm.release({{ {}, values: {{}}, {options} }})]", chart.pin())
}

#[test]
fn code_past_a_limit_fails_its_own_env_and_a_fix_heals_it() {
    // With less memory, the parser would pass that limit before it had filled its stack.
    let scene = Scene::with(Controller::setup().args(&["--render-memory=128Mi"]));
    let greedy_chart = Chart::with_template(
        "{{ $all := list }}{{ range until 100000 }}{{ $all = append $all (repeat 9999999 \"x\") }}{{ end }}",
    );
    let allocation = "{ const all = []; for (;;) all.push(new Uint8Array(2 ** 24).fill(1)) }";
    let output =
        "{ const v = 'x'.repeat(1024).repeat(1024); return Array.from({ length: 33 }, (_, n) => map(`m${n}`, { v })) }";
    // Each case names its limit, because the time limit has the same reason and ends whatever the others let through.
    let cases = [
        ("allocation", allocation.to_owned(), "memory"),
        ("recursion", "{ const down = (n) => down(n + 1) + 1; return down(0) }".to_owned(), "call stack size"),
        ("brackets", format!("{}{}", "[".repeat(200_000), "]".repeat(200_000)), "brackets nest deeper"),
        ("operators", format!("{}0", "!".repeat(2_000_000)), "overflowed its stack"),
        ("output", output.to_owned(), "--render-memory"),
        ("helm", release(&greedy_chart, ""), "--render-memory"),
    ];
    for (name, code, _) in &cases {
        scene.commit_env(name, code);
    }
    let commit = scene.commit("[map('a')]");
    let envs = cases.each_ref().map(|(name, ..)| scene.apply(name, json!({})));
    scene.apply("prod", json!({})).await_ready(&commit);
    for (env, (name, _, limit)) in envs.iter().zip(&cases) {
        let (reason, message) = await_failure(env, &commit);
        assert_eq!(reason, "RenderLimitExceeded", "{name}: {message}");
        assert!(message.contains(limit), "{name}: {message}");
    }
    assert!(scene.repo.tree("rendered").keys().all(|path| path.starts_with("out/prod/")));

    envs[1..].iter().for_each(|env| env.delete());
    envs[0].await_ready(&scene.commit_env("allocation", "[map('a')]"));
}

#[test]
fn at_the_deadline_the_render_is_killed_with_its_helm_and_is_not_tried_again_at_each_poll() {
    let (scene, chart) = (Scene::with(Controller::setup().args(&["--render-timeout=6s"])), endless_chart());
    scene.commit_env("looping", LOOP);
    let commit = scene.commit(&release(&chart, ""));
    let envs = [scene.apply("prod", json!({})), scene.apply("looping", json!({}))];
    let (group, _) = await_helm(&scene.controller, "template");
    for env in envs {
        let expected =
            ("RenderLimitExceeded".to_owned(), "the render took longer than 6s (--render-timeout)".to_owned());
        assert_eq!(await_failure(&env, &commit), expected);
    }
    await_end_of_group(group);
    scene.await_poll();
    assert_eq!(renders_of(&scene.controller), [0; 0]);
    assert_eq!(scene.controller.renders(), 2, "each env is rendered once");
    let work = scene.controller.cache_dir().join("work");
    // These renders need not leave a file in their folders, so the folders themselves are counted too.
    let scratch = fs::read_dir(&work).unwrap().next().unwrap().unwrap().path().join("scratch");
    until("the scratch folders to go", || fs::read_dir(&scratch).unwrap().count() == 0 && read_tree(&work).is_empty());
}

#[test]
fn a_render_has_none_of_the_controllers_environment_and_dies_with_it() {
    let setup = Controller::setup().variable("AWS_SECRET_ACCESS_KEY", "of-the-controller");
    let (scene, chart) = (Scene::with(setup.variable("KONFIG_WEBHOOK_SECRET", "of-the-controller")), endless_chart());
    let env = scene.publish("[map('seen', { names: `(${Object.keys(process.env)})` })]", json!({}));
    assert_has(&scene.published("ConfigMap-seen.yaml"), "names: ()");

    scene.controller.secret("keys", &[("SOPS_AGE_KEY", "for-sops-alone")]);
    env.patch(json!({"spec": {"envFrom": [{"secretRef": {"name": "keys"}}]}}));
    scene.commit(&release(&chart, ""));
    let (render, helm) = await_helm(&scene.controller, "template");
    for process in [render, helm] {
        let environment = fs::read_to_string(format!("/proc/{process}/environ")).unwrap();
        assert!(
            ["of-the-controller", "for-sops-alone", "KUBECONFIG"].iter().all(|it| !environment.contains(it)),
            "{environment}"
        );
    }
    scene.controller.signal(Signal::KILL);
    await_end_of_group(render);
}

#[test]
fn a_render_that_crashes_is_reported_and_one_that_is_superseded_is_ended() {
    let scene = Scene::with(Controller::setup().args(&[NO_RENDER_TIMEOUT]));
    let commit = scene.commit(LOOP);
    let env = scene.apply("prod", json!({}));
    let await_render = || eventually("a render", || renders_of(&scene.controller).pop().ok_or("none"));
    let first = await_render();
    env.patch(json!({"spec": {"suspend": true}}));
    await_end_of_group(first);

    env.patch(json!({"spec": {"suspend": false}}));
    let second = rustix::process::Pid::from_raw(await_render() as i32).unwrap();
    rustix::process::kill_process(second, Signal::ABORT).unwrap();
    let (reason, message) = await_failure(&env, &commit);
    assert_eq!(reason, "RenderLimitExceeded");
    assert_has(&message, "crashed");
}

#[test]
fn no_path_leads_out_of_the_tree_and_no_command_runs() {
    let (scene, chart, outside) = (Scene::start(), Chart::with_template(CONFIG_MAP), Project::empty());
    let private = format!("{CONFIG_MAP}data: {{ text: top-secret }}\n");
    let file = outside.write("private.yaml", private).path("private.yaml").display().to_string();
    outside.write("private.ts", "export const text = 'top-secret'");
    scene.repo.symlink("main", "link.yaml", &file);
    scene.repo.symlink("main", "folder", &format!("../..{}", outside.root().display()));
    let ran = outside.path("ran").display().to_string();
    let literal = "SecretSource.literal({ data: { key: 'value' } })";
    let cases = [
        ("absolute", format!("[map('a', {{ v: fs.readFileSync('{file}', 'utf8') }})]"), "EACCES"),
        ("upward", format!("[Manifest.embedYaml({{ path: '../..{file}' }})]"), "outside"),
        ("link", "[Manifest.embedYaml({ path: 'link.yaml' })]".to_owned(), "outside"),
        ("listing", "fs.readdirSync('folder').map((name) => map(name))".to_owned(), "EACCES"),
        (
            "import",
            "[Manifest.make(() => Effect.promise(() => import('../folder/private.ts')))]".to_owned(),
            "private.ts",
        ),
        ("values", release(&chart, &format!("extraOpts: ['--values', '{file}']")), "outside"),
        ("renderer", release(&chart, "extraOpts: ['--post-renderer', 'touch']"), "HelmOptionNotAllowed"),
        (
            "local-chart",
            format!("[Helm.release({{ {}, values: {{}} }})]", chart.pin_at("file:///charts")),
            "UrlNotAllowed",
        ),
        (
            "certificate",
            format!("[secret('s', SealedSecrets.backend({{ certPath: '{file}' }}), {literal})]"),
            "outside",
        ),
        (
            "command",
            format!(
                "[secret('s', NativeSecret.backend(), SecretSource.fromCommand({{ keys: ['key'], run: () => ({{ cmd: 'touch', args: ['{ran}'] }}) }}))]"
            ),
            "CommandNotAllowed",
        ),
    ];
    let [.., commit] = cases.each_ref().map(|(name, code, _)| scene.commit_env(name, code));
    let envs = cases.each_ref().map(|(name, ..)| scene.apply(name, json!({"interval": "1h"})));
    for (env, (name, _, cause)) in envs.iter().zip(&cases) {
        let (reason, message) = await_failure(env, &commit);
        assert!(
            format!("{reason}: {message}").contains(cause) && !message.contains("top-secret"),
            "{name}: {reason}: {message}"
        );
    }
    assert_eq!((scene.tip(), outside.path("ran").exists()), (None, false));
}

#[test]
fn charts_come_only_from_allowed_hosts() {
    let chart = Chart::with_template(CONFIG_MAP);
    let scene = Scene::with(Controller::setup().args(&["--allowed-hosts=git.example.com,127.0.0.1"]));
    let env = scene.publish(&release(&chart, ""), json!({}));
    let by_name = chart.pin_at(&format!("http://localhost:{}", chart.server.port));
    let (_, message) = await_failure(&env, &scene.commit(&format!("[Helm.release({{ {by_name}, values: {{}} }})]")));
    assert_has(&message, "localhost is not among --allowed-hosts");
}

#[test]
fn a_chart_that_one_namespace_downloaded_is_not_there_for_another() {
    let label = format!("test={}", fastrand::u64(..));
    let (scene, chart) = (Scene::with(Controller::setup().every_namespace(&label)), Chart::with_template(CONFIG_MAP));
    let commit = scene.commit(&release(&chart, ""));
    let apply = |namespace: &str, name: &str| {
        let spec = spec_with(&scene.repo, json!({"target": {"path": name}}));
        let metadata = json!({"name": name, "labels": {"test": label[5..]}});
        Env::create(scene.controller.cluster, namespace, json!({"metadata": metadata, "spec": spec}))
    };
    apply(&scene.controller.namespace, "first").await_ready(&commit);
    drop(chart);

    apply(&scene.controller.namespace, "neighbour").await_ready(&commit);
    let stranger = apply(&scene.controller.cluster.namespace(), "stranger");
    assert_has(&await_failure(&stranger, &commit).1, "cannot download");
    assert!(conditions(&stranger.status()).contains(&"Reconciling=True/ProgressingWithRetry".to_owned()));
}

#[test]
fn a_slot_is_held_while_rendering_but_not_while_a_chart_downloads() {
    let scene = Scene::with(Controller::setup().args(&["--concurrency=1", NO_RENDER_TIMEOUT]));
    let chart = Chart::with_template(CONFIG_MAP);
    let (asked, has_asked) = mpsc::channel();
    let silent = HttpServer::start(false, move |_| {
        _ = asked.send(());
        Response::Silence(Box::new(|| ()))
    });
    scene.commit_env("waiting", &format!("[Helm.release({{ {}, values: {{}} }})]", chart.pin_at(&silent.url())));
    scene.commit_env("looping", LOOP);
    let waiting = scene.apply("waiting", json!({}));
    has_asked.recv_timeout(DEADLINE).unwrap();
    let env = scene.publish("[map('a')]", json!({}));
    assert!(["", "Progressing"].contains(&&*waiting.reason()));

    let looping = scene.apply("looping", json!({}));
    until("the slot to be taken", || looping.reason() == "Progressing" && renders_of(&scene.controller).len() == 2);
    env.patch(json!({"spec": {"flags": {"any": "change"}}}));
    until("the env to wait for the slot", || env.reason() == "Progressing");
    assert_eq!(renders_of(&scene.controller).len(), 2);
    looping.delete();
    env.await_reason("Succeeded");
}
