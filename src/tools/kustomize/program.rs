//! Runs kustomize on a copy of the gathered files, and puts what it says in the repository's terms.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::secrets::Secrets;
use super::{Tools, offline, refusal};
use crate::base::digest::Digest;
use crate::base::failure::{Kind, Result};
use crate::tools::excerpt::Excerpt;
use crate::tools::process::Finished;
use crate::tools::tool_dir::{ToolDir, scratch_failure};

/// kustomize wraps the cause of an error in a sentence for each base on the way, so the end is what is kept.
const MAX_ERROR_CHARS: usize = 2048;

/// What a run of kustomize may see.
#[derive(Default)]
pub struct Files {
    /// Its paths start at the top of the repository.
    pub excerpt: Excerpt,
    pub secrets: Secrets,
}

/// This is what the tool cache keeps.
#[derive(Serialize, Deserialize)]
pub struct Built {
    pub output: String,
    /// The lines of standard error, but those about deprecated fields.
    pub notices: Vec<String>,
}

/// `kustomize build` of a folder of the repository.
pub fn build(tools: &Tools, files: &Files, folder: &Path) -> Result<Built> {
    cached(tools, files, Digest::new().add("build").add(folder.as_os_str().as_encoded_bytes()), |copy| {
        copy.run(&copy.top.join(folder), &["build", "."])
    })
}

/// The configs of generators or transformers that the kustomization in `folder` gives. A plain build would leave out
/// those that are marked as local, so it becomes the base of another, which takes that mark off.
pub fn build_configs(tools: &Tools, files: &Files, folder: &Path) -> Result<Built> {
    cached(tools, files, Digest::new().add("configs").add(folder.as_os_str().as_encoded_bytes()), |copy| {
        let outer = copy.top.with_file_name("configs");
        let base = Path::new("..").join(copy.top.file_name().unwrap_or_default()).join(folder);
        let kustomization = json!({
            "resources": [base.to_string_lossy()],
            "commonAnnotations": {"config.kubernetes.io/local-config": "false"},
        });
        fs::create_dir(&outer).map_err(scratch_failure)?;
        fs::write(outer.join("kustomization.yaml"), kustomization.to_string()).map_err(scratch_failure)?;
        copy.run(&outer, &["build", "."])
    })
}

/// What `work` gave before for these files, this `task` and this kustomize, or else what it gives now.
pub fn cached(
    tools: &Tools,
    files: &Files,
    task: &Digest,
    work: impl FnOnce(&Workspace) -> Result<Built>,
) -> Result<Built> {
    let dir = ToolDir::new(&tools.world, "kustomize");
    let mut key = dir.inputs.clone();
    files.excerpt.add_to(key.add(task.bytes()));
    if let Some(built) = tools.cache.get(&key) {
        return Ok(built);
    }
    let top = fs::canonicalize(dir.unpack(&files.excerpt)?).map_err(scratch_failure)?;
    work(&Workspace { dir, files, top }).inspect(|built| tools.cache.put(&key, built))
}

/// The files, in a scratch folder.
pub struct Workspace<'a> {
    dir: ToolDir<'a>,
    files: &'a Files,
    /// Stands for the top of the repository.
    pub top: PathBuf,
}

impl Workspace<'_> {
    pub fn run(&self, folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Built> {
        let mut command = self.dir.command()?;
        // With that variable kustomize labels each object, and a laptop would not render what the controller does.
        command.args(arguments).current_dir(folder).env_remove("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL");
        let message = match offline::run(&mut command) {
            Ok(Finished { code: 0, stdout, stderr }) => {
                return Ok(Built { output: stdout, notices: self.said(&stderr) });
            }
            Ok(Finished { code, stderr, .. }) => {
                let said = self.said(&stderr).join("\n");
                let start = said.char_indices().nth_back(MAX_ERROR_CHARS - 1).map_or(0, |(at, _)| at);
                format!("kustomize failed (exit {code}): {}", &said[start..])
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => "kustomize was not found on PATH".to_owned(),
            Err(error) => format!("cannot run kustomize: {error}"),
        };
        Err(refusal(message).with_kind(Kind::ProgramFailed))
    }

    /// The lines of `stderr` that are worth showing, with no scratch folder and no secret in them.
    fn said(&self, stderr: &str) -> Vec<String> {
        static NOISE: LazyLock<Regex> = LazyLock::new(|| {
            // The last alternative is a line of a file, once as text and once as numbers, which no mask would know.
            let pattern = r"(?m)^# Warning: '\w+' is deprecated.*\n?|^Error: |^\d{4}/\d\d/\d\d [\d:]{8} |\[[\d ]+\] (has invalid utf8 bytes).*";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let text = NOISE.replace_all(stderr, "$1");
        if text.trim().is_empty() {
            return Vec::new();
        }
        let top = self.top.to_string_lossy();
        let text = text.replace(&format!("{top}/"), "").replace(&*top, ".");
        self.files.secrets.mask(&self.files.excerpt).apply(text.trim()).lines().map(str::to_owned).collect()
    }
}
