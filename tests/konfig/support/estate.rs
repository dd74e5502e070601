//! Argo CD Applications, and an env that loads them.

use serde_json::{Value, json};

pub const REPO: &str = "https://git.example.com/acme/infra.git";

/// An Application for the namespace `shop`. `source` is one source or a list of them, by default in [`REPO`].
pub fn application(name: &str, mut source: Value) -> Value {
    let field = if source.is_array() { "sources" } else { "source" };
    let sources = match &mut source {
        Value::Array(sources) => sources.iter_mut().collect(),
        source => vec![source],
    };
    for source in sources {
        source.as_object_mut().unwrap().entry("repoURL").or_insert(json!(REPO));
    }
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": {
            "project": "default",
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
            field: source,
        },
    })
}

/// An env that loads the folder `argocd` on its line 5. `options` are more of those, and `modules` follow in the list.
pub fn env_loading(repo: &str, options: &str, modules: &str) -> String {
    format!(
        r#"import {{ Application, AppOfApps }} from "@konfig.ts/argocd"
import {{ Dep, Manifest }} from "@konfig.ts/core"
import {{ Effect }} from "effect"
const repoURL = "{repo}"
const loaded = Application.load({{ path: "argocd", repoURL, {options} }})
export default AppOfApps.fromModules({{
  target: {{ repoURL, branch: "rendered", rootPath: "out/prod" }},
  defaults: {{ project: "written" }},
  modules: [...loaded, {modules}]
}})
"#
    )
}
