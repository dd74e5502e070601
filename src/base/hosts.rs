//! Matches a host against `--allowed-hosts` and `no_proxy`, which apply to both git and Helm.

use std::net::IpAddr;

use ipnet::IpNet;

/// Whether an entry of `allowed` matches the host. An entry is a host, `host:port`, or `*.domain` for every host below
/// that domain. Case is ignored.
pub fn is_allowed(allowed: &[String], host: &str, port: Option<u16>) -> bool {
    let host = host.to_ascii_lowercase();
    let with_port = port.map(|port| format!("{host}:{port}"));
    allowed.iter().any(|entry| {
        let entry = entry.trim().to_ascii_lowercase();
        entry_matches(&entry, &host) || with_port.as_ref().is_some_and(|name| entry_matches(&entry, name))
    })
}

fn entry_matches(entry: &str, name: &str) -> bool {
    match entry.strip_prefix('*') {
        Some(domain) => domain.starts_with('.') && name.ends_with(domain),
        None => name == entry,
    }
}

/// Whether `list`, a value of `no_proxy`, has the host, which is written as in a URL.
///
/// It is read as curl does. Like Go and libgit2, it also takes `host:port`, `*.domain`, and `*` among other entries.
pub fn is_exempt(list: &str, host: &str, port: u16) -> bool {
    let (list, host) = (list.to_ascii_lowercase(), host.to_ascii_lowercase());
    let mut entries = list.split(|c: char| c == ',' || c.is_whitespace());
    entries.any(|entry| match split_port(entry) {
        Some((name, only)) => only == port && covers(name, &host),
        None => covers(entry, &host),
    })
}

/// An IPv6 address has a port only if it is in brackets.
fn split_port(entry: &str) -> Option<(&str, u16)> {
    let (name, port) = entry.rsplit_once(':').filter(|(name, _)| name.ends_with(']') || !name.contains(':'))?;
    Some((name, port.parse().ok()?))
}

fn covers(entry: &str, host: &str) -> bool {
    let address = |text: &str| text.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    if entry == "*" {
        return true;
    }
    // A name is never resolved, so a range covers only a URL that gives an address.
    if let Some(host) = address(host) {
        return address(entry) == Some(host) || entry.parse::<IpNet>().is_ok_and(|range| range.contains(&host));
    }
    let domain = entry.strip_prefix("*.").unwrap_or(entry).trim_matches('.');
    let below = host.trim_end_matches('.').strip_suffix(domain);
    !domain.is_empty() && below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_exempt_by_name_domain_address_or_range() {
        let cases: [(&str, &[&str], &[&str]); 4] = [
            (
                "git.example.com",
                &[
                    "git.example.com",
                    "example.com",
                    ".example.com",
                    "*.example.com",
                    ".git.example.com",
                    "EXAMPLE.com.",
                    "a.test, example.com ,b.test",
                    "a.test\texample.com",
                    "example.com:443",
                    "*",
                    "a.test,*",
                ],
                &["", " , ", ".", "ample.com", "git.example", "a.git.example.com", "example.com:80", "0.0.0.0/0"],
            ),
            ("git.example.com.", &["example.com"], &[",", "org"]),
            (
                "10.1.2.3",
                &["10.1.2.3", "10.0.0.0/8", "10.1.2.200/24", "10.1.2.3/32", "10.1.2.3:443", "*"],
                &["10.1.2.30", "2.3", ".2.3", "10.1.3.0/24", "10.0.0.0/33", "10.1.2.3:80", "::/0"],
            ),
            (
                "[fd00::1:443]",
                &["fd00::1:443", "FD00:0::1:443", "[fd00::1:443]", "[fd00::1:443]:443", "fd00::/8"],
                &["fd00::1", "[fd00::1]:443", "[fd00::1:443]:80", "fe80::/10", "0.0.0.0/0"],
            ),
        ];
        for (host, exempting, other) in cases {
            for list in exempting.iter().chain(other) {
                assert_eq!(is_exempt(list, host, 443), exempting.contains(list), "{host} in {list:?}");
            }
        }
    }
}
