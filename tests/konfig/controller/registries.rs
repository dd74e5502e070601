//! Charts from private, large and changing repositories.

use serde_json::{Value, json};

use super::{NO_RENDER_TIMEOUT, Scene, assert_has, await_failure, conditions};
use crate::support::certificates::Certificate;
use crate::support::chart_server::{ChartServer, archive, basic, challenge, redirect, release};
use crate::support::charts::sha256;
use crate::support::controller::{Controller, Env};
use crate::support::env::spec_with;
use crate::support::gitea::{Gitea, PASSWORD, USER};
use crate::support::http_server::Response;
use crate::support::project::read_tree;
use crate::support::wait::until;

/// A spec that is not polled again, with a Secret for each URL.
fn logins(entries: &[(&str, &str)]) -> Value {
    let entries: Vec<_> = entries.iter().map(|(url, name)| json!({"url": url, "secretRef": {"name": name}})).collect();
    json!({"interval": "1h", "helm": {"repositories": entries}})
}

fn list(releases: &[String]) -> String {
    format!("[{}]", releases.join(", "))
}

fn is_stalled(env: &Env) -> bool {
    conditions(&env.status()).contains(&"Stalled=True/HelmRenderError".to_owned())
}

#[test]
fn giteas_private_registries_open_to_a_secret_as_soon_as_it_is_right_and_to_no_other_namespace() {
    let label = format!("test={}", fastrand::u64(..));
    let (gitea, scene) = (Gitea::start(), Scene::with(Controller::setup().every_namespace(&label)));
    let (controller, chart) = (&scene.controller, archive("web", "1.2.0", "private"));
    let [http, oci] = gitea.publish_private_chart(&chart);
    let digest = format!("digest: '{}'", sha256(&chart));
    for (name, repo) in [("http", &http), ("oci", &oci)] {
        // Each sort of registry starts with an empty cache.
        _ = std::fs::remove_dir_all(controller.cache_dir().join("charts"));
        let commit = scene.commit_env(name, &list(&[release(repo, "web", "1.2.0", &digest)]));
        let apply = |namespace: &str, mut changes: Value| {
            changes["env"] = json!(name);
            changes["target"] = json!({"path": format!("{namespace}/{name}")});
            let metadata = json!({"name": name, "labels": {"test": label[5..]}});
            Env::create(
                controller.cluster,
                namespace,
                json!({"metadata": metadata, "spec": spec_with(&scene.repo, changes)}),
            )
        };
        let env = apply(&controller.namespace, logins(&[(repo, name)]));
        env.await_reason("SecretNotFound");
        controller.secret(name, &[("username", USER), ("passwd", PASSWORD)]);
        assert_has(&env.await_reason("AuthenticationFailed"), "needs `username` and `password`");
        controller.secret(name, &[("username", USER), ("password", "hunter2")]);
        let message = env.await_reason("HelmRenderError");
        for part in
            ["401 Unauthorized", &format!("refused the login from the Secret {name}"), &format!("env/{name}.ts:")]
        {
            assert_has(&message, part);
        }
        assert!(is_stalled(&env) && !message.contains("hunter2"), "{message}");

        controller.secret(name, &[("username", USER), ("password", &format!("{PASSWORD}\n"))]);
        env.await_ready(&commit);
        let file = format!("{}/{name}/main/ConfigMap-web.yaml", controller.namespace);
        assert_has(&scene.repo.read("rendered", &file), "web 1.2.0 private");

        let (tip, renders) = (scene.tip(), controller.renders());
        controller.secret(name, &[("username", USER), ("password", PASSWORD)]);
        until("the rotated Secret to be seen", || controller.renders() > renders);
        env.reconcile();
        let stranger = apply(&controller.cluster.namespace(), json!({"interval": "1h"}));
        assert_has(&await_failure(&stranger, &commit).1, "to spec.helm.repositories");
        assert_eq!(scene.tip(), tip);
        for env in [env, stranger] {
            assert!(!json!([env.status(), env.events()]).to_string().contains(PASSWORD));
            env.delete();
        }
    }
    let on_disk =
        read_tree(&controller.cache_dir().join("charts")).into_values().chain([controller.log().into_bytes()]);
    assert!(!String::from_utf8_lossy(&on_disk.flatten().collect::<Vec<_>>()).contains(PASSWORD));
}

