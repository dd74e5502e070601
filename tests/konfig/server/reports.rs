//! The routes about what an env follows, and the errors and description that all routes share.

use std::collections::BTreeSet;

use super::*;
use crate::support::project::{checkout, read_tree};

#[test]
fn the_diff_is_the_last_published_change_in_every_format_also_after_a_restart() {
    let mut controller = Controller::start();
    let published = Published::by(&controller);
    assert_eq!(report(&controller, "diff").json()["counts"], json!({"added": 1, "changed": 0, "removed": 0}));

    published.env.await_ready(&published.change(&settings("'green'")));
    controller.restart();
    assert_eq!(only_change(&report(&controller, "diff").json()), "data.colour: red -> green");
    for (format, content_type, expected) in [
        ("json", "application/json", "\"entries\""),
        ("summary", "text/plain", "main/ConfigMap-settings.yaml"),
        ("detail", "text/plain", "colour: green"),
        ("fields", "text/plain", "data.colour: red → green"),
        ("markdown", "text/markdown", "data.colour"),
    ] {
        let reply = report(&controller, &format!("diff?format={format}"));
        assert!(reply.header("content-type").starts_with(content_type), "{format}");
        assert!(reply.text.contains(expected), "{format}: {}", reply.text);
    }
}

#[test]
fn in_diff_only_mode_the_diff_is_the_pending_change() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    published.env.patch(json!({"spec": {"mode": "DiffOnly"}}));
    published.change(&settings("'green'"));
    until("the server to see the new status", || report(&controller, "").json()["status"]["diff"]["changed"] == 1);
    assert_eq!(only_change(&report(&controller, "diff").json()), "data.colour: red -> green");
    assert_eq!(published.repo.log("rendered").len(), 1);
}

#[test]
fn validation_lists_every_issue_where_the_status_has_room_for_a_few() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    assert_eq!(report(&controller, "validation").json()["valid"], true);

    let misnamed = "Array.from({ length: 300 }, (_, n) => ({ apiVersion: 'v1', kind: 'Service', metadata: { name: `Bad_${n}` } }))";
    published.change(&env_of(misnamed));
    published.env.await_reason("StructuralValidationFailed");
    await_state(&controller, "stalled");
    let validation = report(&controller, "validation").json();
    assert_eq!(validation["valid"], false);
    let errors: Vec<_> =
        validation["issues"].as_array().unwrap().iter().filter(|it| it["severity"] == "error").collect();
    assert_eq!(errors.len(), 300);
    assert_eq!((&errors[0]["file"], &errors[0]["path"]), (&json!("main/Service-Bad_0.yaml"), &json!("metadata.name")));
}

#[test]
fn the_graph_shows_who_needs_whom() {
    let (controller, git) = (Controller::start(), GitServer::start());
    let repo = git.create("infra");
    let commit = repo.commit_tree("main", &read_tree(&checkout("examples/bookshop")));
    controller.apply("prod", spec(&repo)).await_ready(&commit);
    await_state(&controller, "ready");
    let graph = report(&controller, "graph").json();
    let edge = json!({"from": "catalogue", "to": "storefront", "keys": ["Application:catalogue"]});
    assert!(graph["edges"].as_array().unwrap().contains(&edge), "{graph}");
    assert!(report(&controller, "graph?format=dot").ok().starts_with("digraph"));
    assert!(report(&controller, "graph?format=mermaid").ok().starts_with("flowchart"));
}

#[test]
fn an_env_and_its_commits_are_shown_without_the_password_in_its_url() {
    let controller = Controller::start();
    let published = Published::by(&controller);
    let second = published.change(&settings("'green'"));
    published.env.await_ready(&second);

    let commits = &report(&controller, "commits").json()["items"];
    let ids: Vec<_> = commits.as_array().unwrap().iter().map(|commit| commit["commit"].as_str().unwrap()).collect();
    assert_eq!(ids, published.repo.log("rendered").iter().map(|commit| &commit.id).collect::<Vec<_>>());
    assert_eq!(commits[0]["sourceCommit"], second);
    humantime::parse_rfc3339(commits[0]["time"].as_str().unwrap()).unwrap();

    let with_password = published.repo.url().replace("://", "://ci:hunter2@");
    published.env.patch(json!({"spec": {"source": {"url": with_password}, "suspend": true}}));
    await_state(&controller, "suspended");
    let list = get(&controller, "/api/v1/konfigenvs", ADMIN_TOKEN).json();
    assert_eq!(list["items"][0]["sourceUrl"], published.repo.url());
    assert!(!list.to_string().contains("hunter2"));
}

#[test]
fn a_bad_request_gets_a_problem_document() {
    let controller = Controller::start();
    let _published = Published::by(&controller);
    let too_long = format!("diff?ref={}", "a".repeat(5000));
    for route in [
        "diff?format=yaml",
        "diff?format=",
        "diff?format=json&format=detail",
        "diff?branch=main",
        "graph?format=markdown",
        "validation?format=dot",
        "commits?ref=main",
        "diff?ref=",
        "diff?ref=main~1",
        "diff?ref=a..b",
        "diff?ref=main:other",
        "diff?ref=--all",
        "diff?ref=refs/heads/*",
        "diff?ref=a%00b",
        "diff?ref=a%0Ab",
        "diff?ref=a%C2%85b",
        &too_long,
    ] {
        report(&controller, route).problem(400);
    }
    assert!(report(&controller, "diff?format=yaml").text.contains("markdown"));
    get(&controller, "/api/v1/konfigenvs?limit=1", ADMIN_TOKEN).problem(400);
    get(&controller, &env_path("%ff", "prod", "diff"), ADMIN_TOKEN).problem(400);
    get(&controller, "/api/v2/konfigenvs", ADMIN_TOKEN).problem(404);
    let reply = Reply::to(HTTP.delete(controller.url("/api/v1/konfigenvs")));
    reply.problem(405);
    assert!(reply.header("allow").contains("GET"));
}

#[test]
fn the_description_covers_every_route_and_each_of_them_answers() {
    let controller = Controller::start();
    let _published = Published::by(&controller);
    let description = get(&controller, "/openapi.json", "").json();
    let paths = description["paths"].as_object().unwrap();
    let about_env =
        ["", "commits", "diff", "validation", "graph"].map(|route| env_path("{namespace}", "{name}", route));
    let others = ["/healthz", "/readyz", "/metrics", "/api/v1/konfigenvs", "/hooks/{forge}"].map(str::to_owned);
    assert_eq!(paths.keys().collect::<BTreeSet<_>>(), about_env.iter().chain(&others).collect());

    for (path, operation) in paths.iter().filter_map(|(path, item)| Some((path, item.get("get")?))) {
        let path = path.replace("{namespace}", &controller.namespace).replace("{name}", "prod");
        assert_eq!(
            get(&controller, &path, "").status,
            if operation["security"].is_null() { 200 } else { 401 },
            "{path}"
        );
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let formats =
            parameters.filter(|it| it["name"] == "format").flat_map(|it| it["schema"]["enum"].as_array().unwrap());
        for query in formats.map(|format| format!("?format={}", format.as_str().unwrap())).chain([String::new()]) {
            let reply = get(&controller, &format!("{path}{query}"), ADMIN_TOKEN);
            let content_type = reply.header("content-type").split(';').next().unwrap();
            assert!(
                operation["responses"]["200"]["content"].get(content_type).is_some(),
                "{path}{query}: {}",
                reply.text
            );
        }
    }
    assert!(description.to_string().contains("\"$ref\":\"#"));
    for reference in description.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(description.pointer(pointer).is_some(), "{pointer} is not defined");
    }
}
