//! How each forge authenticates its webhooks, and how it describes a push.

use std::borrow::Cow;

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// The forge that sends a webhook. The URL names it, because several forges send the same headers.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Forge {
    GitHub,
    GitLab,
    Gitea,
    Bitbucket,
}

/// What a forge says was pushed. It only prompts a fetch, and commits are never taken from it.
pub struct Push {
    /// Every URL that the event gives for the repository.
    pub urls: Vec<String>,
    /// The full names of the refs that changed, such as `refs/heads/main`.
    pub refs: Vec<String>,
    pub default_branch: Option<String>,
}

impl Forge {
    pub fn name(self) -> &'static str {
        match self {
            Forge::GitHub => "github",
            Forge::GitLab => "gitlab",
            Forge::Gitea => "gitea",
            Forge::Bitbucket => "bitbucket",
        }
    }

    /// The header that proves that the sender knows the webhook's secret. GitLab sends the secret itself, and the
    /// others send an HMAC of the body.
    pub fn proof_header(self) -> &'static str {
        match self {
            Forge::GitHub => "X-Hub-Signature-256",
            Forge::GitLab => "X-Gitlab-Token",
            Forge::Gitea => "X-Gitea-Signature",
            Forge::Bitbucket => "X-Hub-Signature",
        }
    }

    pub fn event_header(self) -> &'static str {
        match self {
            Forge::GitHub => "X-GitHub-Event",
            Forge::GitLab => "X-Gitlab-Event",
            Forge::Gitea => "X-Gitea-Event",
            Forge::Bitbucket => "X-Event-Key",
        }
    }

    /// Whether `proof`, the value of [`Self::proof_header`], is right for this secret and body. The comparison takes
    /// the same time however much of the proof is right.
    pub fn proves(self, proof: &[u8], secret: &[u8], body: &[u8]) -> bool {
        match self {
            // `memcmp::eq` needs inputs of equal length, so their digests are compared.
            Forge::GitLab => openssl::memcmp::eq(&Sha256::digest(proof), &Sha256::digest(secret)),
            Forge::Gitea => is_hmac_of(proof, secret, body),
            Forge::GitHub | Forge::Bitbucket => {
                proof.strip_prefix(b"sha256=").is_some_and(|signature| is_hmac_of(signature, secret, body))
            }
        }
    }

    /// Reads the push that a webhook reports. Returns `None` for a ping or any other event that is not a push.
    pub fn read_push(self, headers: &HeaderMap, body: &[u8]) -> Result<Option<Push>, String> {
        let event = headers.get(self.event_header()).ok_or_else(|| format!("{} is missing", self.event_header()))?;
        let push_events: &[&str] = match self {
            Forge::GitHub => &["push"],
            Forge::GitLab => &["Push Hook", "Tag Push Hook"],
            Forge::Gitea => &["push", "delete"],
            Forge::Bitbucket => &["repo:push", "repo:refs_changed"],
        };
        if !push_events.iter().any(|name| event == name) {
            return Ok(None);
        }
        let field = form_payload(body);
        let json = field.as_deref().map_or(body, str::as_bytes);
        let payload: Payload = serde_json::from_slice(json).map_err(|error| format!("not a push event: {error}"))?;
        let push = payload.into_push();
        if push.urls.is_empty() {
            return Err("the event names no repository".to_owned());
        }
        Ok(Some(push))
    }
}

/// Whether `hex_signature` is the HMAC-SHA256 of `body` under `secret`.
fn is_hmac_of(hex_signature: &[u8], secret: &[u8], body: &[u8]) -> bool {
    let Ok(signature) = hex::decode(hex_signature) else { return false };
    let Ok(mac) = Hmac::<Sha256>::new_from_slice(secret) else { return false };
    mac.chain_update(body).verify_slice(&signature).is_ok()
}

/// GitHub and Gitea can be set to send a form, with the JSON in its `payload` field. Returns that field, or `None` if
/// the body is no such form.
fn form_payload(body: &[u8]) -> Option<Cow<'_, str>> {
    if body.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    let (_, json) = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")?;
    Some(json)
}

/// The fields of a push event that we read. One type serves all forges, because their field names do not clash.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// Whether `ref` is a branch or a tag. If this is present, `ref` is a short name.
    ref_type: Option<String>,
    repository: Option<Repository>,
    /// GitLab describes the repository here.
    project: Option<Repository>,
    /// Bitbucket Cloud lists the changed refs here.
    push: Changes,
    /// Bitbucket Data Center lists the changed refs here.
    changes: Vec<Change>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    clone_url: Option<String>,
    ssh_url: Option<String>,
    git_http_url: Option<String>,
    git_ssh_url: Option<String>,
    default_branch: Option<String>,
    links: Links,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Links {
    html: Option<Link>,
    clone: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    href: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Changes {
    changes: Vec<Change>,
}

/// One changed ref. Bitbucket Data Center sends `ref`. Bitbucket Cloud sends `new`, or only `old` for a deleted ref.
#[derive(Deserialize)]
struct Change {
    new: Option<ShortRef>,
    old: Option<ShortRef>,
    #[serde(rename = "ref")]
    reference: Option<FullRef>,
}

#[derive(Deserialize)]
struct ShortRef {
    #[serde(rename = "type")]
    kind: String,
    name: String,
}

#[derive(Deserialize)]
struct FullRef {
    id: String,
}

impl ShortRef {
    fn full_name(self) -> String {
        format!("refs/{}/{}", if self.kind.ends_with("tag") { "tags" } else { "heads" }, self.name)
    }
}

impl Change {
    fn full_name(self) -> Option<String> {
        match self.reference {
            Some(reference) => Some(reference.id),
            None => self.new.or(self.old).map(ShortRef::full_name),
        }
    }
}

impl Payload {
    fn into_push(self) -> Push {
        let mut push = Push { urls: Vec::new(), refs: Vec::new(), default_branch: None };
        if let Some(name) = self.reference {
            push.refs.push(match self.ref_type {
                Some(kind) => ShortRef { kind, name }.full_name(),
                None => name,
            });
        }
        let changes = self.changes.into_iter().chain(self.push.changes);
        push.refs.extend(changes.filter_map(Change::full_name));
        for repository in self.repository.into_iter().chain(self.project) {
            let Repository { clone_url, ssh_url, git_http_url, git_ssh_url, default_branch, links } = repository;
            push.urls.extend([clone_url, ssh_url, git_http_url, git_ssh_url].into_iter().flatten());
            push.urls.extend(links.html.into_iter().chain(links.clone).map(|link| link.href));
            push.default_branch = push.default_branch.or(default_branch);
        }
        push
    }
}
