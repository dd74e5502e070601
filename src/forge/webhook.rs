//! How each forge proves a webhook and words a push.

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// Chosen by the route, because header names overlap.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Forge {
    GitHub,
    GitLab,
    Gitea,
    Bitbucket,
}

/// What a forge says was pushed. It is only a hint to fetch.
pub struct Push {
    /// The repository, under each of its URLs.
    pub urls: Vec<String>,
    /// Full names, such as `refs/heads/main`.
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

    /// Takes the same time however much of the proof is right.
    pub fn proves(self, proof: &[u8], secret: &[u8], body: &[u8]) -> bool {
        let signature = match self {
            Forge::GitLab => return openssl::memcmp::eq(&Sha256::digest(proof), &Sha256::digest(secret)),
            Forge::Gitea => Some(proof),
            Forge::GitHub | Forge::Bitbucket => proof.strip_prefix(b"sha256="),
        };
        let (Some(Ok(signature)), Ok(mac)) = (signature.map(hex::decode), Hmac::<Sha256>::new_from_slice(secret))
        else {
            return false;
        };
        mac.chain_update(body).verify_slice(&signature).is_ok()
    }

    /// `None` for a ping or any other event.
    pub fn read_push(self, headers: &HeaderMap, body: &[u8]) -> Result<Option<Push>, String> {
        let event = headers.get(self.event_header()).ok_or_else(|| format!("{} is missing", self.event_header()))?;
        let pushes: &[&str] = match self {
            Forge::GitHub => &["push"],
            Forge::GitLab => &["Push Hook", "Tag Push Hook"],
            Forge::Gitea => &["push", "delete"],
            Forge::Bitbucket => &["repo:push", "repo:refs_changed"],
        };
        if !pushes.iter().any(|push| event == push) {
            return Ok(None);
        }
        // GitHub and Gitea can be set to send a form with the JSON in one field.
        let form = (!body.trim_ascii_start().starts_with(b"{")).then(|| url::form_urlencoded::parse(body));
        let field = form.into_iter().flatten().find(|(name, _)| name == "payload");
        let json = field.as_ref().map_or(body, |(_, json)| json.as_bytes());
        let push =
            serde_json::from_slice::<Payload>(json).map_err(|error| format!("not a push event: {error}"))?.push();
        if push.urls.is_empty() { Err("the event names no repository".to_owned()) } else { Ok(Some(push)) }
    }
}

/// The fields that we read, of all forges at once; their names do not clash.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// With this, `ref` is a short name.
    ref_type: Option<String>,
    repository: Option<Repository>,
    /// GitLab.
    project: Option<Repository>,
    /// Bitbucket Cloud.
    push: Changes,
    /// Bitbucket Data Center.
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

impl Payload {
    fn push(self) -> Push {
        let named = self.reference.map(|name| match self.ref_type {
            Some(kind) => ShortRef { kind, name }.full_name(),
            None => name,
        });
        let changed = self.changes.into_iter().chain(self.push.changes).filter_map(|change| {
            change.reference.map(|full| full.id).or_else(|| change.new.or(change.old).map(ShortRef::full_name))
        });
        let mut push =
            Push { urls: Vec::new(), refs: named.into_iter().chain(changed).collect(), default_branch: None };
        for repository in self.repository.into_iter().chain(self.project) {
            let Repository { clone_url, ssh_url, git_http_url, git_ssh_url, default_branch, links } = repository;
            push.urls.extend([clone_url, ssh_url, git_http_url, git_ssh_url].into_iter().flatten());
            push.urls.extend(links.html.into_iter().chain(links.clone).map(|link| link.href));
            push.default_branch = push.default_branch.or(default_branch);
        }
        push
    }
}
