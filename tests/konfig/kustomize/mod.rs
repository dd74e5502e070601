//! `Kustomize.build` on the command line, against the real kustomize.

mod fields;
mod inputs;
mod refusals;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde::Deserialize;
use serde_json::Value;

use crate::support::git_repo::git;
use crate::support::project::{Project, Run, env_of};
use crate::support::sdk::yaml;
use crate::support::tools;

const EDITION_2: &str = r#"{"edition": 2, "root": ".", "envs": {}, "outDir": {"manifests": "out"}}"#;
/// The line of the call in an [`Estate`]'s env.
const CALL: &str = "env/prod.ts:4:";

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: 'web:1'}]}
";

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n")
}

/// A git repository with a project in `infra/`, whose env `prod` builds `apps/web`. `base` is a kustomization with the
/// Deployment `web`. The repository lies in `checkout/` of a scratch folder, so that there is an outside.
struct Estate(Project);

impl Estate {
    fn with(kustomization: &str) -> Self {
        let estate = Estate(Project::empty());
        estate
            .write("infra/konfig.json", EDITION_2)
            .write("base/kustomization.yaml", "resources: [web.yaml]")
            .write("base/web.yaml", WEB)
            .write("apps/web/kustomization.yaml", kustomization)
            .renders("[Kustomize.build({ path: '../apps/web' })]")
            .git(&["init", "--quiet"]);
        estate
    }

    fn renders(&self, manifests: &str) -> &Self {
        let import = "import { Kustomize, KustomizeRenderError } from '@konfig.ts/core'";
        self.write("infra/env/prod.ts", format!("{import}\n{}", env_of(manifests)))
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.0.write(&format!("checkout/{path}"), content);
        self
    }

    fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.0.path(&format!("checkout/{path}"))).unwrap();
        self
    }

    fn git(&self, args: &[&str]) {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        Run::of(git().args(identity).args(args).current_dir(self.0.path("checkout"))).succeeds();
    }

    /// A `kustomize` that [`Self::wrap_kustomize`] made comes first on the `PATH`.
    fn run(&self, args: &[&str]) -> Run {
        let path = format!("{}:{}", self.0.path("bin").display(), tools::search_path().display());
        Run::of(self.0.command(args).current_dir(self.0.path("checkout/infra")).env("PATH", path))
    }

    fn build(&self) -> Run {
        self.run(&["build", "prod"])
    }

    /// Puts this `sh` script before each run of the real kustomize.
    fn wrap_kustomize(&self, script: &str) {
        let real = tools::find("kustomize");
        self.0.write("bin/kustomize", format!("#!/bin/sh\n{script}\nexec '{}' \"$@\"\n", real.display()));
        fs::set_permissions(self.0.path("bin/kustomize"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn file(&self, name: &str) -> String {
        self.0.read(&format!("checkout/infra/out/prod/main/{name}"))
    }

    /// Builds without a word on standard error, and checks that the objects are those of plain `kustomize build`.
    #[track_caller]
    fn agrees_with_kustomize(&self) -> Vec<Value> {
        assert_eq!(self.build().succeeds().stderr, "");
        let plain = Run::of(tools::command("kustomize").arg("build").arg(self.0.path("checkout/apps/web"))).succeeds();
        let documents = serde_yaml::Deserializer::from_str(&plain.stdout);
        let mut expected: Vec<_> = documents.map(|document| Value::deserialize(document).unwrap()).collect();
        let files = self.0.tree("checkout/infra/out/prod/main");
        let mut written: Vec<_> = files.values().map(|text| yaml(str::from_utf8(text).unwrap())).collect();
        for objects in [&mut expected, &mut written] {
            objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
        }
        assert_eq!(written, expected);
        written
    }

    /// The build fails with this text and the line of the call, names no scratch folder, and writes nothing.
    #[track_caller]
    fn refuses(&self, text: &str) -> Run {
        let run = self.build().fails().prints("KustomizeRenderError").prints(text).prints(CALL).never_prints("excerpt");
        assert!(!self.0.path("checkout/infra/out").exists());
        run
    }
}
