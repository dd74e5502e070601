//! A chart repository or OCI registry on loopback whose content a test sets, and which notes what it is asked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::certificates::Certificate;
use super::charts::sha256;
use super::http_server::{HttpServer, Request, Response};

/// A chart whose one ConfigMap has the release's name, and says `<name> <version> <word>`.
pub fn archive(name: &str, version: &str, word: &str) -> Vec<u8> {
    let template = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}\ndata:\n  says: {name} {version} {word}\n"
    );
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: '{version}'\n");
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in [("Chart.yaml", metadata), ("templates/map.yaml", template)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, format!("{name}/{path}"), text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// The `Helm.release` of a chart with no digest. `more` are further members of its options.
pub fn release(repo: &str, chart: &str, version: &str, more: &str) -> String {
    format!("Helm.release({{ repo: '{repo}', chart: '{chart}', version: '{version}', values: {{}}, {more} }})")
}

pub fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}")))
}

pub fn redirect(to: &str) -> Response {
    Response::new(302, &format!("Location: {to}"), "")
}

pub fn challenge(text: &str) -> Response {
    Response::new(401, &format!("WWW-Authenticate: {text}"), "")
}

type Gate = Box<dyn Fn(&Request) -> Option<Response> + Send>;

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    /// The URL of each version of each chart.
    listed: BTreeMap<String, BTreeMap<String, String>>,
    gate: Option<Gate>,
    /// Each request's target and `Authorization`.
    asked: Vec<(String, Option<String>)>,
}

pub struct ChartServer {
    pub server: HttpServer,
    state: Arc<Mutex<State>>,
}

impl ChartServer {
    pub fn start() -> Self {
        Self::start_as(&[])
    }

    /// See [`HttpServer::start_as`].
    pub fn start_as(chain: &[&Certificate]) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = HttpServer::start_as(chain, move |request| {
            let mut state = shared.lock().unwrap();
            state.asked.push((request.target.clone(), request.header("Authorization").map(str::to_owned)));
            state.gate.as_ref().and_then(|gate| gate(&request)).unwrap_or_else(|| {
                // A proxy is asked for a whole URL.
                let start =
                    if request.target.starts_with('/') { 0 } else { 7 + request.target[7..].find('/').unwrap() };
                match state.files.get(request.target[start..].split('?').next().unwrap()) {
                    Some(bytes) => Response::new(200, "Content-Type: application/octet-stream", bytes.clone()),
                    None => Response::status(404),
                }
            })
        });
        ChartServer { server, state }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.server.port)
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state.lock().unwrap().files.insert(path.to_owned(), content.into());
    }

    /// Adds to `/index.yaml`.
    pub fn list(&self, name: &str, version: &str, url: &str) {
        let mut state = self.state.lock().unwrap();
        state.listed.entry(name.to_owned()).or_default().insert(version.to_owned(), url.to_owned());
        let mut index = "apiVersion: v1\nentries:\n".to_owned();
        for (name, versions) in &state.listed {
            index += &format!("  {name}:\n");
            for (version, url) in versions {
                index += &format!(
                    "  - apiVersion: v2\n    name: {name}\n    urls:\n    - {url}\n    version: '{version}'\n"
                );
            }
        }
        state.files.insert("/index.yaml".to_owned(), index.into());
    }

    /// Serves and lists an [`archive`], and gives its SHA-256.
    pub fn publish(&self, name: &str, version: &str, word: &str) -> String {
        let (file, bytes) = (format!("{name}-{version}.tgz"), archive(name, version, word));
        self.put(&format!("/{file}"), bytes.clone());
        self.list(name, version, &file);
        sha256(&bytes)
    }

    /// Serves an [`archive`] as `charts/<name>` of an OCI registry, and gives the path of its blob.
    pub fn push(&self, name: &str, version: &str, word: &str) -> String {
        let bytes = archive(name, version, word);
        let digest = format!("sha256:{}", sha256(&bytes));
        let layers = [
            json!({"mediaType": "application/vnd.cncf.helm.chart.provenance.v1.prov", "digest": format!("sha256:{}", sha256(b""))}),
            json!({"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": digest}),
        ];
        let manifest = json!({"schemaVersion": 2, "layers": layers}).to_string();
        self.put(&format!("/v2/charts/{name}/manifests/{}", version.replace('+', "_")), manifest);
        let blob = format!("/v2/charts/{name}/blobs/{digest}");
        self.put(&blob, bytes);
        blob
    }

    /// `gate` sees each request first, and may answer it.
    pub fn guard(&self, gate: impl Fn(&Request) -> Option<Response> + Send + 'static) {
        self.state.lock().unwrap().gate = Some(Box::new(gate));
    }

    pub fn require_login(&self, username: &str, password: &str) {
        let login = basic(username, password);
        self.guard(move |request| {
            (request.header("Authorization") != Some(&login)).then(|| challenge("Basic realm=\"x\""))
        });
    }

    /// The targets of the requests so far.
    pub fn asked(&self) -> Vec<String> {
        self.state.lock().unwrap().asked.iter().map(|(target, _)| target.clone()).collect()
    }

    /// The `Authorization` headers so far.
    pub fn logins(&self) -> Vec<String> {
        self.state.lock().unwrap().asked.iter().filter_map(|(_, login)| login.clone()).collect()
    }
}
