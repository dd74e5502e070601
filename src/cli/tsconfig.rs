//! Adds `paths` to a tsconfig.json, and leaves its comments, layout and other settings as they are.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::errors::ParseError;

use crate::base::failure::{Failure, Place, Result};
use crate::config::jsonc;
use crate::config::tsconfig::{self, Loader, MAX_EXTENDS, PathSettings};
use crate::manifest::value::Value;
use crate::source::{self, normalize};

const BYTE_ORDER_MARK: char = '\u{feff}';
/// When jsonc-parser adds a member to an object, it removes the blank lines at the start and end of that object. To
/// keep them, each blank line holds this comment during the edit.
const BLANK_LINE: &str = "//konfig:blank-line";

/// The targets of each pattern in `paths`.
type Mappings = IndexMap<String, Vec<String>>;

pub struct Edited {
    pub text: String,
    /// The wanted specifiers for which the user has a mapping of their own, which was left in place.
    pub kept: Vec<String>,
}

/// Edits `text`, the content of `file`, so that each wanted specifier maps to its target. An existing mapping is
/// replaced only if `is_ours` holds for one of its targets.
pub fn with_paths(file: &Path, text: &str, wanted: &[(String, PathBuf)], is_ours: fn(&str) -> bool) -> Result<Edited> {
    let folder = file.parent().unwrap_or(file);
    let parsed = parse(file, text)?;
    let declared = mappings(parsed.at(&["compilerOptions", "paths"]));
    let settings = tsconfig::read(&DiskLoader, file, parsed)?;
    let base = settings.base_url.as_deref().unwrap_or(folder);

    // A file's `paths` replaces the inherited ones instead of adding to them, so those are written out too.
    let mut paths = mappings_in_force(&settings, folder);
    let mut kept = Vec::new();
    for (specifier, target) in wanted {
        let belongs_to_user = paths.get(specifier).is_some_and(|targets| !targets.iter().any(|it| is_ours(it)));
        if belongs_to_user {
            kept.push(specifier.clone());
        } else {
            paths.insert(specifier.clone(), vec![relative(base, target)]);
        }
    }
    paths.retain(|specifier, targets| declared.get(specifier) != Some(targets));
    Ok(Edited { text: set_paths(file, text, paths)?, kept })
}

/// The relative path from the folder `from` to `to`, starting with `./` or `..` as tsconfig.json requires. Both
/// arguments must be absolute and normalized.
pub fn relative(from: &Path, to: &Path) -> String {
    match source::relative(from, to) {
        path if path == "." => "./".to_owned(),
        path if Path::new(&path).starts_with("..") => path,
        path => format!("./{path}"),
    }
}

/// Reads the file as UTF-8, and keeps its byte order mark if it has one.
pub fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).map_err(|error| failure(file, &error.to_string()))
}

/// Finds the parents of a tsconfig where tsc does: by their path, or in an installed package.
struct DiskLoader;

impl Loader for DiskLoader {
    fn search_folders(&self, folder: &Path, parent: &str) -> Vec<PathBuf> {
        if parent.starts_with(['.', '/']) {
            vec![folder.to_owned()]
        } else {
            folder.ancestors().map(|folder| folder.join("node_modules")).collect()
        }
    }

    fn load(&self, file: &Path) -> Result<Option<Rc<Value>>> {
        if !file.is_file() {
            return Ok(None);
        }
        parse(file, &read(file)?).map(Some)
    }

    fn check_limit(&self, file: &Path, depth: usize, _files_read: usize) -> Result<()> {
        if depth > MAX_EXTENDS { Err(failure(file, "its `extends` go round in a circle")) } else { Ok(()) }
    }
}

fn parse(file: &Path, text: &str) -> Result<Rc<Value>> {
    let json = text.trim_start_matches(BYTE_ORDER_MARK);
    match jsonc::parse_strings(json) {
        Ok(object @ Value::Object(_)) => Ok(Rc::new(object)),
        Ok(_) => Err(not_an_object(file)),
        Err(error) => Err(syntax_error(file, json, &error)),
    }
}

