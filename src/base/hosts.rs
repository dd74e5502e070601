//! Matches a host against `--allowed-hosts`, which applies to both git and Helm.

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
