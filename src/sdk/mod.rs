//! The built-in TypeScript packages, as `build.rs` compiled them from the folders beside this file.

include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

static BYTECODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sdk.bin"));

/// What project code may import, and the module that it gets. `*` is a capitalised name. Each `node:` module also
/// answers without that prefix.
pub const ENTRIES: &[(&str, &str)] = &[
    ("@konfig.ts/argocd", "argocd/index.ts"),
    ("@konfig.ts/core", "core/index.ts"),
    ("@konfig.ts/env", "env/index.ts"),
    ("@konfig.ts/external-secrets", "external-secrets/index.ts"),
    ("@konfig.ts/k8s", "k8s/index.ts"),
    ("@konfig.ts/sealed-secrets", "sealed-secrets/index.ts"),
    ("@konfig.ts/sops", "sops/index.ts"),
    ("@effect/platform-node", "platform-node/index.ts"),
    ("effect", "effect/index.ts"),
    ("effect/*", "effect/*.ts"),
    ("node:buffer", "node/buffer.ts"),
    ("node:crypto", "node/crypto.ts"),
    ("node:fs", "node/fs.ts"),
    ("node:fs/promises", "node/fs/promises.ts"),
    ("node:path", "node/path.ts"),
    ("node:process", "node/process.ts"),
    ("node:url", "node/url.ts"),
];

/// The bytecode of the module at `path`, which is relative to this folder.
pub fn bytecode(path: &str) -> Option<&'static [u8]> {
    let (_, start, end) = MODULES[MODULES.binary_search_by_key(&path, |(name, ..)| name).ok()?];
    Some(&BYTECODE[start..end])
}

/// The module that project code gets for `specifier`, if that is built in.
pub fn entry(specifier: &str) -> Option<String> {
    let path = ENTRIES.iter().find_map(|(name, path)| match name.strip_suffix('*') {
        Some(prefix) => {
            let is_public = |rest: &&str| rest.starts_with(|first: char| first.is_ascii_uppercase());
            specifier.strip_prefix(prefix).filter(is_public).map(|rest| path.replace('*', rest))
        }
        None => (*name == specifier || name.strip_prefix("node:") == Some(specifier)).then(|| (*path).to_owned()),
    })?;
    bytecode(&path).map(|_| path)
}

/// Whether only we may serve `specifier`, whether or not we do.
pub fn is_reserved(specifier: &str) -> bool {
    ["@konfig.ts/", "@effect/", "effect/", "node:", "bun:", "konfig:"]
        .iter()
        .any(|prefix| specifier.starts_with(prefix))
}
