//! The rule of `--allowed-hosts`, for git and Helm alike.

/// An entry is a host, `host:port`, or `*.domain` for every host below it. Case does not count.
pub fn is_allowed(allowed: &[String], host: &str, port: Option<u16>) -> bool {
    let host = host.to_ascii_lowercase();
    let with_port = port.map(|port| format!("{host}:{port}"));
    allowed.iter().map(|entry| entry.trim().to_ascii_lowercase()).any(|entry| {
        [Some(&host), with_port.as_ref()].into_iter().flatten().any(|name| match entry.strip_prefix('*') {
            Some(domain) => domain.starts_with('.') && name.ends_with(domain),
            None => *name == entry,
        })
    })
}
