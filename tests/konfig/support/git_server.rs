//! A real smart-HTTP git server: `git http-backend` behind a loopback server that counts, checks and misbehaves.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use tempfile::TempDir;

use super::certificates::Certificate;
pub use super::git_repo::Repo;
use super::git_repo::{git, run_with_input};
use super::http_server::{HttpServer, Request, Response};

/// What the server was asked, after authentication.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Requests {
    /// Ref listings for a fetch.
    pub listings: usize,
    /// Packs sent.
    pub downloads: usize,
    pub downloaded_bytes: usize,
    /// Ref listings for a push.
    pub pushes_tried: usize,
    /// Packs received.
    pub pushes: usize,
    /// Requests without the right credentials.
    pub refused: usize,
    /// Connections that are being kept waiting now.
    pub waiting: usize,
}

/// Sees each request, with the way to the real answer.
type Interceptor = Arc<dyn Fn(&Request, &dyn Fn() -> Response) -> Response + Send + Sync>;

#[derive(Default)]
struct State {
    requests: Requests,
    authorization: Option<String>,
    is_silent: bool,
    interceptor: Option<Interceptor>,
}

pub struct GitServer {
    http: HttpServer,
    root: Arc<TempDir>,
    state: Arc<Mutex<State>>,
}

impl GitServer {
    pub fn start() -> Self {
        Self::start_as(&[])
    }

    pub fn start_tls() -> Self {
        Self::start_as(&[&Certificate::authority(None)])
    }

    /// See [`HttpServer::start_as`].
    pub fn start_as(chain: &[&Certificate]) -> Self {
        let (root, state) = (Arc::new(tempfile::tempdir().unwrap()), Arc::new(Mutex::default()));
        let (folder, shared) = (root.path().to_owned(), state.clone());
        GitServer { http: HttpServer::start_as(chain, move |request| handle(&folder, &shared, &request)), root, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn create(&self, name: &str) -> Repo {
        Repo::create(&self.root, &self.url(), name)
    }

    pub fn url(&self) -> String {
        self.http.url()
    }

    pub fn port(&self) -> u16 {
        self.http.port
    }

    pub fn ca_pem(&self) -> String {
        self.http.certificate.clone().expect("a server started with TLS")
    }

    pub fn require_basic(&self, user: &str, password: &str) {
        self.state().authorization = Some(format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))));
    }

    pub fn require_bearer(&self, token: &str) {
        self.state().authorization = Some(format!("Bearer {token}"));
    }

    /// A silent server takes requests and never answers them.
    pub fn set_silent(&self, is_silent: bool) {
        self.state().is_silent = is_silent;
    }

    pub fn intercept(&self, with: impl Fn(&Request, &dyn Fn() -> Response) -> Response + Send + Sync + 'static) {
        self.state().interceptor = Some(Arc::new(with));
    }

    pub fn requests(&self) -> Requests {
        self.state().requests
    }
}

fn handle(root: &Path, shared: &Arc<Mutex<State>>, request: &Request) -> Response {
    let mut state = shared.lock().unwrap();
    if state.is_silent {
        state.requests.waiting += 1;
        let shared = shared.clone();
        return Response::Silence(Box::new(move || shared.lock().unwrap().requests.waiting -= 1));
    }
    if state.authorization.is_some() && state.authorization.as_deref() != request.header("Authorization") {
        state.requests.refused += 1;
        return Response::new(401, "WWW-Authenticate: Basic realm=\"git\"", "");
    }
    match request.target.rsplit(['/', '?']).next() {
        Some("service=git-upload-pack") => state.requests.listings += 1,
        Some("service=git-receive-pack") => state.requests.pushes_tried += 1,
        Some("git-receive-pack") => state.requests.pushes += 1,
        _ => {}
    }
    let interceptor = state.interceptor.clone();
    drop(state);
    let answer = || {
        let (status, headers, body) = backend(root, request);
        if request.target.ends_with("/git-upload-pack") && request.body.ends_with(b"done\n") {
            let requests = &mut shared.lock().unwrap().requests;
            requests.downloads += 1;
            requests.downloaded_bytes += body.len();
        }
        Response::Send { status, headers, body }
    };
    interceptor.map_or_else(answer, |intercept| intercept(request, &answer))
}

fn backend(root: &Path, request: &Request) -> (u16, Vec<String>, Vec<u8>) {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let mut command = git();
    command
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "test");
    command.env("REQUEST_METHOD", &request.method).env("PATH_INFO", path).env("QUERY_STRING", query);
    command.env("CONTENT_LENGTH", request.body.len().to_string());
    let passed = [
        ("CONTENT_TYPE", "Content-Type"),
        ("HTTP_CONTENT_ENCODING", "Content-Encoding"),
        ("GIT_PROTOCOL", "Git-Protocol"),
    ];
    command.envs(passed.into_iter().filter_map(|(variable, header)| Some((variable, request.header(header)?))));
    let output = run_with_input(&mut command, &request.body).stdout;
    let Some(end) = output.windows(4).position(|bytes| bytes == b"\r\n\r\n") else { return (500, vec![], vec![]) };
    let headers: Vec<String> = String::from_utf8_lossy(&output[..end]).lines().map(str::to_owned).collect();
    let status = headers.iter().find_map(|header| header.strip_prefix("Status: ")?[..3].parse().ok());
    (status.unwrap_or(200), headers, output[end + 4..].to_vec())
}
