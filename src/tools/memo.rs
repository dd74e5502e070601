//! Remembers what a program printed for an input, so that an unchanged chart or secret is not run again.
//!
//! Helm's output can hold secrets, so an entry is encrypted with a key derived from its input, and named by the hash of
//! that key. Only a render that has the same input can find or read it.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::{fs, io};

use openssl::symm::{Cipher, decrypt_aead, encrypt_aead};

use crate::digest::{Digest, sha256_hex};
use crate::failure::Result;
use crate::pipeline::{Memo, lock};

const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;

pub struct Memoiser {
    memo: Option<Memo>,
    used: Mutex<HashSet<String>>,
}

impl Memoiser {
    pub fn new(memo: Option<Memo>) -> Self {
        Memoiser { memo, used: Mutex::default() }
    }

    /// What `run` gave for `input` before, else what it gives now. A memo that cannot be used only costs time.
    pub fn recall(&self, input: &Digest, run: impl FnOnce() -> Result<String>) -> Result<String> {
        let Some(memo) = &self.memo else { return run() };
        let key = input.clone().add(&memo.salt).add(env!("CARGO_PKG_VERSION")).bytes();
        let name = sha256_hex(&key);
        let path = memo.folder.join(&name);
        lock(&self.used).insert(name);
        if let Some(output) = open(&path, &key) {
            return Ok(output);
        }
        let output = run()?;
        _ = seal(&memo.folder, &path, &key, &output);
        Ok(output)
    }

    /// The same for ciphertext, where the memo is allowed to keep that.
    pub fn recall_ciphertext(&self, input: &Digest, run: impl FnOnce() -> Result<String>) -> Result<String> {
        if self.memo.as_ref().is_some_and(|memo| memo.ciphertext) { self.recall(input, run) } else { run() }
    }

    pub fn forget_unused(&self) {
        let used = lock(&self.used);
        let entries = self.memo.iter().flat_map(|memo| fs::read_dir(&memo.folder)).flatten().flatten();
        for entry in entries.filter(|entry| !used.contains(&*entry.file_name().to_string_lossy())) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn open(path: &Path, key: &[u8]) -> Option<String> {
    let entry = fs::read(path).ok()?;
    let (nonce, rest) = entry.split_at_checked(NONCE_BYTES)?;
    let (tag, ciphertext) = rest.split_at_checked(TAG_BYTES)?;
    String::from_utf8(decrypt_aead(Cipher::aes_256_gcm(), key, Some(nonce), &[], ciphertext, tag).ok()?).ok()
}

fn seal(folder: &Path, path: &Path, key: &[u8], output: &str) -> io::Result<()> {
    let (mut nonce, mut tag) = ([0; NONCE_BYTES], [0; TAG_BYTES]);
    openssl::rand::rand_bytes(&mut nonce)?;
    let ciphertext = encrypt_aead(Cipher::aes_256_gcm(), key, Some(&nonce), &[], output.as_bytes(), &mut tag)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[&nonce[..], &tag, &ciphertext].concat())?;
    file.persist(path)?;
    Ok(())
}
