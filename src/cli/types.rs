//! `konfig types`: writes declarations of the built-in packages, and the tsconfig `paths` that find them.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::stdout::say;
use super::terminal::{self, warn};
use super::tsconfig::{self, relative};
use crate::base::atomic_file;
use crate::base::failure::{Failure, Result};
use crate::pipeline::Project;
use crate::{config, eval, sdk};

/// Where the declarations go, relative to the folder of konfig.json. Each run deletes this folder and writes it again.
const FOLDER: &str = ".konfig/types";
const GLOBALS: &str = "globals.d.ts";
const GLOBALS_PRELUDE: &str = "/// <reference lib=\"es2022\" />\n/// <reference path=\"./unprefixed.d.ts\" />\n";
const WORKSPACES: &str = "workspaces";
/// The tsconfig `paths` of the built-in packages, with targets relative to [`FOLDER`]. They use `*` where
/// [`sdk::ENTRIES`] lists packages one by one, so that a tsconfig.json stays short and is still right after an upgrade.
const PATHS: [(&str, &str); 5] = [
    ("@konfig.ts/*", "*/index.d.ts"),
    ("@effect/platform-node", "platform-node/index.d.ts"),
    ("effect", "effect/index.d.ts"),
    ("effect/*", "effect/*.d.ts"),
    ("node:*", "node/*.d.ts"),
];

pub fn run() -> Result<()> {
    let config = Project::open(terminal::surroundings()?)?.config;
    Types::prepare(&config.folder, &config.root())?.write()
}

/// Everything that the command will write. It is worked out first, so that an unreadable tsconfig.json stops the
/// command before any file changes.
pub struct Types {
    folder: PathBuf,
    files: Vec<(String, String)>,
    tsconfig: PathBuf,
    /// The new text of the tsconfig.json, or `None` if it needs no change.
    tsconfig_text: Option<String>,
}

impl Types {
    /// `project` is the folder of konfig.json, and `root` is the folder of the sources.
    pub fn prepare(project: &Path, root: &Path) -> Result<Self> {
        let folder = project.join(FOLDER);
        let needs_globals = !is_installed(root, "@types/node") && !is_installed(root, "@types/bun");
        let mut files = declarations(needs_globals);
        let mut paths = PATHS.map(|(specifier, target)| (specifier.to_owned(), folder.join(target))).to_vec();

        // A render finds workspace packages with nothing installed, so tsc should too. Each gets a `.d.ts` file that
        // re-exports it, and a path to that file without the extension. tsc adds `.d.ts` and finds the file. A render
        // also reads `paths`, but does not try that extension, so it goes on to the package itself.
        for import in eval::workspace_imports(root).into_iter().filter(|import| !is_installed(root, &import.package)) {
            let name = format!("{WORKSPACES}/{}", import.specifier.replace(['/', '\\'], "+"));
            let source = json!(relative(&folder.join(WORKSPACES), &import.file));
            files.push((format!("{name}.d.ts"), re_export(&source.to_string())));
            paths.push((import.specifier, folder.join(name)));
        }

        // The tsconfig.json to edit is the one nearest to the sources, but never one above the project.
        let own_folders = root.ancestors().take_while(|parent| *parent == root || parent.starts_with(project));
        let existing = nearest_tsconfig(own_folders.chain([project]));
        let before = existing.as_deref().map(tsconfig::read).transpose()?;
        let tsconfig = existing.unwrap_or_else(|| project.join(config::tsconfig::FILE_NAME));
        let text = before.clone().unwrap_or_else(|| new_tsconfig(project, root));
        let edited = tsconfig::with_paths(&tsconfig, &text, &paths, |target| target.contains(FOLDER))?;
        for specifier in &edited.kept {
            warn(format_args!("{} has its own path for `{specifier}`, which was kept", tsconfig.display()));
        }
        let tsconfig_text = Some(edited.text).filter(|text| before.as_ref() != Some(text));
        Ok(Types { folder, files, tsconfig, tsconfig_text })
    }

