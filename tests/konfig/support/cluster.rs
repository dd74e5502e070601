//! A real etcd and kube-apiserver on loopback. Every call blocks.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use openssl::ec::{EcGroup, EcKey};
use openssl::nid::Nid;
use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::certificates::Certificate;
use super::daemon::{AtExit, Daemon, free_port};
use super::project::{Run, checkout};
use super::tools;
use super::wait::{DEADLINE, until};

pub const ADMIN_TOKEN: &str = "token-of-admin";
/// Where the chart is installed, and so where the Lease is.
pub const RELEASE_NAMESPACE: &str = "konfig";
const USERS: usize = 500;
const KONFIG_API: &str = "/apis/konfig.dev/v1alpha1";

/// Someone the API server knows, who may do nothing until granted.
pub struct User {
    pub name: String,
    pub group: String,
    pub token: String,
}

impl User {
    fn number(n: usize) -> Self {
        User { name: format!("user-{n}"), group: format!("group-{n}"), token: format!("token-of-user-{n}") }
    }
}

pub struct Cluster {
    api_server: Mutex<Option<Daemon>>,
    _etcd: Daemon,
    _cleanup: AtExit,
    folder: PathBuf,
    etcd_url: String,
    address: SocketAddr,
    http: Client,
    names: AtomicUsize,
    users: AtomicUsize,
    controller_kubeconfig: OnceLock<PathBuf>,
}

impl Cluster {
    /// The one that all tests share. Keep to a [`Cluster::namespace`] of your own.
    pub fn shared() -> &'static Cluster {
        static SHARED: OnceLock<Cluster> = OnceLock::new();
        SHARED.get_or_init(Cluster::start)
    }

    /// A private one, for a test that stops it or changes what is cluster-wide.
    pub fn start() -> Cluster {
        Cluster::start_at("127.0.0.1", &Certificate::authority(None))
    }

    /// A private one at this loopback address. `authority` signs its certificate, and is all that kubeconfigs trust.
    pub fn start_at(ip: &str, authority: &Certificate) -> Cluster {
        let folder = tempfile::Builder::new().prefix("konfig-cluster-").tempdir().unwrap().keep();
        let cleanup = AtExit::remove(&folder);
        write_credentials(&folder);
        write_certificates(&folder, ip, authority);
        let (etcd, etcd_url) = start_etcd(&folder);
        let cluster = Cluster {
            api_server: Mutex::default(),
            _etcd: etcd,
            _cleanup: cleanup,
            folder,
            etcd_url,
            address: SocketAddr::new(ip.parse().unwrap(), free_port()),
            http: Client::builder().no_proxy().danger_accept_invalid_certs(true).timeout(DEADLINE).build().unwrap(),
            names: AtomicUsize::new(0),
            users: AtomicUsize::new(0),
            controller_kubeconfig: OnceLock::new(),
        };
        cluster.write_kubeconfig(&cluster.kubeconfig(), ADMIN_TOKEN, "default");
        cluster.start_api_server();
        cluster
    }

    pub fn stop_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    /// Starts it on the same port, with the same data and certificate.
    pub fn start_api_server(&self) {
        let mut command = tools::command("kube-apiserver");
        command.current_dir(&self.folder).args([
            &format!("--etcd-servers={}", self.etcd_url),
            &format!("--secure-port={}", self.address.port()),
            &format!("--bind-address={}", self.address.ip()),
            "--advertise-address=127.0.0.1",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/16",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-account-issuer=https://localhost",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",
        ]);
        let mut server = Daemon::start(&mut command, &self.folder.join("kube-apiserver.log"));
        let answers = |path: &str| {
            let request = self.http.get(self.url() + path).bearer_auth(ADMIN_TOKEN);
            request.send().is_ok_and(|response| response.status().is_success())
        };
        server.await_ready(|| answers("/readyz") && answers("/api/v1/namespaces/default"));
        *self.api_server.lock().unwrap() = Some(server);
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    pub fn kubeconfig_for(&self, token: &str, namespace: &str) -> PathBuf {
        let path = self.folder.join(self.fresh_name("kubeconfig"));
        self.write_kubeconfig(&path, token, namespace);
        path
    }

    /// Installs the chart, once, and gives the kubeconfig of its ServiceAccount. No pod runs, as there is no kubelet.
    pub fn controller_kubeconfig(&self) -> &Path {
        self.controller_kubeconfig.get_or_init(|| {
            self.install_chart(RELEASE_NAMESPACE, &[]).succeeds();
            let envs = format!("{KONFIG_API}/konfigenvs");
            until("KonfigEnvs to be served", || self.request(Method::GET, &envs, None).0 == 200);
            self.kubeconfig_for(&self.service_account_token(RELEASE_NAMESPACE, "konfig"), RELEASE_NAMESPACE)
        })
    }

    /// Installs or upgrades the release `konfig` in this namespace.
    pub fn install_chart(&self, namespace: &str, args: &[&str]) -> Run {
        let mut helm = self.command("helm");
        helm.args(["upgrade", "--install", "konfig", "--create-namespace", "--namespace", namespace]);
        Run::of(helm.arg(checkout("charts/konfig")).args(args))
    }

    /// A program such as kubectl or helm, pointed at this cluster as its administrator.
    pub fn command(&self, program: &str) -> Command {
        let mut command = tools::command(program);
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.folder.join("cache"));
        command
    }

    pub fn kubectl(&self, args: &[&str]) -> Run {
        Run::of(self.command("kubectl").args(args))
    }

    /// Status and body of one request as the administrator. Much cheaper than kubectl. A PATCH is a merge patch.
    #[track_caller]
    pub fn request(&self, method: Method, path: &str, body: Option<&Value>) -> (u16, Value) {
        let kind = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let mut request = self.http.request(method, self.url() + path).bearer_auth(ADMIN_TOKEN);
        if let Some(body) = body {
            request = request.header("content-type", kind).body(body.to_string());
        }
        let response = request.send().unwrap();
        let status = response.status().as_u16();
        let text = response.text().unwrap();
        (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.accepted(Method::GET, path, None)
    }

    /// `collection` is a path such as `/api/v1/namespaces/x/secrets`.
    #[track_caller]
    pub fn create(&self, collection: &str, object: &Value) -> Value {
        self.accepted(Method::POST, collection, Some(object))
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Value {
        self.accepted(Method::PATCH, path, Some(patch))
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.accepted(Method::DELETE, path, None);
    }

    /// Creates a namespace that no other test uses.
    pub fn namespace(&self) -> String {
        let name = self.fresh_name("test");
        self.create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
        name
    }

    /// A user whom no other test has.
    pub fn user(&self) -> User {
        let number = self.users.fetch_add(1, Ordering::Relaxed);
        assert!(number < USERS, "raise USERS");
        User::number(number)
    }

    /// A token for a ServiceAccount that exists.
    pub fn service_account_token(&self, namespace: &str, name: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let issued = self.create(&path, &json!({"spec": {"expirationSeconds": 86_400}}));
        issued["status"]["token"].as_str().unwrap().to_owned()
    }

    fn fresh_name(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.names.fetch_add(1, Ordering::Relaxed))
    }

    #[track_caller]
    fn accepted(&self, method: Method, path: &str, body: Option<&Value>) -> Value {
        let (status, answer) = self.request(method.clone(), path, body);
        assert!(status < 300, "{method} {path} gave {status}: {answer}");
        answer
    }

    fn write_kubeconfig(&self, path: &Path, token: &str, namespace: &str) {
        let authority = self.folder.join("ca.crt");
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": self.url(), "certificate-authority": authority}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
            "current-context": "test",
        });
        fs::write(path, config.to_string()).unwrap();
    }
}

