//! The built-in `@konfig.ts/*` packages, beyond what the conformance cases sample.

mod argocd;
mod async_build;
mod contracts;
mod core;
mod graph;
mod k8s;
mod options;
mod previews;
mod sealed_secrets;
mod sops;
mod sops_files;
mod sops_recipients;
mod stand_in;
