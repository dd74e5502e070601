//! SSH signatures for commits, as `git commit -S` makes them with `gpg.format=ssh`.

use std::sync::{Arc, OnceLock};

use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::git::error::{GitError, Result};
use crate::git::secret::{Keys, SecretData};

#[derive(Clone)]
pub struct Signer(Arc<Key>);

struct Key {
    /// The key as the Secret has it, which may be encrypted.
    stored: PrivateKey,
    passphrase: String,
    /// Decrypting is slow by design, so it is put off until the first signature. Holds `None` if it failed.
    decrypted: OnceLock<Option<PrivateKey>>,
}

impl Signer {
    pub fn from_secret(secret: &SecretData) -> Result<Self> {
        if secret.contains_key("git.asc") {
            return Err(unusable("it has `git.asc`, but OpenPGP is not supported: put an SSH key in `identity`"));
        }
        let (key, passphrase) = Keys(Some(secret)).ssh_key().map_err(|_| unusable("it has no `identity`"))?;
        let stored = PrivateKey::from_openssh(key).map_err(|_| unusable("its key is not in OpenSSH format"))?;
        Ok(Signer(Arc::new(Key { stored, passphrase: passphrase.unwrap_or_default(), decrypted: OnceLock::new() })))
    }

    /// The armoured signature of `content`.
    pub(in crate::git) fn sign(&self, content: &[u8]) -> Result<String> {
        let Key { stored, passphrase, decrypted } = &*self.0;
        let key = if stored.is_encrypted() {
            let key = decrypted.get_or_init(|| stored.decrypt(passphrase).ok());
            key.as_ref().ok_or_else(|| unusable("its `password` does not open the key"))?
        } else {
            stored
        };
        key.sign("git", HashAlg::Sha512, content)
            .and_then(|signature| signature.to_pem(LineEnding::LF))
            .map_err(unusable)
    }
}

fn unusable(why: impl std::fmt::Display) -> GitError {
    GitError::authentication(format!("cannot sign with the signing Secret: {why}"))
}
