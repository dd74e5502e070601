//! Projects whose apps are given as plain YAML, for tests that are about the output and not the TypeScript.

use serde_json::json;

use super::project::Project;

/// An app-of-apps. Each app is its name, its YAML, and more options of `Application.define` as TypeScript.
/// All are in the namespace `shop`.
pub fn env_with_options(apps: &[(&str, &str, &str)]) -> String {
    let module = |(name, yaml, options): &(&str, &str, &str)| {
        let source = json!({"repoURL": "https://git.example.com/infra.git", "targetRevision": "main", "path": format!("out/prod/{name}")});
        let (name, yaml) = (json!(name), json!(yaml));
        format!(
            "Application.define({{ name: {name}, namespace: \"shop\", source: {source}, \
             build: () => [Manifest.embedYaml({{ literal: {yaml} }})], ...{{ {options} }} }})"
        )
    };
    format!(
        "import {{ AppOfApps, Application, Sync }} from \"@konfig.ts/argocd\"\n\
         import {{ Dep, Manifest }} from \"@konfig.ts/core\"\n\
         import {{ Effect, Layer }} from \"effect\"\n\
         export default AppOfApps.fromModules({{\n\
           target: {{ repoURL: \"https://git.example.com/infra.git\", branch: \"main\", rootPath: \"out/prod\" }},\n\
           defaults: {{}},\n\
           modules: [{}]\n\
         }})\n",
        apps.iter().map(module).collect::<Vec<_>>().join(",\n")
    )
}

pub fn env_with_apps(apps: &[(&str, &str)]) -> String {
    env_with_options(&apps.iter().map(|(name, yaml)| (*name, *yaml, "")).collect::<Vec<_>>())
}

/// A project with the one app `main`.
pub fn project_of(yaml: &str) -> Project {
    Project::with_env(&env_with_apps(&[("main", yaml)]))
}

/// One document. `body` is flow YAML for the members after `metadata`.
pub fn object(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, {body}}}\n")
}

/// A Deployment whose pods have the label `app: <name>`. `pod` is flow YAML for the members of their spec.
pub fn deployment(name: &str, pod: &str) -> String {
    let labels = format!("{{app: {name}}}");
    let template = format!("{{metadata: {{labels: {labels}}}, spec: {{{pod}}}}}");
    object(
        "apps/v1",
        "Deployment",
        name,
        &format!("spec: {{selector: {{matchLabels: {labels}}}, template: {template}}}"),
    )
}

/// Adds flow YAML to the metadata of a document made by [`object`].
pub fn with_metadata(document: &str, members: &str) -> String {
    document.replacen("metadata: {", &format!("metadata: {{{members}, "), 1)
}
