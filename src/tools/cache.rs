//! Remembers what a program printed for an input, so that an unchanged chart or secret is not run again.
//!
//! Helm's output can hold secrets, so an entry is encrypted with a key derived from its input, and named by the hash of
//! that key. Only a render that has the same input can find or read it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use openssl::symm::{Cipher, decrypt_aead, encrypt_aead};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::atomic_file;
use crate::base::digest::{Digest, sha256_hex};
use crate::base::failure::Result;
use crate::base::lock;
use crate::manifest::OUTPUT_VERSION;
use crate::manifest::draw::Draw;
use crate::world::ToolCacheSettings;

const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;

pub struct ToolCache {
    /// With `None`, nothing is cached.
    settings: Option<ToolCacheSettings>,
    /// The names of the entries that this render has asked for.
    used: Mutex<HashSet<String>>,
}

impl ToolCache {
    pub fn new(settings: Option<ToolCacheSettings>) -> Self {
        ToolCache { settings, used: Mutex::default() }
    }

    /// What was put there for `input`. A cache that cannot be read or written is no error, as it only costs time.
    pub fn get<T: DeserializeOwned>(&self, input: &Digest) -> Option<T> {
        let (path, key) = self.entry(input)?;
        rmp_serde::from_slice(&read_entry(&path, &key)?).ok()
    }

    pub fn put(&self, input: &Digest, output: &impl Serialize) {
        if let (Some((path, key)), Ok(bytes)) = (self.entry(input), rmp_serde::to_vec(output)) {
            _ = write_entry(&path, &key, &bytes);
        }
    }

    pub fn forget(&self, input: &Digest) {
        if let Some((path, _)) = self.entry(input) {
            _ = fs::remove_file(path);
        }
    }

    /// What `run` gave for this `input` before, or else what it gives now.
    pub fn get_or_run(&self, input: &Digest, run: impl FnOnce() -> Result<String>) -> Result<String> {
        self.get(input).map_or_else(|| run().inspect(|output| self.put(input, output)), Ok)
    }

    /// Like [`Self::get_or_run`] for what sops and kubeseal encrypt, which is cached only if the settings allow it.
    pub fn get_or_encrypt(&self, input: &Digest, run: impl FnOnce() -> Result<String>) -> Result<String> {
        if self.serves_ciphertext() { self.get_or_run(input, run) } else { run() }
    }

    /// Whether the render may be given the values that an earlier one got for `draw`.
    pub fn serves(&self, draw: &Draw) -> bool {
        if draw.is_ciphertext() { self.serves_ciphertext() } else { self.serves_random_values() }
    }

    pub fn serves_random_values(&self) -> bool {
        self.settings.as_ref().is_some_and(|settings| settings.random_values)
    }

    fn serves_ciphertext(&self) -> bool {
        self.settings.as_ref().is_some_and(|settings| settings.ciphertext)
    }

    /// The path of the entry for `input`, and its key. The entry counts as used from now on.
    fn entry(&self, input: &Digest) -> Option<(PathBuf, [u8; 32])> {
        let settings = self.settings.as_ref()?;
        let key = input.clone().add(&settings.salt).add(env!("CARGO_PKG_VERSION")).add(OUTPUT_VERSION).bytes();
        let name = sha256_hex(&key);
        let path = settings.folder.join(&name);
        lock(&self.used).insert(name);
        Some((path, key))
    }

    /// Removes the entries that this render has not asked for.
    pub fn forget_unused(&self) {
        let Some(settings) = &self.settings else { return };
        let Ok(entries) = fs::read_dir(&settings.folder) else { return };
        let used = lock(&self.used);
        for entry in entries.flatten().filter(|entry| !used.contains(&*entry.file_name().to_string_lossy())) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn read_entry(path: &Path, key: &[u8]) -> Option<Vec<u8>> {
    let entry = fs::read(path).ok()?;
    let (nonce, rest) = entry.split_at_checked(NONCE_BYTES)?;
    let (tag, ciphertext) = rest.split_at_checked(TAG_BYTES)?;
    decrypt_aead(Cipher::aes_256_gcm(), key, Some(nonce), &[], ciphertext, tag).ok()
}

fn write_entry(path: &Path, key: &[u8], output: &[u8]) -> io::Result<()> {
    let (mut nonce, mut tag) = ([0; NONCE_BYTES], [0; TAG_BYTES]);
    openssl::rand::rand_bytes(&mut nonce)?;
    let ciphertext = encrypt_aead(Cipher::aes_256_gcm(), key, Some(&nonce), &[], output, &mut tag)?;
    atomic_file::write(path, &[&nonce[..], &tag, &ciphertext].concat())
}
