//! Chooses the creation rule of `.sops.yaml` for a document that reaches sops on a pipe, and so has no file name.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::tool_dir::temporary_folder;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::go_regex;
use crate::base::text::decode;
use crate::manifest::object::text;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::world::World;

/// The members by which a rule chooses the values to encrypt. sops refuses to run with more than one.
const SELECTORS: [&str; 6] = [
    "encrypted_regex",
    "encrypted_suffix",
    "encrypted_comment_regex",
    "unencrypted_regex",
    "unencrypted_suffix",
    "unencrypted_comment_regex",
];

/// The project's settings for sops, with only the creation rule that applies.
pub struct Rules {
    settings: Value,
    /// The file name by which the rule was chosen. `None` if the settings have no creation rules.
    name: Option<String>,
}

impl Rules {
    /// Takes the first of `names` that a rule matches, and the first rule that matches it. With `keys_only`, the rule
    /// loses its say in which values are encrypted. Gives `None` if the project has no settings.
    pub fn find(world: &World, names: &[String], keys_only: bool) -> Result<Option<Rules>> {
        let Some(path) = settings_file(world) else { return Ok(None) };
        let shown = path.display().to_string();
        let refusal = |why: String| Failure::new("RenderError", format!("{shown}: {why}"));
        let bytes = world.files.read(&path).map_err(|error| refusal(error.to_string()))?;
        let documents =
            yaml::parse_all(&decode(bytes).map_err(|error| refusal(error.to_string()))?, Dialect::GoSettings);
        let mut settings = documents.map_err(|error| error.in_origin(&shown))?.into_iter().next().unwrap_or_default();
        let Some(Value::Array(rules)) = settings.get_mut("creation_rules") else {
            return Ok(Some(Rules { settings, name: None }));
        };
        let Some((name, mut rule)) = choose(rules, names).map_err(refusal)? else {
            let name = names.iter().find(|name| *name != "/dev/stdin").map_or("", String::as_str);
            let hint = "add a rule for that name, or give another name as `path`".to_owned();
            return Err(refusal(format!("no creation rule matches '{name}'")).with_hint(hint));
        };
        if keys_only && let Some(members) = rule.as_object_mut() {
            members.retain(|key, _| !SELECTORS.contains(&key));
        }
        *rules = vec![rule];
        Ok(Some(Rules { settings, name: Some(name) }))
    }

    /// The settings as sops gets them. An edit to any other rule leaves this text as it is.
    pub fn text(&self) -> String {
        yaml::serialize(&self.settings)
    }

    /// The age recipients of the rule, also those of its key groups. One text may hold several, with commas between.
    pub fn age_recipients(&self) -> Vec<&str> {
        let mut recipients = Vec::new();
        let mut groups: Vec<_> = self.settings.get("creation_rules").items().iter().collect();
        while let Some(group) = groups.pop() {
            let age = group.get("age");
            recipients.extend(age.items().iter().chain([age]).filter_map(Value::as_str));
            groups.extend(group.get("key_groups").items().iter().chain(group.get("merge").items()));
        }
        recipients
    }

    /// Adds `--config` and `--filename-override` to `command`. The folder that it gives must outlive the run.
    pub fn pass_to(&self, command: &mut Command, world: &World) -> Result<TempDir> {
        let write = || {
            let folder = temporary_folder(&world.surroundings.trust, "konfig-sops-")?;
            fs::write(folder.path().join("rules.yaml"), self.text()).map(|()| folder)
        };
        let folder = write().map_err(|error| {
            Failure::new("RenderError", format!("cannot write the rules for sops: {error}"))
                .with_kind(Kind::ProgramFailed)
        })?;
        command.arg("--config").arg(folder.path().join("rules.yaml"));
        if let Some(name) = &self.name {
            // sops matches the part of the name that follows the folder of its settings.
            command.arg("--filename-override").arg(folder.path().join(name));
        }
        Ok(folder)
    }
}

/// The file that `SOPS_CONFIG` names on the command line, or else the nearest `.sops.yaml` at or above the working
/// folder.
fn settings_file(world: &World) -> Option<PathBuf> {
    if world.confinement().is_none()
        && let Some(path) = world.variable("SOPS_CONFIG").filter(|path| !path.is_empty())
    {
        return Some(world.locate(path));
    }
    world.locate("").ancestors().map(|folder| folder.join(".sops.yaml")).find(|path| world.files.is_file(path))
}

fn choose(rules: &[Value], names: &[String]) -> Result<Option<(String, Value)>, String> {
    for name in names {
        for rule in rules {
            let pattern = match rule.get("path_regex") {
                Value::Int(number) => number.to_string(),
                Value::Bool(flag) => flag.to_string(),
                other => text(other).to_owned(),
            };
            let regex = go_regex::compile(&pattern).ok_or_else(|| format!("path_regex '{pattern}' is not valid"))?;
            if regex.is_match(name) {
                return Ok(Some((name.clone(), rule.clone())));
            }
        }
    }
    Ok(None)
}