/// The declared or inherited `paths`, with their targets as a tsconfig in `folder` has to spell them.
fn mappings_in_force(settings: &PathSettings, folder: &Path) -> Mappings {
    let Some(paths) = &settings.paths else { return Mappings::new() };
    let mut mappings = mappings(paths.patterns());
    if settings.base_url.is_none() && paths.folder != folder {
        // A target that starts with `${configDir}` means the same in whichever file it stands.
        for target in mappings.values_mut().flatten().filter(|target| !target.starts_with("${")) {
            *target = relative(folder, &normalize(&paths.folder.join(&*target)));
        }
    }
    mappings
}

fn mappings(patterns: &Value) -> Mappings {
    patterns.members().map(|(pattern, targets)| (pattern.to_owned(), strings(targets))).collect()
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        other => other.items().iter().flat_map(strings).collect(),
    }
}

/// Returns `text` with each of `changes` added to `compilerOptions.paths`, or replaced there.
fn set_paths(file: &Path, text: &str, changes: Mappings) -> Result<String> {
    let json = text.trim_start_matches(BYTE_ORDER_MARK);
    let byte_order_mark = &text[..text.len() - json.len()];
    let json = mark_blank_lines(json);
    let root = CstRootNode::parse(&json, &Default::default()).map_err(|error| syntax_error(file, &json, &error))?;
    let tsconfig = root.object_value().ok_or_else(|| not_an_object(file))?;
    let mut one_line_objects = OneLineObjects::default();
    one_line_objects.remember(&tsconfig);
    let options = object_member(file, &tsconfig, "compilerOptions")?;
    one_line_objects.remember(&options);
    let paths = object_member(file, &options, "paths")?;
    one_line_objects.remember(&paths);
    for (specifier, targets) in changes {
        if let Some(existing) = member(&paths, &specifier) {
            existing.set_value(targets.into());
        } else {
            paths.append(&specifier, targets.into());
        }
    }
    one_line_objects.restore();
    Ok(format!("{byte_order_mark}{}", root.to_string().replace(BLANK_LINE, "")))
}

/// When jsonc-parser adds a member to an object that is written on one line, it moves each existing member to a line of
/// its own. This moves them back, so that only the new members are on new lines.
#[derive(Default)]
struct OneLineObjects {
    /// Each member and comment of those objects, with the spaces that stood before it.
    parts: Vec<(CstNode, String)>,
}

impl OneLineObjects {
    fn remember(&mut self, object: &CstObject) {
        let children = object.children();
        if children.iter().any(CstNode::is_newline) {
            return;
        }
        for part in children.into_iter().filter(|child| !child.is_whitespace() && !child.is_token()) {
            let spaces = part.previous_sibling().and_then(|node| node.as_whitespace());
            self.parts.push((part, spaces.map(|spaces| spaces.value()).unwrap_or_default()));
        }
    }

    fn restore(self) {
        for (part, spaces) in self.parts {
            if let Some(indent) = part.previous_sibling().and_then(|node| node.as_whitespace())
                && let Some(line_break) = indent.previous_sibling().and_then(|node| node.as_newline())
            {
                line_break.remove();
                indent.set_value(spaces);
            }
        }
    }
}

fn mark_blank_lines(text: &str) -> String {
    let mut marked = String::new();
    for line in text.split_inclusive('\n') {
        if line.trim().is_empty() {
            marked.push_str(BLANK_LINE);
        }
        marked.push_str(line);
    }
    marked
}

/// The object under `key`, which is added if it is missing.
fn object_member(file: &Path, object: &CstObject, key: &str) -> Result<CstObject> {
    let member = member(object, key).unwrap_or_else(|| object.append(key, CstInputValue::Object(Vec::new())));
    member.object_value().ok_or_else(|| failure(file, &format!("`{key}` is not an object")))
}

/// If `key` is repeated, tsc and a render use its last value, whereas [`CstObject::get`] would find the first.
fn member(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(key))
}

fn syntax_error(file: &Path, text: &str, error: &ParseError) -> Failure {
    let place = Place::at_offset(file.display().to_string(), text, error.range().start);
    failure(file, &error.kind().to_string()).at(place)
}

fn not_an_object(file: &Path) -> Failure {
    failure(file, "it does not hold a JSON object")
}

fn failure(file: &Path, reason: &str) -> Failure {
    Failure::new("TsconfigError", format!("{}: {reason}", file.display()))
}
