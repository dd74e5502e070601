//! The built-in TypeScript packages, as `build.rs` compiled them from the folders beside this file.

include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

static BYTECODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sdk.bin"));

/// Each specifier that project code may import, and the module that it gets. `*` stands for a name that starts with a
/// capital letter. Each `node:` module can also be imported without that prefix.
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
    let index = MODULES.binary_search_by_key(&path, |(name, ..)| name).ok()?;
    let (_, start, end) = MODULES[index];
    Some(&BYTECODE[start..end])
}

/// The module that project code gets for `specifier`, if that is built in.
pub fn entry(specifier: &str) -> Option<String> {
    let path = ENTRIES.iter().find_map(|(pattern, path)| match_entry(pattern, path, specifier))?;
    bytecode(&path).is_some().then_some(path)
}

/// If `specifier` fits `pattern`, returns `path` with its `*` filled in.
fn match_entry(pattern: &str, path: &str, specifier: &str) -> Option<String> {
    if let Some(prefix) = pattern.strip_suffix('*') {
        let name = specifier.strip_prefix(prefix)?;
        let is_public = name.starts_with(|first: char| first.is_ascii_uppercase());
        return is_public.then(|| path.replace('*', name));
    }
    let is_match = pattern == specifier || pattern.strip_prefix("node:") == Some(specifier);
    is_match.then(|| path.to_owned())
}

/// Whether `specifier` has a prefix that is reserved for built-in modules. Such an import is never looked for in the
/// project, even if no built-in module has that name.
pub fn is_reserved(specifier: &str) -> bool {
    ["@konfig.ts/", "@effect/", "effect/", "node:", "bun:", "konfig:"]
        .iter()
        .any(|prefix| specifier.starts_with(prefix))
}
