//! Who may ask what.

use super::*;

const ROUTES: [&str; 5] = ["", "diff", "validation", "graph", "commits"];

fn listed(controller: &Controller, token: &str) -> Vec<String> {
    let list = get(controller, "/api/v1/konfigenvs", token).json();
    let name = |env: &Value| format!("{}/{}", env["namespace"].as_str().unwrap(), env["name"].as_str().unwrap());
    list["items"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn a_missing_or_unknown_token_is_a_401() {
    let controller = Controller::start();
    let paths = ROUTES.map(|route| env_path(&controller.namespace, "prod", route));
    for path in paths.iter().map(String::as_str).chain(["/api/v1/konfigenvs"]) {
        for credential in ["", "Bearer", "Bearer not-a-token", &format!("Basic {ADMIN_TOKEN}")] {
            let reply = Reply::to(HTTP.get(controller.url(path)).header("authorization", credential));
            reply.problem(401);
            assert_eq!(reply.header("www-authenticate"), "Bearer");
        }
        get(&controller, path, "").problem(401);
    }
    assert!(!controller.log().contains("not-a-token"));
}

#[test]
fn reading_needs_get_and_a_preview_also_update() {
    let controller = Controller::start();
    let _published = Published::by(&controller);
    let user = Cluster::shared().user();
    let ask = |name, route: &str| get(&controller, &env_path(&controller.namespace, name, route), &user.token);
    for route in ROUTES {
        ask("prod", route).problem(403);
        ask("absent", route).problem(403);
    }

    grant(&controller.namespace, ("User", &user.name), &["get"], &[]);
    until("the grant to take effect", || ask("prod", "").status == 200);
    for route in ROUTES {
        ask("prod", route).ok();
        ask("absent", route).problem(404);
    }
    for route in REPORTS {
        let problem = ask("prod", &format!("{route}?ref=main")).problem(403);
        assert!(problem["detail"].as_str().unwrap().contains("may not update"), "{problem}");
    }

    grant(&controller.namespace, ("Group", &user.group), &["update"], &["prod"]);
    for route in REPORTS {
        until("the grant to take effect", || ask("prod", &format!("{route}?ref=main")).status == 200);
    }
}

#[test]
fn a_right_in_one_namespace_or_on_one_env_shows_no_other() {
    let cluster = Cluster::shared();
    let (ours, theirs) = (cluster.namespace(), cluster.namespace());
    let controller = Controller::setup().every_namespace(&format!("shown={ours}")).start();
    for (namespace, name) in [(&ours, "prod"), (&ours, "staging"), (&theirs, "prod")] {
        let env = json!({
            "apiVersion": "konfig.dev/v1alpha1",
            "kind": "KonfigEnv",
            "metadata": {"name": name, "labels": {"shown": ours}},
            "spec": {"source": {"url": "https://git.example.com/a/b.git"}, "target": {"branch": "rendered"}, "suspend": true},
        });
        cluster.create(&format!("/apis/konfig.dev/v1alpha1/namespaces/{namespace}/konfigenvs"), &env);
    }
    until("all three envs to be listed", || listed(&controller, ADMIN_TOKEN).len() == 3);

    cluster.create(&format!("/api/v1/namespaces/{ours}/serviceaccounts"), &json!({"metadata": {"name": "team"}}));
    let (team, guest) = (cluster.service_account_token(&ours, "team"), cluster.user());
    assert!(listed(&controller, &team).is_empty());
    grant(&ours, ("ServiceAccount", "team"), &["get", "update"], &[]);
    grant(&ours, ("User", &guest.name), &["get"], &["staging"]);
    until("the team's list", || listed(&controller, &team) == [format!("{ours}/prod"), format!("{ours}/staging")]);
    until("the guest's list", || listed(&controller, &guest.token) == [format!("{ours}/staging")]);

    for route in ROUTES.into_iter().chain(["diff?ref=main"]) {
        get(&controller, &env_path(&theirs, "prod", route), &team).problem(403);
        get(&controller, &env_path(&ours, "prod", route), &guest.token).problem(403);
    }
}

#[test]
fn a_right_that_is_taken_away_ends_within_seconds() {
    let (controller, cluster) = (Controller::start(), Cluster::shared());
    let user = cluster.user();
    let status = || get(&controller, &env_path(&controller.namespace, "absent", ""), &user.token).status;
    grant(&controller.namespace, ("User", &user.name), &["get"], &[]);
    until("the grant to take effect", || status() == 404);
    cluster.delete(&format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/rolebindings", controller.namespace));
    until("the grant to end", || status() == 403);
}

#[test]
fn a_review_that_cannot_be_made_is_a_503_and_admits_nobody() {
    let cluster = Cluster::shared();
    cluster.controller_kubeconfig();
    let (namespace, unprivileged) = (cluster.namespace(), cluster.user());
    let kubeconfig = cluster.kubeconfig_for(&unprivileged.token, &namespace);
    let controller = Controller::setup().variable("KUBECONFIG", kubeconfig.to_str().unwrap()).start_unready();
    until("the server to listen", || HTTP.get(controller.url("/healthz")).send().is_ok());
    get(&controller, "/healthz", "").ok();
    get(&controller, "/readyz", "").problem(503);
    let reply = report(&controller, "diff");
    assert!(reply.problem(503)["detail"].as_str().unwrap().contains("TokenReview"), "{}", reply.text);
    assert_ne!(reply.header("retry-after"), "");
    assert!(!controller.log().contains(ADMIN_TOKEN));
}
