//! HTTP clients that take the proxy and trust the CAs that helm would.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use openssl::pkey::PKey;
use reqwest::blocking::Client;
use reqwest::{Certificate, Identity, Proxy, redirect};
use url::Url;

use super::failures;
use super::memo::Memo;
use super::repository::is_loopback;
use crate::base::failure::Result;
use crate::base::{hosts, trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Where Linux distributions keep their CAs in one file.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const SYSTEM_FOLDERS: &str = "/etc/ssl/certs:/etc/pki/tls/certs";

/// What one repository adds to TLS. All texts are PEM.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    /// Trusted beside the system's CAs.
    pub ca: Option<String>,
    /// The client's certificate and key.
    pub identity: Option<(String, String)>,
    pub skips_verification: bool,
}

pub struct Transport {
    variables: BTreeMap<String, String>,
    /// How long a server may stay silent.
    patience: Duration,
    roots: OnceLock<Vec<Certificate>>,
    /// By the proxy, and by the settings for TLS if a connection has any.
    clients: Memo<(Option<String>, Option<Tls>), Result<Client>>,
}

impl Transport {
    pub fn new(variables: BTreeMap<String, String>, patience: Duration) -> Self {
        Transport { variables, patience, roots: OnceLock::new(), clients: Memo::default() }
    }

    /// The client follows no redirect.
    pub fn client(&self, url: &Url, tls: &Tls) -> Result<Client> {
        let proxy = self.proxy_for(url);
        let has_tls = url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        self.clients.get((proxy.clone(), has_tls.then(|| tls.clone())), || self.build(proxy, has_tls.then_some(tls)))
    }

    fn build(&self, proxy: Option<String>, tls: Option<&Tls>) -> Result<Client> {
        let unusable = |what: &str| failures::stall(format!("{what} cannot be used"));
        let mut builder = Client::builder()
            .user_agent(concat!("konfig/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(self.patience)
            .no_proxy();
        if let Some(proxy) = proxy {
            builder = builder.proxy(Proxy::all(proxy).map_err(|_| unusable("the URL in the proxy variable"))?);
        }
        if let Some(tls) = tls {
            trust::accept_intermediate_cas();
            builder = builder.tls_certs_merge(self.roots.get_or_init(|| self.read_roots()).iter().cloned());
            builder = builder.tls_danger_accept_invalid_certs(tls.skips_verification);
            if let Some(ca) = &tls.ca {
                let certificates = Certificate::from_pem_bundle(ca.as_bytes()).ok().filter(|all| !all.is_empty());
                builder =
                    builder.tls_certs_merge(certificates.ok_or_else(|| unusable("the repository's CA certificate"))?);
            }
            if let Some((certificate, key)) = &tls.identity {
                builder =
                    builder.identity(identity(certificate, key).ok_or_else(|| unusable("the client certificate"))?);
            }
        }
        builder.build().map_err(|error| failures::outage(format!("cannot set up an HTTP client: {error}")))
    }

    /// Go's rules: the variable in upper case wins, loopback is exempt, and a SOCKS proxy resolves the name.
    fn proxy_for(&self, url: &Url) -> Option<String> {
        let either = |name: &str| self.variable(&name.to_ascii_uppercase()).or_else(|| self.variable(name));
        let (host, port) = (url.host_str()?, url.port_or_known_default()?);
        let is_exempt = is_loopback(url) || either("no_proxy").is_some_and(|list| hosts::is_exempt(list, host, port));
        let proxy = either(&format!("{}_proxy", url.scheme())).filter(|_| !is_exempt)?;
        Some(if proxy.contains("://") {
            proxy.replacen("socks5://", "socks5h://", 1)
        } else {
            format!("http://{proxy}")
        })
    }

    /// OpenSSL's own search is not enough. A sandbox's environment names no CAs, and in a folder OpenSSL finds only the
    /// files that are named by their hash, where Go reads them all.
    fn read_roots(&self) -> Vec<Certificate> {
        let system_bundle = || SYSTEM_BUNDLES.iter().map(PathBuf::from).find(|path| path.is_file());
        let bundle = self.variable("SSL_CERT_FILE").map(PathBuf::from).or_else(system_bundle);
        let folders = self.variable("SSL_CERT_DIR").unwrap_or(SYSTEM_FOLDERS).split(':');
        let in_folders = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let texts: Vec<_> = bundle.into_iter().chain(in_folders).flat_map(fs::read_to_string).collect();
        // Most are there three times, and parsing is what takes time.
        let blocks = texts.iter().flat_map(|text| text.split_inclusive("-----END CERTIFICATE-----"));
        let distinct: BTreeSet<_> = blocks.filter_map(|block| Some(&block[block.rfind("-----BEGIN")?..])).collect();
        distinct.into_iter().flat_map(|block| Certificate::from_pem(block.as_bytes())).collect()
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// The HTTP client takes a key only as PKCS #8.
fn identity(certificate: &str, key: &str) -> Option<Identity> {
    // Without a passphrase, OpenSSL would ask for one on the terminal.
    let key = PKey::private_key_from_pem_passphrase(key.as_bytes(), b"").ok()?.private_key_to_pem_pkcs8().ok()?;
    Identity::from_pkcs8_pem(certificate.as_bytes(), &key).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_is_the_one_that_helm_would_take() {
        let variables = [
            ("HTTPS_PROXY", "socks5://upper:1080"),
            ("https_proxy", "http://lower"),
            ("HTTP_PROXY", ""),
            ("http_proxy", "bare:3128"),
            ("no_proxy", "10.0.0.0/8, internal.example.com"),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let transport = Transport::new(variables, Duration::ZERO);
        for (url, proxy) in [
            ("https://example.com", Some("socks5h://upper:1080")),
            ("http://example.com", Some("http://bare:3128")),
            ("https://charts.internal.example.com", None),
            ("https://10.1.2.3", None),
            ("http://localhost:5000", None),
            ("http://[::1]", None),
        ] {
            assert_eq!(transport.proxy_for(&url.parse().unwrap()).as_deref(), proxy, "{url}");
        }
    }
}