#[test]
fn a_login_is_for_its_prefix_alone_also_in_a_preview_and_code_never_sees_it() {
    let (scene, repo) = (Scene::start(), ChartServer::start_as(&[&Certificate::authority(None)]));
    let index = "entries: {web: [{version: 1.0.0, urls: [/one.tgz]}, {version: 2.0.0, urls: [/two.tgz]}]}";
    repo.put("/team/index.yaml", index);
    repo.put("/one.tgz", archive("web", "1.0.0", "x"));
    repo.put("/two.tgz", archive("web", "2.0.0", "x"));
    repo.guard(|request| match request.header("Authorization") {
        // A server may repeat what it was sent.
        Some(login) if request.target.starts_with("/team/echo") => {
            Some(Response::new(401, &format!("X: {login}"), login))
        }
        Some(login) if login == basic("robot", "hunter2") => None,
        _ => Some(Response::status(401)),
    });
    let ca = ("ca.crt", repo.server.certificate.as_deref().unwrap());
    scene.controller.secret("team", &[("username", "robot"), ("password", "hunter2"), ca]);
    scene.controller.secret("ca", &[ca]);
    let team = format!("{}/team", repo.url());
    let env =
        scene.publish(&list(&[release(&team, "web", "1.0.0", "")]), logins(&[(&team, "team"), (&repo.url(), "ca")]));

    let preview = |manifests: &str| {
        let files = [("konfig.json", crate::support::project::CONFIG), ("env/prod.ts", &super::env_file(manifests))];
        scene.repo.commit("change", &files);
        scene.controller.get(&env.route("diff?ref=change")).1
    };
    assert_has(&preview(&list(&[release(&team, "web", "2.0.0", "")])), "web 2.0.0 x");
    let before = repo.logins().len();
    let needs_login = "to spec.helm.repositories";
    // A path that may climb is below no entry at all, so it does not get the CA either.
    for (path, refusal) in
        [("-b", needs_login), ("/../other", needs_login), ("/..%2Fother", "certificate verify failed")]
    {
        assert_has(&preview(&list(&[release(&format!("{team}{path}"), "web", "1.0.0", "")])), refusal);
    }
    assert_eq!(repo.logins().len(), before);

    let echo = release(&format!("{team}/echo"), "web", "1.0.0", "");
    let told = "({ _tag: 'Seen', message: JSON.stringify([error.cause.message, error.cause, process.env]) })";
    let seen =
        preview(&format!("[Manifest.make((context) => Effect.mapError({echo}.render(context), (error) => {told}))]"));
    assert_has(&seen, "refused the login from the Secret team");
    assert!(!seen.contains("hunter2") && !seen.contains(&basic("robot", "hunter2")[6..]), "{seen}");
}

