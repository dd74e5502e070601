//! The files that configure a project. This one covers konfig.json: finding it, decoding it strictly, and the paths
//! that follow from it.

pub mod images;
pub mod json;
pub mod jsonc;
pub mod lock;
pub mod tsconfig;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::edition::Edition;
use crate::base::failure::{Failure, Kind, Result};
use crate::source::{Recorder, append, normalize};

pub const FILE_NAME: &str = "konfig.json";
pub const SCHEMA: &str = include_str!("../../schema/konfig.schema.json");

/// The keys of konfig.json that konfig uses. [`SCHEMA`] decides what the file may hold, and allows more.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// The folder that holds the file.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The whole file as compact JSON, so that a change of layout alone does not change it.
    #[serde(skip)]
    pub json: String,
    pub edition: Edition,
    root: String,
    envs: BTreeMap<String, Env>,
    out_dir: OutDir,
    diff: Option<DiffSettings>,
    pub cache_include: Vec<String>,
    helm: Helm,
    charts: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Env {
    entry: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct OutDir {
    manifests: String,
}

#[derive(Clone, Debug, Deserialize)]
struct DiffSettings {
    baseline: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Helm {
    cache_dir: Option<String>,
    min_version: Option<String>,
    kube_version: Option<String>,
    #[serde(default)]
    api_versions: Vec<String>,
}

impl Config {
    /// Reads the konfig.json in `start`, or else in the nearest folder above it.
    pub fn find(files: &Recorder, start: &Path) -> Result<Self> {
        for folder in start.ancestors() {
            let path = folder.join(FILE_NAME);
            match files.read(&path) {
                Ok(bytes) => return Self::decode(folder, &path, bytes),
                // When the source is a commit's tree, a path above its root gives `PermissionDenied`. That counts as
                // absent too.
                Err(error) if error.kind() == ErrorKind::NotFound || !files.is_file(&path) => {}
                Err(error) => return Err(Failure::new("ConfigParseError", format!("{}: {error}", path.display()))),
            }
        }
        Err(Failure::of(Kind::ConfigNotFound, format!("no {FILE_NAME} in {} or any folder above it", start.display())))
    }

    /// The defaults, for a project in `folder` that has no konfig.json.
    pub fn absent(folder: &Path) -> Self {
        Config { folder: folder.to_owned(), ..Config::default() }
    }

    fn decode(folder: &Path, path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let json = json::decode("ConfigParseError", path, bytes, SCHEMA)?;
        let config = Config::deserialize(&json)
            .map_err(|error| Failure::new("ConfigParseError", format!("{}: {error}", path.display())))?;
        Ok(Config { folder: folder.to_owned(), json: json.to_string(), ..config })
    }

    pub fn root(&self) -> PathBuf {
        append(&self.folder, &self.root)
    }

    pub fn entry(&self, env: &str) -> PathBuf {
        match self.envs.get(env) {
            Some(listed) => append(&self.root(), &listed.entry),
            None => append(&self.root(), &format!("env/{env}.ts")),
        }
    }

    pub fn listed_envs(&self) -> impl Iterator<Item = &str> {
        self.envs.keys().map(String::as_str)
    }

    /// The folder that holds a folder per env.
    pub fn manifests(&self) -> PathBuf {
        append(&self.root(), &self.out_dir.manifests)
    }

    /// The folder that `konfig diff` compares with. Like [`Self::manifests`], it holds a folder per env.
    pub fn baseline(&self) -> Option<PathBuf> {
        self.diff.as_ref().map(|diff| append(&self.root(), &diff.baseline))
    }

    pub fn helm_cache(&self, overrides: Overrides) -> PathBuf {
        self.path_setting(
            overrides,
            "KONFIG_HELM_CACHE",
            self.helm.cache_dir.as_deref().unwrap_or(".konfig/helm-cache"),
        )
    }

    pub fn charts(&self, overrides: Overrides) -> PathBuf {
        self.path_setting(overrides, "KONFIG_CHARTS_DIR", self.charts.as_deref().unwrap_or("infra/k8s-konfig/charts"))
    }

    pub fn helm_min_version<'a>(&'a self, overrides: Overrides<'a>) -> &'a str {
        overrides.get("KONFIG_HELM_MIN_VERSION").or(self.helm.min_version.as_deref()).unwrap_or("3.16.0")
    }

    pub fn kube_version(&self) -> Option<&str> {
        self.helm.kube_version.as_deref()
    }

    pub fn api_versions(&self) -> &[String] {
        &self.helm.api_versions
    }

    /// The path in `variable` if that is set, and otherwise `configured`, which is relative to konfig.json.
    fn path_setting(&self, overrides: Overrides, variable: &str, configured: &str) -> PathBuf {
        let path = match overrides.get(variable) {
            Some(path) => overrides.cwd.join(path),
            None => self.folder.join(configured),
        };
        normalize(&path)
    }
}

/// The environment variables that override settings, and the folder where their relative paths start.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    pub variables: &'a BTreeMap<String, String>,
    pub cwd: &'a Path,
}

impl<'a> Overrides<'a> {
    fn get(self, name: &str) -> Option<&'a str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
