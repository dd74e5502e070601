//! Where one run of a program happens: its environment, its folder, and the files that it may see.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use tempfile::TempDir;

use super::excerpt::Excerpt;
use crate::base::digest::Digest;
use crate::base::failure::{Failure, Kind, Result};
use crate::source::program_fingerprint;
use crate::world::{Trust, World};

/// Stops the cloud SDKs in sops from using the machine's identity, which is the controller's and not the project's.
const NO_AMBIENT_IDENTITY: [(&str, &str); 3] = [
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential"),
    ("GCE_METADATA_HOST", "disabled.invalid"),
];

pub struct ToolDir<'a> {
    world: &'a World,
    /// Made when it is first needed.
    folder: OnceCell<TempDir>,
    /// How many files have been copied into the folder.
    copies: usize,
    /// A digest of the program and of each file that it is given. With its arguments added, this is the cache key.
    pub inputs: Digest,
    /// A digest of those files alone, which stays the same when the program is upgraded.
    pub contents: Digest,
    program: &'static str,
}

impl<'a> ToolDir<'a> {
    pub fn new(world: &'a World, program: &'static str) -> Self {
        let variables = world.confinement().map_or(&world.surroundings.variables, |it| &it.tool_variables);
        let fingerprint = program_fingerprint(program, variables);
        let mut inputs = Digest::new();
        inputs.add(program).add(&fingerprint);
        world.files.update(|inputs| {
            inputs.programs.insert(program.to_owned(), fingerprint);
        });
        ToolDir { world, folder: OnceCell::new(), copies: 0, inputs, contents: Digest::new(), program }
    }

    /// For confined code the program gets an empty folder as its home, and only the variables meant for tools.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.program);
        if let Some(confinement) = self.world.confinement() {
            let home = self.folder().map_err(scratch_failure)?;
            command.env_clear().envs(&confinement.tool_variables).envs(NO_AMBIENT_IDENTITY);
            command.env("HOME", home).env("TMPDIR", home).current_dir(home);
        }
        Ok(command)
    }

    /// The argument by which the program can read the project's file `path`: a private copy, unless the project is the
    /// user's own folder.
    pub fn file(&mut self, path: &str) -> Result<OsString> {
        let located = self.world.locate(path);
        let content = self.world.files.read(&located);
        self.inputs.add(content.as_deref().unwrap_or_default());
        self.contents.add(content.as_deref().unwrap_or_default());
        if self.world.confinement().is_none() && self.world.surroundings.source.is_disk() {
            return Ok(if path.starts_with('-') { format!("./{path}") } else { path.to_owned() }.into());
        }
        let content = content.map_err(|error| Failure::new("RenderError", format!("cannot read {path}: {error}")))?;
        // The copy keeps the extension, by which sops tells the format. It keeps nothing else of the name, so that a
        // program cannot take it for one of its own settings files in this folder, which is its home.
        let extension =
            located.extension().and_then(|end| end.to_str()).filter(|end| end.chars().all(char::is_alphanumeric));
        let extension = extension.unwrap_or(if located.ends_with(".env") { "env" } else { "data" });
        let copy = self.write(&format!("input-{}.{extension}", self.copies), &content)?;
        self.copies += 1;
        Ok(copy.into())
    }

    /// Writes the excerpt into a private folder, and gives that folder. Add the excerpt to the cache key yourself, so
    /// that a hit needs no copy.
    pub fn unpack(&self, excerpt: &Excerpt) -> Result<PathBuf> {
        // The program's home is the folder above, so that no file of the project is taken for its settings.
        let folder = self.folder().map_err(scratch_failure)?.join("excerpt");
        excerpt.write_to(&folder).map_err(scratch_failure)?;
        Ok(folder)
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let path = self.folder().map_err(scratch_failure)?.join(name);
        fs::write(&path, content).map_err(scratch_failure)?;
        Ok(path)
    }

    fn folder(&self) -> io::Result<&Path> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder.path());
        }
        let folder = temporary_folder(&self.world.surroundings.trust, "konfig-")?;
        Ok(self.folder.get_or_init(|| folder).path())
    }
}

/// A new folder for a program's files. For confined code it lies in the render's scratch folder, which the controller
/// removes even if the render is killed.
pub fn temporary_folder(trust: &Trust, prefix: &str) -> io::Result<TempDir> {
    let parent = trust.confinement().map_or_else(std::env::temp_dir, |confinement| confinement.scratch.clone());
    fs::create_dir_all(&parent)?;
    TempDir::with_prefix_in(prefix, parent)
}

pub fn scratch_failure(error: io::Error) -> Failure {
    Failure::new("RenderError", format!("cannot use a scratch folder: {error}")).with_kind(Kind::ProgramFailed)
}
