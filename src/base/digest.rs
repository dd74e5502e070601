//! SHA-256 digests of one byte string or of several.

use sha2::{Digest as _, Sha256};

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A digest of several parts. Each part is hashed with its length, so `ab`, `c` and `a`, `bc` give different digests.
#[derive(Clone, Default)]
pub struct Digest(Sha256);

impl Digest {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
        self
    }

    pub fn bytes(&self) -> [u8; 32] {
        self.0.clone().finalize().into()
    }

    pub fn hex(&self) -> String {
        hex::encode(self.bytes())
    }
}
