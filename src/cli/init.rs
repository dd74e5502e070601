//! `konfig init`: writes a small project that renders, with its types and a KonfigEnv.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::json;

use super::init_argocd::{self, Survey};
use super::stdout::say;
use super::tsconfig;
use super::types::Types;
use crate::base::failure::{Failure, Result};
use crate::base::text::printable;
use crate::source::normalize;

const CONFIG: (&str, &str) = ("konfig.json", include_str!("starter/konfig.json"));
const KONFIG_ENV: (&str, &str) = ("konfigenv.yaml", include_str!("starter/konfigenv.yaml"));
const SAMPLE: &[(&str, &str)] = &[
    CONFIG,
    ("env/prod.ts", include_str!("starter/prod.ts")),
    ("apps/platform.ts", include_str!("starter/platform.ts")),
    ("apps/web.ts", include_str!("starter/web.ts")),
    ("images.json", include_str!("starter/images.json")),
    KONFIG_ENV,
];
const LOADING: &[(&str, &str)] = &[CONFIG, ("env/prod.ts", include_str!("starter/loaded.ts")), KONFIG_ENV];
/// A build replaces what is in its folder, so the project gets the first of these that does not exist.
const OUTPUT_FOLDERS: [&str; 3] = ["manifests", "rendered", "konfig-output"];
const PLACEHOLDER_REPO: &str = "https://git.example.com/acme/infra.git";

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the project; created if missing
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The URL of the git repository that will hold the project; with --from-argocd, by default the Applications' own
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// Load the Argo CD Applications of this file or folder, in place of the sample apps
    #[arg(long, value_name = "PATH")]
    from_argocd: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let folder = absolute(&self.folder)?;
        let files = if self.from_argocd.is_some() { LOADING } else { SAMPLE };
        let exists = |name: &&str| folder.join(name).symlink_metadata().is_ok();
        let refuse = |taken: &[&str]| {
            let message = format!("{} already holds {}; nothing was written", folder.display(), taken.join(", "));
            Failure::new("InitError", message)
        };
        let taken: Vec<_> = files.iter().map(|(name, _)| *name).filter(exists).collect();
        if !taken.is_empty() {
            return Err(refuse(&taken));
        }
        let out = OUTPUT_FOLDERS.into_iter().find(|name| !exists(name)).ok_or_else(|| refuse(&OUTPUT_FOLDERS))?;
        let survey = |path: &PathBuf| init_argocd::survey(&folder, &absolute(path)?, self.repo.as_deref());
        let survey = self.from_argocd.as_ref().map(survey).transpose()?;
        let types = Types::prepare(&folder, &folder)?;

        let repo = survey.as_ref().map_or(&self.repo, |survey| &survey.repo_url).as_deref();
        let values = json!({
            "repo": repo.unwrap_or(PLACEHOLDER_REPO),
            "path": path_in_repository(&folder),
            "out": out,
            "target": format!("{out}/prod"),
            "applications": survey.as_ref().map(|survey| &survey.path),
            "namespace": survey.as_ref().map(|survey| &survey.namespace),
            "parent": survey.as_ref().map(|survey| &survey.root_application),
            "root": survey.as_ref().map(|survey| &survey.root),
        });
        for (name, template) in files {
            create(&folder, name, &filled(template, &values))?;
        }
        let has_gitignore = exists(&".gitignore");
        if !has_gitignore {
            create(&folder, ".gitignore", &format!(".konfig/\n/{out}/\n"))?;
        }
        types.write()?;

        say(format_args!("\nRun `konfig build prod` in {} to render it.", folder.display()));
        if has_gitignore {
            say(format_args!("Add `.konfig/` and `/{out}/` to .gitignore."));
        }
        if repo.is_none() {
            say("Before you deploy it, put your repository's URL into env/prod.ts and konfigenv.yaml.");
        }
        if let Some(Survey { applications, rendered, root_application, .. }) = survey {
            say(match root_application {
                Some(name) => {
                    printable(&format!("The root Application is {name:?}. If not, correct env/prod.ts.")).into_owned()
                }
                None => "If the root Application is among these, name it in env/prod.ts as rootApplication.".to_owned(),
            });
            say(format_args!("konfig renders {rendered} of {applications} Applications."));
            say(
                "Argo CD tells helm what the cluster can do. Put the same into konfig.json, as helm.kubeVersion and helm.apiVersions.",
            );
        }
        Ok(())
    }
}

/// Puts a value in the place of each `"{{name}}"`. A JSON string is also a valid string in TypeScript and in YAML. An
/// option that has no value is left out.
fn filled(template: &str, values: &serde_json::Value) -> String {
    let blank = Regex::new(r#"(, \w+: )?"\{\{([a-z]+)\}\}""#).expect("the pattern is valid");
    let fill = |found: &Captures| match &values[&found[2]] {
        serde_json::Value::Null => String::new(),
        value => format!("{}{value}", found.get(1).map_or("", |option| option.as_str())),
    };
    blank.replace_all(template, fill).into_owned()
}

fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(normalize(&std::path::absolute(path).map_err(|error| failure(path, error))?))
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
