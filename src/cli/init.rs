//! `konfig init`: writes a small project that renders, with its types and a KonfigEnv.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::stdout::say;
use super::tsconfig;
use super::types::Types;
use crate::base::failure::{Failure, Result};
use crate::source::normalize;

const FILES: [(&str, &str); 5] = [
    ("konfig.json", include_str!("starter/konfig.json")),
    ("env/prod.ts", include_str!("starter/prod.ts")),
    ("apps/platform.ts", include_str!("starter/platform.ts")),
    ("apps/web.ts", include_str!("starter/web.ts")),
    ("konfigenv.yaml", include_str!("starter/konfigenv.yaml")),
];
const GITIGNORE: &str = ".konfig/\nmanifests/\n";
const PLACEHOLDER_REPO: &str = "https://git.example.com/acme/infra.git";

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the project; created if missing
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The URL of the git repository that will hold the project
    #[arg(long, value_name = "URL", default_value = PLACEHOLDER_REPO)]
    repo: String,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let folder = normalize(&std::path::absolute(&self.folder).map_err(|error| failure(&self.folder, error))?);
        let taken: Vec<_> =
            FILES.iter().map(|(name, _)| *name).filter(|name| folder.join(name).symlink_metadata().is_ok()).collect();
        if !taken.is_empty() {
            let message = format!("{} already holds {}; nothing was written", folder.display(), taken.join(", "));
            return Err(Failure::new("InitError", message));
        }
        let types = Types::prepare(&folder, &folder)?;

        // A JSON string is also a valid string in TypeScript and in YAML.
        let repo = json!(self.repo).to_string();
        let path = json!(path_in_repository(&folder)).to_string();
        for (name, template) in FILES {
            create(&folder, name, &template.replace("\"{{path}}\"", &path).replace("\"{{repo}}\"", &repo))?;
        }
        if folder.join(".gitignore").symlink_metadata().is_err() {
            create(&folder, ".gitignore", GITIGNORE)?;
        }
        types.write()?;

        say(format_args!("\nRun `konfig build prod` in {} to render it.", folder.display()));
        if self.repo == PLACEHOLDER_REPO {
            say("Before you deploy it, put your repository's URL into env/prod.ts and konfigenv.yaml.");
        }
        Ok(())
    }
}

fn path_in_repository(folder: &Path) -> String {
    let root = folder.ancestors().find(|parent| parent.join(".git").exists()).unwrap_or(folder);
    tsconfig::relative(root, folder).trim_end_matches('/').to_owned()
}

fn create(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))
        .and_then(|()| File::create_new(&path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| failure(&path, error))?;
    say(format_args!("Wrote {}", path.display()));
    Ok(())
}

fn failure(path: &Path, error: io::Error) -> Failure {
    Failure::new("InitError", format!("{}: {error}", path.display()))
}
