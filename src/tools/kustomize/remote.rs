//! Tells the entries of a kustomization that kustomize would fetch from those that it looks for on disk.

use std::sync::LazyLock;

use regex::Regex;

use super::unsupported;
use crate::base::failure::Failure;
use crate::base::mask::without_logins;

/// A URL with a scheme that git takes, or else `user@host` or `github.com` and then what can be a repository's path.
static REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    let host = r"[a-z][a-z0-9-]*@[^/:]*|github\.com";
    let pattern = format!(r"(?is)^(git::)?((ssh|https?|file)://|({host})[/:].*(/|\.git))");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether kustomize, asked for this file, would download it.
pub fn is_download(entry: &str) -> bool {
    entry.split_once(':').is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "http" | "https"))
}

/// Whether kustomize, asked for this folder, would clone it. It does so even if there is a folder of that name.
pub fn is_repository(entry: &str) -> bool {
    REPOSITORY.is_match(without_query(entry))
}

/// The failure for a remote `entry` of `field`.
pub fn refusal(field: &str, entry: &str) -> Failure {
    let subject = format!("{field} names {:?}", without_secrets(entry));
    unsupported(&subject, "remote bases and files", "commit a copy, as `kustomize localize` makes one")
}

/// Leaves out the parts of a URL that may hold a password or a token.
pub fn without_secrets(entry: &str) -> String {
    without_query(&without_logins(entry, [entry])).to_owned()
}

fn without_query(entry: &str) -> &str {
    entry.split('?').next().unwrap_or(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_repository_is_one() {
        for entry in [
            "https://git.example.com/acme/infra//base?ref=v1",
            "HTTP://git.example.com/acme/infra",
            "ssh://git@git.example.com:22/acme/infra",
            "file:///srv/infra",
            "git::https://git.example.com/acme/infra",
            "git@git.example.com:acme/infra",
            "deploy-key@git.example.com:infra.git",
            "git@git.example.com/acme/infra",
            "github.com/acme/infra/base?ref=main",
            "GitHub.com:acme/infra",
            "git::github.com/acme/infra",
        ] {
            assert!(is_repository(entry), "{entry}");
        }
    }

    #[test]
    fn a_path_that_only_resembles_one_is_local() {
        for entry in ["base@v1", "app@v1/base", "./github.com/acme/infra", "github.com/acme", "example.com/a/b", "http"]
        {
            assert!(!is_repository(entry) && !is_download(entry), "{entry}");
        }
    }

    #[test]
    fn a_refusal_shows_neither_login_nor_query() {
        let message = refusal("resources", "https://me:sesame@git.example.com/a.yaml?token=sesame").message.clone();
        assert!(message.starts_with(r#"resources names "https://git.example.com/a.yaml", and"#), "{message}");
    }
}
