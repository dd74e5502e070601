//! A release's `extraOpts`: which files they read, and which of them confined code may use.

use std::ffi::OsString;

use super::values;
use crate::base::failure::{Failure, Result};
use crate::tools::tool_dir::ToolDir;
use crate::world::World;

/// Options that read nothing, run nothing and reach no cluster or network.
const SWITCHES: [&str; 10] = [
    "--create-namespace",
    "--devel",
    "--disable-openapi-validation",
    "--include-crds",
    "--is-upgrade",
    "--no-hooks",
    "--render-subchart-notes",
    "--skip-crds",
    "--skip-schema-validation",
    "--skip-tests",
];
/// Options that are just as harmless, and take a value.
const WITH_VALUE: [&str; 13] = [
    "--api-versions",
    "-a",
    "--description",
    "--kube-version",
    "--namespace",
    "-n",
    "--set",
    "--set-json",
    "--set-literal",
    "--set-string",
    "--show-only",
    "-s",
    "--version",
];
/// Options whose value lists files, each perhaps after `key=`.
const WITH_FILES: [&str; 3] = ["--values", "-f", "--set-file"];

pub struct Prepared {
    pub arguments: Vec<OsString>,
    /// The arguments that set values, with what each file says in place of its path.
    pub values: Vec<String>,
    /// False if some option may make helm read what we do not know of, so that its output cannot be reused.
    pub are_understood: bool,
}

pub fn prepare(world: &World, dir: &mut ToolDir, options: &[String]) -> Result<Prepared> {
    let mut prepared = Prepared { arguments: Vec::new(), values: Vec::new(), are_understood: true };
    let mut options = options.iter().map(String::as_str);
    while let Some(option) = options.next() {
        let (name, attached) = match option.strip_prefix("-f") {
            Some(list) if !list.is_empty() && !list.starts_with('=') => ("-f", Some(list)),
            _ => option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))),
        };
        if WITH_FILES.contains(&name) {
            let list = attached.or_else(|| options.next()).unwrap_or_default();
            prepared.are_understood &= !list.contains("://");
            prepared.arguments.extend([name.into(), files(dir, name, list)?]);
            prepared.values.extend(items(name, list).map(|(key, path)| values_in(world, key, path)));
            continue;
        }
        prepared.arguments.push(option.into());
        if WITH_VALUE.contains(&name) {
            let separate = if attached.is_none() { options.next() } else { None };
            // It would take the next option for its value, and that is one of our own.
            if attached.or(separate).is_none() {
                return Err(Failure::new("RenderError", format!("extraOpts ends in {name:?}, which needs a value")));
            }
            prepared.arguments.extend(separate.map(OsString::from));
            if name.starts_with("--set") || matches!(name, "--namespace" | "-n") {
                prepared.values.push(format!("{name}={}", attached.or(separate).unwrap_or_default()));
            }
        } else if !SWITCHES.contains(&name) {
            prepared.are_understood = false;
            prepared.values.push(option.to_owned());
            if world.confinement().is_some() {
                let allowed = [&SWITCHES[..], &WITH_VALUE, &WITH_FILES].concat().join(" ");
                let message = format!("extraOpts may not hold {name:?} in the controller");
                return Err(Failure::new("HelmOptionNotAllowed", message).with_hint(format!("allowed are: {allowed}")));
            }
        }
    }
    Ok(prepared)
}

/// Each path in the value of an option of [`WITH_FILES`], and the `key=` before it, if any.
fn items<'a>(option: &str, list: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let has_keys = option == "--set-file";
    list.split(',').map(move |item| item.split_at(item.find('=').filter(|_| has_keys).map_or(0, |at| at + 1)))
}

fn values_in(world: &World, key: &str, path: &str) -> String {
    let content = world.files.read(&world.locate(path));
    content.map_or_else(|_| format!("{key}{path}"), |content| values::meaning(key, &content))
}

/// The value of an option of [`WITH_FILES`], with each path replaced by one that helm can read.
fn files(dir: &mut ToolDir, option: &str, list: &str) -> Result<OsString> {
    let mut value = OsString::new();
    for (index, (key, path)) in items(option, list).enumerate() {
        if index > 0 {
            value.push(",");
        }
        value.push(key);
        value.push(dir.file(path)?);
    }
    Ok(value)
}
