//! Finds a host's keys in text in OpenSSH's `known_hosts` format. The text comes from a Secret, whereas libgit2 would
//! only look at the file in the user's home.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit as _, Mac as _};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HostKey {
    pub algorithm: String,
    pub base64: String,
}

/// How `known_hosts` spells a host.
pub fn host_name(host: &str, port: u16) -> String {
    let host = host.trim_matches(['[', ']']);
    if port == 22 { host.to_owned() } else { format!("[{host}]:{port}") }
}

/// The keys that the host may present. As in OpenSSH, if no line names the host with this port, the lines that name it
/// without a port apply.
pub fn keys_of(known_hosts: &str, host: &str, port: u16) -> Vec<HostKey> {
    let lines: Vec<Line> = known_hosts.trim_start_matches('\u{feff}').lines().filter_map(Line::parse).collect();
    let with_port = host_name(host, port);
    let without_port = host_name(host, 22);
    let listed = |name: &str, marker: Option<&str>| -> Vec<HostKey> {
        let lines = lines.iter().filter(|line| line.marker == marker && line.applies_to(name));
        lines.map(|line| line.key.clone()).collect()
    };
    let revoked = [listed(&with_port, Some("@revoked")), listed(&without_port, Some("@revoked"))].concat();
    let mut keys = listed(&with_port, None);
    if keys.is_empty() {
        keys = listed(&without_port, None);
    }
    keys.retain(|key| !revoked.contains(key));
    keys
}

struct Line<'a> {
    /// `@revoked` or `@cert-authority`, if the line starts with one.
    marker: Option<&'a str>,
    /// Either patterns separated by commas, or one hashed name in the form `|1|salt|hash`.
    hosts: &'a str,
    key: HostKey,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let hosts = words.next().filter(|word| !word.starts_with('#'))?;
        let key = HostKey { algorithm: words.next()?.to_owned(), base64: words.next()?.to_owned() };
        STANDARD.decode(&key.base64).is_ok().then_some(Line { marker, hosts, key })
    }

    fn applies_to(&self, name: &str) -> bool {
        if let Some(hashed) = self.hosts.strip_prefix("|1|") {
            return is_hash_of(hashed, name).unwrap_or(false);
        }
        let patterns = self.hosts.split(',');
        let mut negated = patterns.clone().filter_map(|pattern| pattern.strip_prefix('!'));
        let is_listed = patterns.clone().any(|pattern| matches_pattern(pattern, name));
        is_listed && !negated.any(|pattern| matches_pattern(pattern, name))
    }
}

/// Whether `hashed`, which is `salt|hash` in base64, is the hash of `name`. `None` if it is malformed.
fn is_hash_of(hashed: &str, name: &str) -> Option<bool> {
    let (salt, hash) = hashed.split_once('|')?;
    let mac = Hmac::<sha1::Sha1>::new_from_slice(&STANDARD.decode(salt).ok()?).ok()?;
    Some(mac.chain_update(name).verify_slice(&STANDARD.decode(hash).ok()?).is_ok())
}

/// Only `*` and `?` are special in a pattern. Brackets are part of the name, as in `[example.com]:2222`.
fn matches_pattern(pattern: &str, name: &str) -> bool {
    if !pattern.contains(['*', '?']) {
        return pattern.eq_ignore_ascii_case(name);
    }
    let pattern = regex::escape(&pattern.to_ascii_lowercase()).replace(r"\*", ".*").replace(r"\?", ".");
    regex::Regex::new(&format!("^{pattern}$")).is_ok_and(|pattern| pattern.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "# a comment\r\n\
        a.example.com,*.b.example.com,!no.b.example.com ssh-ed25519 AAAA\r\n\
        [a.example.com]:2222 ssh-rsa BBBB\n\
        @cert-authority c.example.com ssh-rsa CCCC\n\
        d.example.com ssh-rsa DDDD\n\
        @revoked * ssh-rsa DDDD";

    fn keys(host: &str, port: u16) -> Vec<String> {
        keys_of(FILE, host, port).into_iter().map(|key| key.base64).collect()
    }

    #[test]
    fn lists_wildcards_and_ports_select_keys() {
        assert_eq!(keys("a.example.com", 22), ["AAAA"]);
        assert_eq!(keys("x.b.example.com", 22), ["AAAA"]);
        assert_eq!(keys("a.example.com", 2222), ["BBBB"]);
        assert_eq!(keys("a.example.com", 2200), ["AAAA"]);
    }

    #[test]
    fn negated_hosts_authorities_and_revoked_keys_give_no_trust() {
        for host in ["no.b.example.com", "c.example.com", "d.example.com", "other.example.com"] {
            assert!(keys(host, 22).is_empty(), "{host}");
        }
    }
}