    pub fn write(self) -> Result<()> {
        self.write_folder().map_err(|error| failure(&self.folder, error))?;
        say(format_args!("Wrote {}", self.folder.display()));
        if let Some(text) = &self.tsconfig_text {
            replace(&self.tsconfig, text).map_err(|error| failure(&self.tsconfig, error))?;
            say(format_args!("Wrote {}", self.tsconfig.display()));
        }
        Ok(())
    }

    fn write_folder(&self) -> io::Result<()> {
        if let Err(error) = fs::remove_dir_all(&self.folder)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error);
        }
        for (name, text) in &self.files {
            let path = self.folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
            fs::write(path, text)?;
        }
        Ok(())
    }
}

/// The name and text of each file to write for the built-in packages. With `globals`, importing any package also
/// declares `process`, `Buffer` and the other globals, as `@types/node` would.
fn declarations(globals: bool) -> Vec<(String, String)> {
    let mut files = vec![("konfig.schema.json".to_owned(), config::SCHEMA.to_owned())];
    for &(name, text) in sdk::DECLARATIONS {
        let reference = match name.split_once('/') {
            Some((_, "index.d.ts")) if globals => format!("/// <reference path=\"../{GLOBALS}\" />\n"),
            None if name == GLOBALS => GLOBALS_PRELUDE.to_owned(),
            _ => String::new(),
        };
        let host = format!("\"{}host.ts\"", "../".repeat(name.matches('/').count()));
        // TypeScript 5 refuses `#private` under its default target, and no project needs to see it.
        let text = text.replace("\"konfig:host\"", &host).replace("\t#private;\n", "");
        files.push((name.to_owned(), reference + &text));
    }
    // Each Node module can also be imported without `node:`.
    let node_modules = sdk::ENTRIES.iter().filter_map(|(specifier, _)| specifier.strip_prefix("node:"));
    let declare = |name| format!("declare module \"{name}\" {{\n{}}}\n", re_export(&format!("\"node:{name}\"")));
    files.push(("unprefixed.d.ts".to_owned(), node_modules.map(declare).collect()));
    files
}

fn re_export(quoted: &str) -> String {
    format!(
        "export * from {quoted}\n// @ts-ignore: it may have no default export\nexport {{ default }} from {quoted}\n"
    )
}

fn is_installed(folder: &Path, package: &str) -> bool {
    folder.ancestors().any(|parent| parent.join("node_modules").join(package).exists())
}

fn nearest_tsconfig<'a>(folders: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    folders.map(|folder| folder.join(config::tsconfig::FILE_NAME)).find(|file| file.is_file())
}

/// The text of a tsconfig.json for a project that has none. Its settings make tsc accept what a render accepts.
fn new_tsconfig(project: &Path, root: &Path) -> String {
    let mut settings = serde_json::Map::new();
    // Imports follow the nearest tsconfig.json, so a new one must not hide the `paths` of the one above it.
    if let Some(above) = nearest_tsconfig(project.ancestors()) {
        settings.insert("extends".to_owned(), json!(relative(project, &above)));
    }
    let options = json!({
        "target": "ES2024", "lib": ["ES2024"], "module": "Preserve", "moduleResolution": "Bundler", "types": [],
        "strict": true, "noEmit": true, "allowImportingTsExtensions": true, "resolveJsonModule": true,
        "allowJs": true, "skipLibCheck": true
    });
    settings.insert("compilerOptions".to_owned(), options);
    let sources = format!("{}/**/*", relative(project, root).trim_end_matches('/'));
    settings.insert("include".to_owned(), json!([sources, format!("./{FOLDER}/{GLOBALS}")]));
    format!("{:#}\n", serde_json::Value::Object(settings))
}

/// Writes the file. An existing one is replaced in one step and keeps its mode, and a symbolic link to it stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let Ok(real) = path.canonicalize() else { return fs::write(path, text) };
    atomic_file::write(&real, text.as_bytes())
}

fn failure(path: &Path, error: io::Error) -> Failure {
    Failure::new("WriteTypesError", format!("{}: {error}", path.display()))
}