#[test]
fn a_token_service_on_another_host_gets_only_the_login_that_is_listed_for_both() {
    let (scene, registry, tokens) = (Scene::start(), ChartServer::start(), ChartServer::start());
    registry.push("web", "1.0.0", "x");
    let text = format!(r#"Bearer realm="{}/token""#, tokens.url());
    registry.guard(move |request| (request.header("Authorization") != Some("Bearer pass")).then(|| challenge(&text)));
    tokens.put("/token", r#"{"token": "pass"}"#);
    tokens.require_login("robot", "hunter2");
    scene.controller.secret("charts", &[("username", "robot"), ("password", "hunter2")]);
    let (repo, service) = (format!("oci://{}/charts", registry.host()), tokens.url());
    let commit = scene.commit(&list(&[release(&repo, "web", "1.0.0", "")]));

    let env = scene.apply("prod", logins(&[(&repo, "charts")]));
    assert_has(&await_failure(&env, &commit).1, "add that URL to spec.helm.repositories with the same Secret");
    // Otherwise any registry that code names could have a token made with this login.
    env.patch(json!({"spec": logins(&[(&service, "charts")])}));
    env.reconcile();
    assert!(is_stalled(&env) && tokens.asked().len() >= 2 && tokens.logins().is_empty());
    env.patch(json!({"spec": logins(&[(&service, "charts"), (&repo, "charts")])}));
    env.await_ready(&commit);
}

#[test]
fn allowed_hosts_bind_redirects_the_urls_of_an_index_and_token_services() {
    let (repo, outside) = (ChartServer::start(), ChartServer::start());
    let scene = {
        let git = crate::support::git_server::GitServer::start();
        let source = git.create("infra");
        source.commit("main", &[("konfig.json", crate::support::project::CONFIG)]);
        let allowed = format!("--allowed-hosts=127.0.0.1:{},{}", git.port(), repo.host());
        Scene { controller: Controller::setup().args(&[&allowed]).start(), repo: source, server: git }
    };
    let away = format!("{}/away", outside.url());
    repo.list("listed", "1.0.0", &away);
    repo.list("moved", "1.0.0", "moved.tgz");
    repo.list("pushed", "1.0.0", &format!("oci://{}/charts/pushed:1.0.0", outside.host()));
    repo.list("plugged", "1.0.0", "bucket://charts/plugged.tgz");
    let blob = repo.push("blob", "1.0.0", "x");
    repo.guard(move |request| match &*request.target {
        "/v2/charts/realm/manifests/1.0.0" => Some(challenge(&format!(r#"Bearer realm="{away}""#))),
        target => (target == blob || target == "/moved.tgz").then(|| redirect(&away)),
    });
    let (http, oci, refusal) = (repo.url(), format!("oci://{}/charts", repo.host()), "not among --allowed-hosts");
    let cases = [
        ("listed", &*http, refusal),
        ("moved", &http, refusal),
        ("pushed", &http, refusal),
        ("blob", &oci, refusal),
        ("realm", &oci, refusal),
        ("plugged", &http, "must be an http://"),
        ("named", "@stable", "write its URL"),
    ];
    let [.., commit] = cases.map(|(name, repo, _)| scene.commit_env(name, &list(&[release(repo, name, "1.0.0", "")])));
    let envs = cases.map(|(name, ..)| scene.apply(name, json!({"interval": "1h"})));
    for (env, (.., cause)) in envs.iter().zip(cases) {
        assert_has(&await_failure(env, &commit).1, cause);
        assert!(is_stalled(env));
    }
    assert_eq!((outside.asked(), scene.tip()), (vec![], None));
}

#[test]
fn the_controllers_own_ca_and_proxy_variables_hold_for_charts() {
    let (repo, proxy) = (ChartServer::start_as(&[&Certificate::authority(None)]), ChartServer::start());
    repo.publish("trusted", "1.0.0", "x");
    proxy.publish("proxied", "1.0.0", "x");
    let folder = crate::support::project::Project::empty();
    folder.write("ca.pem", repo.server.certificate.as_ref().unwrap());
    let setup = Controller::setup().variable("SSL_CERT_FILE", folder.path("ca.pem").to_str().unwrap());
    let scene = Scene::with(setup.variable("HTTP_PROXY", &proxy.url()).variable("NO_PROXY", "127.0.0.1"));
    let releases =
        [release(&repo.url(), "trusted", "1.0.0", ""), release("http://charts.invalid", "proxied", "1.0.0", "")];
    scene.publish(&list(&releases), json!({"interval": "1h"}));
    assert_has(&scene.published("ConfigMap-proxied.yaml"), "proxied 1.0.0");
}

#[test]
fn an_unpinned_range_follows_its_repository_and_a_locked_one_only_the_lock() {
    let (scene, repo) = (Scene::start(), ChartServer::start());
    let first = repo.publish("web", "1.0.0", "x");
    let env = scene.publish(&list(&[release(&repo.url(), "web", "^1", "")]), json!({}));
    assert_has(&env.status().to_string(), "unpinned-chart");
    let (tip, renders) = (scene.tip(), scene.controller.renders());
    until("two more renders", || scene.controller.renders() >= renders + 2);
    assert_eq!(scene.tip(), tip);
    let second = repo.publish("web", "1.1.0", "x");
    until("the newer version", || scene.published("ConfigMap-web.yaml").contains("1.1.0"));

    let lock = |version: &str, digest: &str| {
        let digest = format!("sha256:{digest}");
        let entry = json!({"chart": "web", "repo": repo.url(), "version": "^1", "resolved": version, "digest": digest});
        scene.repo.commit("main", &[("konfig.lock", &json!({"lockVersion": 1, "charts": [entry]}).to_string())])
    };
    assert!(!env.await_ready(&lock("1.0.0", &first)).to_string().contains("unpinned-chart"));
    assert_has(&scene.published("ConfigMap-web.yaml"), "1.0.0");
    let (tip, renders) = (scene.tip(), scene.controller.renders());
    env.await_ready(&scene.repo.commit("main", &[("README.md", "unrelated")]));
    assert_eq!(scene.controller.renders(), renders);

    let (_, message) = await_failure(&env, &lock("1.1.0", &first));
    for part in ["does not have the digest in konfig.lock", &second, "env/prod.ts:"] {
        assert_has(&message, part);
    }
    assert_eq!(scene.tip(), tip);
    env.await_ready(&lock("1.1.0", &second));
    assert_has(&scene.published("ConfigMap-web.yaml"), "1.1.0");
}

#[test]
fn a_poll_does_not_download_an_unpinned_version_again_and_the_next_commit_does() {
    let (scene, repo) = (Scene::start(), ChartServer::start());
    repo.publish("web", "1.0.0", "first");
    let env = scene.publish(&list(&[release(&repo.url(), "web", "1.0.0", "")]), json!({}));
    let asked = repo.asked().len();
    repo.publish("web", "1.0.0", "second");
    scene.await_poll();
    assert_eq!(repo.asked().len(), asked);
    env.await_ready(&scene.repo.commit("main", &[("README.md", "unrelated")]));
    assert_has(&scene.published("ConfigMap-web.yaml"), "second");
}

#[test]
fn twenty_charts_from_an_index_of_50_mb_fit_the_default_memory_limit() {
    let (scene, repo) = (Scene::with(Controller::setup().args(&[NO_RENDER_TIMEOUT])), ChartServer::start());
    let (mut index, mut releases) = ("apiVersion: v1\nentries:\n".to_owned(), Vec::new());
    let description = "A chart that does what its name says. ".repeat(12);
    for chart in (0..100).map(|number| format!("chart{number}")) {
        index += &format!("  {chart}:\n");
        for patch in 0..700 {
            index += &format!(
                "  - apiVersion: v2\n    created: \"2026-01-01T00:00:00Z\"\n    description: {description}\n    digest: {:064}\n    \
                 maintainers:\n    - name: someone\n    name: {chart}\n    urls:\n    - {chart}-1.0.{patch}.tgz\n    version: 1.0.{patch}\n",
                patch
            );
        }
    }
    assert!(index.len() > 50_000_000, "{}", index.len());
    repo.put("/index.yaml", index);
    for chart in (0..20).map(|number| format!("chart{}", number * 5 + 4)) {
        let bytes = archive(&chart, "1.0.699", "x");
        releases.push(release(&repo.url(), &chart, "1.0.699", &format!("digest: '{}'", sha256(&bytes))));
        repo.put(&format!("/{chart}-1.0.699.tgz"), bytes);
    }
    scene.publish(&list(&releases), json!({"interval": "1h"}));
    assert_has(&scene.published("ConfigMap-chart99.yaml"), "chart99 1.0.699");
    assert_eq!(repo.asked().len(), 21);
}
