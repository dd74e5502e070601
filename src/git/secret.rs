//! The data of a Kubernetes Secret that holds a git credential or a signing key.

use std::collections::BTreeMap;

use super::error::{GitError, Result};

pub type SecretData = BTreeMap<String, Vec<u8>>;

/// Reads a Secret's values as text, by the names of their keys. `None` stands for no Secret, which has no values.
#[derive(Clone, Copy)]
pub struct Keys<'a>(pub Option<&'a SecretData>);

impl Keys<'_> {
    /// The first value under one of `names` that is not empty, without the BOM and line ends that editors and `echo`
    /// add.
    pub fn get(self, names: &[&str]) -> Option<String> {
        let secret = self.0?;
        let values = names.iter().filter_map(|name| secret.get(*name));
        values.map(|value| clean_text(value)).find(|text| !text.is_empty())
    }

    /// An SSH private key in PEM form, and its passphrase.
    pub(super) fn ssh_key(self) -> Result<(String, Option<String>)> {
        let key = self.get(&["identity", "sshPrivateKey", "ssh-privatekey"]).ok_or_else(|| {
            GitError::authentication("SSH needs a Secret with a private key in `identity` or `sshPrivateKey`")
        })?;
        Ok((format!("{}\n", key.trim()), self.get(&["password"])))
    }
}

fn clean_text(value: &[u8]) -> String {
    let text = String::from_utf8_lossy(value).replace("\r\n", "\n");
    text.trim_start_matches('\u{feff}').trim_end_matches('\n').to_owned()
}
