//! `konfig graph`

use serde_json::json;

use crate::support::project::Project;

const ENV: &str = r#"
import { Bundle, Dep } from "@konfig.ts/core"
import { Effect, Layer } from "effect"
const needing = (...keys) => Effect.gen(function*() { for (const key of keys) yield* key; return [] })
export default Bundle.fromModules({
  provides: Dep.provideSecret("pull"),
  modules: [
    Bundle.define({ name: "db", provides: Layer.mergeAll(Dep.provideSecret("db"), Dep.providePvc("disk")), build: needing(Dep.Pvc("disk")) }),
    Bundle.define({ name: "NAME", build: needing(Dep.Pvc("disk"), Dep.Secret("db"), Dep.Secret("pull")) })
  ]
})
"#;

fn graph(name: &str, format: &str) -> String {
    Project::with_env(&ENV.replace("NAME", name)).run(&["graph", "prod", "--format", format]).succeeds().stdout
}

#[test]
fn the_text_names_the_provider_of_each_need() {
    let text = Project::with_env(&ENV.replace("NAME", "api")).run(&["graph", "prod"]).succeeds().stdout;
    let api = "api\n  needs     Pvc:disk (from db)\n  needs     Secret:db (from db)\n  needs     Secret:pull (from (group))\n";
    assert!(text.starts_with("(group)\n  provides  Secret:pull\ndb\n") && text.contains(api), "{text}");
}

#[test]
fn json_has_an_edge_from_each_provider_but_none_from_a_module_to_itself() {
    let graph: serde_json::Value = serde_json::from_str(&graph("api", "json")).unwrap();
    assert_eq!(graph["modules"][2]["needs"], json!(["Pvc:disk", "Secret:db", "Secret:pull"]));
    let edges = json!([
        {"from": "(group)", "to": "api", "keys": ["Secret:pull"]},
        {"from": "db", "to": "api", "keys": ["Pvc:disk", "Secret:db"]},
    ]);
    assert_eq!(graph["edges"], edges);
}

#[test]
fn names_stay_text_in_dot_and_mermaid() {
    let name = r#"a\"]; <b>\n"#;
    let dot = graph(name, "dot");
    assert!(dot.starts_with("digraph konfig {\n") && dot.ends_with("\n}\n"), "{dot}");
    assert!(dot.contains(r#"  "db" -> "a\"]; <b>\\n" [label="Pvc:disk\nSecret:db"];"#), "{dot}");
    let mermaid = "flowchart LR\n  m0[\"(group)\"]\n  m1[\"db\"]\n  m2[\"a#34;#93;#59; #60;b#62;#10;\"]\n  \
                   m0 -->|\"Secret:pull\"| m2\n  m1 -->|\"Pvc:disk, Secret:db\"| m2\n";
    assert_eq!(graph(name, "mermaid"), mermaid);
}

#[test]
fn a_failed_render_is_one_json_value() {
    let project = Project::with_env(&ENV.replace("provides: Dep.provideSecret(\"pull\"),", ""));
    assert_eq!(project.run(&["graph", "prod", "--format", "json"]).fails().json()["error"], "MissingProvider");
}
