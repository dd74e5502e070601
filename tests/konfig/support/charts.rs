//! Helm charts for tests: packaged by the real helm, and served on loopback.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::http_server::{HttpServer, Response};
use super::project::{Project, Run};
use super::tools;

/// Serves the files of `folder`, as a chart repository does.
pub fn serve_folder(folder: PathBuf) -> HttpServer {
    HttpServer::start(false, move |request| match fs::read(folder.join(request.target.trim_start_matches('/'))) {
        Ok(bytes) => Response::new(200, "Content-Type: application/octet-stream", bytes),
        Err(_) => Response::status(404),
    })
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The chart `sample` 1.0.0 in a repository of its own.
pub struct Chart {
    pub archive: Vec<u8>,
    pub server: HttpServer,
    _folder: Project,
}

impl Chart {
    pub fn with_template(template: &str) -> Self {
        Self::with_files(&[("templates/all.yaml", template)])
    }

    /// Paths start at the chart's folder. Without a `Chart.yaml`, it gets one.
    pub fn with_files(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Self {
        let folder = Project::empty();
        folder.write("sample/Chart.yaml", "apiVersion: v2\nname: sample\nversion: 1.0.0\n");
        for (path, content) in files {
            folder.write(&format!("sample/{}", path.as_ref()), content);
        }
        for args in [&["package", "sample"][..], &["repo", "index", "."]] {
            Run::of(tools::command("helm").args(args).current_dir(folder.root())).succeeds();
        }
        let archive =
            folder.tree("").into_iter().find(|(path, _)| !path.contains('/') && path.ends_with(".tgz")).unwrap().1;
        Chart { archive, server: serve_folder(folder.root().to_owned()), _folder: folder }
    }

    /// The options of `Helm.release` that name this chart, as the members of a TypeScript object.
    pub fn pin(&self) -> String {
        self.pin_at(&self.server.url())
    }

    pub fn pin_at(&self, repo: &str) -> String {
        format!(r#"repo: "{repo}", chart: "sample", version: "1.0.0", digest: "{}""#, sha256(&self.archive))
    }
}

/// Puts a `helm` into `folder` that notes its arguments in `folder/calls` and runs the real one. Gives the `PATH` for it.
pub fn counting_helm(folder: &Path) -> String {
    wrapped_helm(folder, &format!("echo \"$*\" >> '{}'\nexec \"$helm\" \"$@\"", folder.join("calls").display()))
}

/// Puts a `helm` into `folder` that is this `sh` script, in which `$helm` is the real one. Gives the `PATH` for it.
pub fn wrapped_helm(folder: &Path, body: &str) -> String {
    let script = folder.join("helm");
    fs::write(&script, format!("#!/bin/sh\nhelm='{}'\n{body}\n", tools::find("helm").display())).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    format!("{}:{}", folder.display(), tools::search_path().display())
}
