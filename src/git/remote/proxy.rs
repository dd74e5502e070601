//! Which proxy a connection takes.
//!
//! libgit2 and the HTTP client each read `no_proxy` in a way of their own, and neither as git does. So the choice is
//! made here for both.

use super::credentials::Route;
use crate::base::hosts;

impl Route {
    /// The proxy for URLs whose scheme is `http` or `https`, unless their host [is exempt](Self::is_exempt).
    pub fn proxy_for(&self, scheme: &str) -> Option<String> {
        self.proxy.clone().or_else(|| variable(&format!("{scheme}_proxy"))).filter(|proxy| !proxy.is_empty())
    }

    /// Whether a server is reached without a proxy. `host` is written as in a URL.
    pub fn is_exempt(&self, host: &str, port: u16) -> bool {
        let inherited = || variable("no_proxy").filter(|_| self.proxy.is_none());
        self.no_proxy.clone().or_else(inherited).is_some_and(|list| hosts::is_exempt(&list, host, port))
    }
}

/// The variable in lower case, or else in upper case.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).or_else(|_| std::env::var(name.to_ascii_uppercase())).ok()
}
