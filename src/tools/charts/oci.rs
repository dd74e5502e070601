//! Charts in OCI registries: a tag leads to a manifest, which names the archive.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::StatusCode;
use reqwest::header::LINK;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::failures;
use super::logins::Logins;
use super::network::{Answer, Network};
use super::oci_session::{MAX_DOCUMENT_BYTES, Session};
use super::range::{self, Range};
use super::repository::{Download, MAX_ARCHIVE_BYTES, Repository};
use crate::base::digest::sha256_hex;
use crate::base::failure::Result;

const MANIFEST_TYPES: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
/// The second is from before helm had a type of its own.
const ARCHIVE_TYPES: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
const MAX_PAGES_OF_TAGS: usize = 1000;

/// Names, tags and digests go into URLs as they are, so they must not be able to lead elsewhere.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[a-zA-Z0-9][a-zA-Z0-9._-]*(/[a-zA-Z0-9][a-zA-Z0-9._-]*)*$").expect("it is valid"));
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([a-zA-Z0-9_][a-zA-Z0-9._-]*|sha256:[0-9a-f]{64})$").expect("it is valid"));

/// `registry` is as in [`Repository::Oci`], and `version` may be a range.
pub fn pull(network: &Network, logins: &Logins, registry: &Url, chart: &str, version: &str) -> Result<Download> {
    let path = format!("{}/{chart}", registry.path().trim_end_matches('/'));
    let mut session = open(network, logins, registry, &path)?;
    let version = match range::version(version) {
        Some(_) => version.to_owned(),
        None => newest(&mut session, version)?,
    };
    Ok(Download { bytes: archive(&mut session, &version)?, version })
}

/// Pulls what an HTTP repository's index lists as `oci://host/name`, with or without `:tag` and `@digest`.
pub fn pull_listed(network: &Network, logins: &Logins, url: &Url, version: &str) -> Result<Vec<u8>> {
    let (tagged, digest) = url.path().split_once('@').map_or((url.path(), None), |(start, end)| (start, Some(end)));
    let (path, tag) = tagged.split_once(':').unwrap_or((tagged, version));
    archive(&mut open(network, logins, url, path)?, digest.unwrap_or(tag))
}

fn open<'a>(network: &'a Network, logins: &'a Logins, registry: &Url, path: &str) -> Result<Session<'a>> {
    let name = path.strip_prefix('/').unwrap_or(path);
    if !NAME.is_match(name) {
        return Err(failures::not_found(format!("{name:?} cannot be the name of a chart in a registry")));
    }
    let mut url = registry.clone();
    url.set_path(name);
    Session::open(network, logins, Repository::Oci(url.clone()), &url)
}

fn newest(session: &mut Session, range: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Page {
        tags: Option<Vec<String>>,
    }
    let parsed = Range::parse(range)?;
    let (mut target, mut versions) = (Some("tags/list".to_owned()), Vec::<String>::new());
    for _ in 0..MAX_PAGES_OF_TAGS {
        let Some(page) = target else {
            // helm passes over tags such as `v1.2.0` and `1.2`. Here they count if no other fits.
            let strict = versions.iter().filter(|version| semver::Version::parse(version).is_ok());
            let found = parsed.newest(strict, |it| it).or_else(|| parsed.newest(&versions, |it| it));
            let missing = || format!("version {range:?} not found in {}", session.chart.name());
            return found.cloned().ok_or_else(|| failures::not_found(missing()));
        };
        let answer = look_up(session, &page, None, "tags")?;
        target = next_page(&answer);
        let tags = document::<Page>(session, answer)?.tags.into_iter().flatten();
        versions.extend(tags.map(|tag| tag.replace('_', "+")).filter(|version| parsed.admits_text(version)));
    }
    Err(failures::outage(format!("{} has more than {MAX_PAGES_OF_TAGS} pages of tags", session.chart.name())))
}

/// From a header such as `Link: </v2/web/tags/list?last=1.0.0>; rel="next"`. Only its query counts, so that the
/// registry cannot have the login used for another repository.
fn next_page(answer: &Answer) -> Option<String> {
    let link = answer.headers(LINK).flat_map(|links| links.split('<')).find(|link| link.contains("next"))?;
    Some(format!("tags/list?{}", answer.url.join(link.split_once('>')?.0).ok()?.query()?))
}

fn archive(session: &mut Session, version: &str) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Manifest {
        #[serde(default)]
        layers: Vec<Layer>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Layer {
        media_type: String,
        digest: String,
    }
    // A tag cannot hold a `+`.
    let (tag, name) = (version.replace('+', "_"), session.chart.name());
    if !REFERENCE.is_match(&tag) {
        return Err(failures::not_found(format!("{version:?} cannot be a tag of {name}")));
    }
    let answer = look_up(session, &format!("manifests/{tag}"), Some(MANIFEST_TYPES), &format!("version {version:?}"))?;
    let layers = document::<Manifest>(session, answer)?.layers;
    let layer = layers.iter().find(|it| ARCHIVE_TYPES.contains(&&*it.media_type) && REFERENCE.is_match(&it.digest));
    let layer = layer.ok_or_else(|| failures::not_found(format!("{name}:{tag} is not a Helm chart")))?;
    let answer = session.get(&format!("blobs/{}", layer.digest), None)?;
    let bytes = session.require_ok(answer)?.bytes(MAX_ARCHIVE_BYTES)?;
    if layer.digest != format!("sha256:{}", sha256_hex(&bytes)) {
        return Err(failures::outage(format!("the archive of {name}:{tag} does not have the digest in its manifest")));
    }
    Ok(bytes)
}

fn look_up(session: &mut Session, target: &str, accept: Option<&str>, what: &str) -> Result<Answer> {
    let answer = session.get(target, accept)?;
    if answer.status() != StatusCode::NOT_FOUND {
        return session.require_ok(answer);
    }
    Err(failures::not_found(format!("{what} not found in {}", session.chart.name())).with_hint(session.advice()))
}

fn document<T: DeserializeOwned>(session: &Session, answer: Answer) -> Result<T> {
    let invalid = |_| failures::outage(format!("{} does not answer as an OCI registry does", session.chart.name()));
    serde_json::from_slice(&answer.bytes(MAX_DOCUMENT_BYTES)?).map_err(invalid)
}