fn write_credentials(folder: &Path) {
    let users =
        (0..USERS).map(User::number).map(|User { name, group, token }| format!("{token},{name},{name},{group}\n"));
    let tokens = format!("{ADMIN_TOKEN},admin,admin,system:masters\n{}", users.collect::<String>());
    fs::write(folder.join("tokens.csv"), tokens).unwrap();
    let key = EcKey::generate(&EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap()).unwrap();
    fs::write(folder.join("sa.key"), key.private_key_to_pem().unwrap()).unwrap();
}

fn write_certificates(folder: &Path, ip: &str, authority: &Certificate) {
    let server = Certificate::server(authority, ip);
    fs::write(folder.join("ca.crt"), authority.pem()).unwrap();
    fs::write(folder.join("server.crt"), server.pem()).unwrap();
    fs::write(folder.join("server.key"), server.key.private_key_to_pem_pkcs8().unwrap()).unwrap();
}

fn start_etcd(folder: &Path) -> (Daemon, String) {
    let port = free_port();
    let url = format!("http://127.0.0.1:{port}");
    let mut command = tools::command("etcd");
    command.current_dir(folder).args([
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        &format!("--listen-client-urls={url}"),
        &format!("--advertise-client-urls={url}"),
        &format!("--listen-peer-urls=http://127.0.0.1:{}", free_port()),
    ]);
    let mut etcd = Daemon::start(&mut command, &folder.join("etcd.log"));
    etcd.await_port(port);
    (etcd, url)
}
