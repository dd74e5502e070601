//! The data of a Kubernetes Secret that holds a git credential or a signing key.

use std::collections::BTreeMap;

use super::error::{GitError, Result};

pub type SecretData = BTreeMap<String, Vec<u8>>;

/// A Secret's values as text.
#[derive(Clone, Copy)]
pub struct Keys<'a>(pub Option<&'a SecretData>);

impl Keys<'_> {
    /// The first of `names` that has a value, without the BOM and line ends that editors and `echo` add.
    pub fn get(self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| {
            let text = String::from_utf8_lossy(self.0?.get(*name)?).replace("\r\n", "\n");
            Some(text.trim_start_matches('\u{feff}').trim_end_matches('\n').to_owned()).filter(|text| !text.is_empty())
        })
    }

    /// An SSH private key in PEM form, and its passphrase.
    pub fn ssh_key(self) -> Result<(String, Option<String>)> {
        let key = self.get(&["identity", "sshPrivateKey", "ssh-privatekey"]).ok_or_else(|| {
            GitError::authentication("SSH needs a Secret with a private key in `identity` or `sshPrivateKey`")
        })?;
        Ok((format!("{}\n", key.trim()), self.get(&["password"])))
    }
}
