//! A chart's `repo`, and the rules by which URLs are compared and shown.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::base::mask::without_logins;
use crate::source::MAX_FILE_BYTES;

pub const MAX_ARCHIVE_BYTES: u64 = MAX_FILE_BYTES;

#[derive(Clone)]
pub enum Repository {
    Http(Url),
    /// With the scheme `https` in the place of `oci`, so that host and port have their normal form.
    Oci(Url),
    /// Only helm can know what this means, such as `s3://charts` with a plugin.
    Other(String),
}

/// What a repository gave.
pub struct Download {
    pub bytes: Vec<u8>,
    /// As the repository spells it.
    pub version: String,
}

impl Repository {
    pub fn parse(text: &str) -> Self {
        let parsed = match text.strip_prefix("oci://") {
            Some(rest) => Url::parse(&format!("https://{rest}")).ok().map(Repository::Oci),
            None => Url::parse(text).ok().filter(is_http).map(Repository::Http),
        };
        parsed.unwrap_or_else(|| Repository::Other(text.to_owned()))
    }

    pub fn url(&self) -> Option<&Url> {
        match self {
            Repository::Http(url) | Repository::Oci(url) => Some(url),
            Repository::Other(_) => None,
        }
    }

    /// For messages and konfig.lock: with no login, query or final slash.
    pub fn name(&self) -> String {
        let name = match self {
            Repository::Http(url) => shown(url),
            Repository::Oci(url) => shown(url).replacen("https", "oci", 1),
            Repository::Other(text) => without_logins(text.split('?').next().unwrap_or(text), [text.as_str()]),
        };
        name.trim_end_matches('/').to_owned()
    }

    /// In a registry, a chart's name may have folders.
    pub fn file_stem<'a>(&self, chart: &'a str) -> &'a str {
        match self {
            Repository::Oci(_) => chart.rsplit('/').next().unwrap_or(chart),
            Repository::Http(_) | Repository::Other(_) => chart,
        }
    }

    /// Whether `other` has this scheme, host and port, and a path that starts with these whole segments.
    pub fn covers(&self, other: &Repository) -> bool {
        let ((Repository::Http(prefix), Repository::Http(url)) | (Repository::Oci(prefix), Repository::Oci(url))) =
            (self, other)
        else {
            return false;
        };
        let Some(rest) = url.path().strip_prefix(prefix.path().trim_end_matches('/')) else { return false };
        // The parser has resolved plain `..`, but a server may also find one in `..%2f` or `..;`.
        let decoded = percent_decode_str(rest).decode_utf8_lossy();
        let climbs = decoded.split(['/', '\\', ';']).any(|segment| segment == "..");
        prefix.origin() == url.origin() && (rest.is_empty() || rest.starts_with('/')) && !climbs
    }
}

pub fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// The URL without its login and its query, which may hold a signature.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_covers_its_own_origin_and_whole_segments_only() {
        let covers = |prefix: &str, url: &str| Repository::parse(prefix).covers(&Repository::parse(url));
        for prefix in ["https://example.com/team", "https://example.com/team/"] {
            for url in ["https://example.com/team", "https://EXAMPLE.com:443/team/", "https://example.com/team/a%2Fb"] {
                assert!(covers(prefix, url), "{url}");
            }
            for url in [
                "https://example.com/team-b",
                "https://example.com/",
                "https://example.com/team/../other",
                "https://example.com/team/%2e%2e/other",
                "https://example.com/team/..%2Fother",
                "https://example.com/team/..;/other",
                "http://example.com/team",
                "oci://example.com/team",
                "https://example.com:8443/team",
                "https://example.com.example.org/team",
                "https://example.com@example.org/team",
            ] {
                assert!(!covers(prefix, url), "{url}");
            }
        }
        assert!(covers("oci://example.com", "oci://Example.com/team/web"));
        assert!(!covers("oci://example.com", "oci://example.com:5000/team/web"));
    }

    #[test]
    fn a_name_has_no_secret_and_one_spelling() {
        for (text, name) in [
            ("https://robot:hunter2@Example.com:443/charts/?sig=hunter2", "https://example.com/charts"),
            ("oci://robot:hunter2@example.com:5000/", "oci://example.com:5000"),
            ("s3://robot:hunter2@bucket/charts/?sig=hunter2", "s3://bucket/charts"),
        ] {
            assert_eq!(Repository::parse(text).name(), name);
        }
    }
}
