//! What a render is asked for, and what its code may touch.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::failure::{Failure, Kind, Result};
use crate::manifest::Warning;
use crate::source::{Disk, Source};

/// The render context, as manifests see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RenderContext {
    pub env: String,
    pub cluster: Option<String>,
    pub k8s_version: Option<String>,
    /// In the order given. If there are none, `flags` is undefined in project code.
    pub flags: Vec<(String, String)>,
}

/// What the caller of a render provides: its files, its variables, and how far its code is trusted.
#[derive(Clone)]
pub struct Surroundings {
    pub source: Arc<dyn Source>,
    /// Where the search for konfig.json starts: an absolute path in `source`.
    pub start: PathBuf,
    /// All the environment variables that the code can see.
    pub variables: BTreeMap<String, String>,
    /// Secret sources give placeholders, and read and run nothing.
    pub placeholder_secrets: bool,
    pub trust: Trust,
    /// Where the output of helm, sops and kubeseal is kept, so that equal input gives equal output without a run.
    pub tool_cache: Option<ToolCacheSettings>,
    pub observer: Arc<dyn Observer>,
}

impl Surroundings {
    /// The user's own files, folder, environment and commands.
    pub fn local(observer: Arc<dyn Observer>) -> Result<Self> {
        let start = std::env::current_dir()
            .map_err(|error| Failure::of(Kind::ConfigNotFound, format!("cannot tell the working folder: {error}")))?;
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();
        Ok(Surroundings {
            source: Arc::new(Disk),
            start,
            variables,
            placeholder_secrets: false,
            trust: Trust::User,
            tool_cache: None,
            observer,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trust {
    /// The user's own code, on the command line. Programs run with our environment, and the working folder is
    /// [`Surroundings::start`].
    User,
    /// Code from a repository, in the controller. The working folder is that of konfig.json, and commands are refused.
    Confined(Confinement),
}

impl Trust {
    pub fn confinement(&self) -> Option<&Confinement> {
        if let Trust::Confined(confinement) = self { Some(confinement) } else { None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(Default))]
pub struct Confinement {
    /// Where chart archives are kept. The project's `helm.cacheDir` is ignored.
    pub chart_cache: PathBuf,
    /// Where the private folders of helm, sops and kubeseal are made.
    pub scratch: PathBuf,
    /// The hosts that Helm URLs may name (see [`crate::base::hosts`]); `None` allows any.
    pub allowed_hosts: Option<Vec<String>>,
    /// `spec.helm.repositories`. Only the downloads of charts use them.
    pub registries: Vec<Registry>,
    /// The environment of helm, sops and kubeseal (`PATH`, proxies, CAs). sops also gets its key variables from
    /// [`Surroundings::variables`].
    pub tool_variables: BTreeMap<String, String>,
    /// The engine's heap limit. Passing it is `RenderLimitExceeded`.
    pub memory_bytes: usize,
}

/// How the chart repositories below one URL are reached.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registry {
    pub url: String,
    /// The name of the Secret that the rest is from.
    pub secret: String,
    /// The user's name and password.
    pub login: Option<(String, String)>,
    /// PEM certificates that are trusted beside the system's.
    pub ca: Option<String>,
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Registry").field("url", &self.url).field("secret", &self.secret).finish_non_exhaustive()
    }
}

/// Where and how `tools` caches the output of programs.
#[derive(Clone, Serialize, Deserialize)]
pub struct ToolCacheSettings {
    /// A render that succeeds removes the entries that it did not use, so give each env a folder of its own.
    pub folder: PathBuf,
    /// Goes into the key that names and encrypts each entry, together with the program's input.
    pub salt: Vec<u8>,
    /// Also keep what sops and kubeseal encrypted. The salt must then be secret, or plaintext could be guessed.
    pub ciphertext: bool,
    /// Also give out what charts drew at random, which may be passwords.
    pub random_values: bool,
}

/// Is told what happens during a render. Secret values have been masked in the text that it gets.
pub trait Observer: Send + Sync {
    fn log(&self, _line: &str) {}
    fn warning(&self, _warning: &Warning) {}
    /// Called when a download begins. The result is dropped when it ends.
    fn downloading(&self, _chart: &str) -> Box<dyn Send> {
        Box::new(())
    }
}

/// The observer of a render whose logs and warnings would only repeat those of another.
pub struct Quiet;

impl Observer for Quiet {}
