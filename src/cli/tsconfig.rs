//! Adds `paths` to a tsconfig.json by inserting text, so that its comments, layout and other settings stay as they are.

use std::fs;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use serde_json::json;

use crate::base::failure::{Failure, Place, Result};
use crate::source::normalize;

pub const FILE_NAME: &str = "tsconfig.json";
/// Far more than any real chain of `extends`, so reaching it means a cycle.
const MAX_EXTENDS: usize = 32;

pub struct Edited {
    pub text: String,
    /// The specifiers that the file already maps elsewhere, and that were left so.
    pub kept: Vec<String>,
}

/// What decides how a tsconfig resolves modules, once `extends` is followed.
#[derive(Default)]
struct Resolution {
    base_url: Option<PathBuf>,
    paths: IndexMap<String, Vec<String>>,
    /// The folder of the file that declares `paths`.
    declared_in: PathBuf,
}

/// `text`, the content of `file`, with each specifier mapped to its target. A mapping that is already there is
/// replaced only if `is_ours` holds for it.
pub fn with_paths(file: &Path, text: &str, wanted: &[(String, PathBuf)], is_ours: fn(&str) -> bool) -> Result<Edited> {
    let folder = file.parent().unwrap_or(file);
    let mut resolution = Resolution::default();
    resolve(file, text, &mut resolution, 0)?;
    let base = resolution.base_url.as_deref().unwrap_or(folder);

    // `paths` replaces the inherited ones instead of adding to them, so those are written out too.
    let mut paths = resolution.paths.clone();
    if resolution.base_url.is_none() && resolution.declared_in != folder {
        for target in paths.values_mut().flatten().filter(|target| !target.starts_with("${")) {
            *target = relative(folder, &normalize(&resolution.declared_in.join(&*target)));
        }
    }
    let mut kept = Vec::new();
    for (specifier, target) in wanted {
        match paths.get(specifier) {
            Some(targets) if !targets.iter().any(|target| is_ours(target)) => kept.push(specifier.clone()),
            _ => _ = paths.insert(specifier.clone(), vec![relative(base, target)]),
        }
    }

    let mut text = text.to_owned();
    for (specifier, targets) in &paths {
        text = set(file, &text, &["compilerOptions", "paths", specifier], targets)?;
    }
    Ok(Edited { text, kept })
}

/// The way from the folder `from` to `to`, as tsconfig.json wants it. Both are absolute and normal.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let parts: Vec<_> = up.chain(to.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()).collect();
    let prefix = if parts.first().is_some_and(|first| first == "..") { "" } else { "./" };
    format!("{prefix}{}", parts.join("/"))
}

/// The file as UTF-8, with its byte order mark if it has one.
pub fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).map_err(|error| failure(file, &error.to_string()))
}

fn failure(file: &Path, reason: &str) -> Failure {
    Failure::new("TsconfigError", format!("{}: {reason}", file.display()))
}

fn parse<'a>(file: &Path, text: &'a str) -> Result<Object<'a>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).map_err(|error| {
        let place = Place::at_offset(file.display().to_string(), text, error.range().start);
        failure(file, &error.kind().to_string()).at(place)
    })?;
    match parsed.value {
        Some(Value::Object(object)) => Ok(object),
        _ => Err(failure(file, "it does not hold a JSON object")),
    }
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::StringLit(text) => vec![text.value.to_string()],
        Value::Array(list) => list.elements.iter().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn resolve(file: &Path, text: &str, resolution: &mut Resolution, depth: usize) -> Result<()> {
    if depth > MAX_EXTENDS {
        return Err(failure(file, "its `extends` go round in a circle"));
    }
    let folder = file.parent().unwrap_or(file);
    let root = parse(file, text.trim_start_matches('\u{feff}'))?;
    let parents = root.get("extends").map(|member| strings(&member.value)).unwrap_or_default();
    for parent in parents.iter().filter_map(|parent| find_parent(folder, parent)) {
        resolve(&parent, &read(&parent)?, resolution, depth + 1)?;
    }
    let Some(options) = root.get_object("compilerOptions") else { return Ok(()) };
    if let Some(base_url) = options.get_string("baseUrl") {
        resolution.base_url = Some(normalize(&folder.join(base_url.value.as_ref())));
    }
    if let Some(paths) = options.get_object("paths") {
        resolution.paths =
            paths.properties.iter().map(|path| (path.name.as_str().into(), strings(&path.value))).collect();
        resolution.declared_in = folder.to_owned();
    }
    Ok(())
}

/// The file that `extends` names, by path or in a package.
fn find_parent(folder: &Path, name: &str) -> Option<PathBuf> {
    let places: Vec<PathBuf> = if name.starts_with(['.', '/']) {
        vec![folder.join(name)]
    } else {
        folder.ancestors().map(|folder| folder.join("node_modules").join(name)).collect()
    };
    let mut files = places.into_iter().flat_map(|path| [path.with_added_extension("json"), path.join(FILE_NAME), path]);
    files.find(|file| file.is_file()).map(|file| normalize(&file))
}

/// `text` with the member at `keys` set to `targets`. The objects on the way are added if they are missing.
fn set(file: &Path, text: &str, keys: &[&str], targets: &[String]) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let mark = &text[..text.len() - body.len()];
    let list = format!("[{}]", targets.iter().map(|target| json!(target).to_string()).collect::<Vec<_>>().join(", "));
    let root = parse(file, body)?;
    let mut object = &root;
    for (depth, key) in keys.iter().enumerate() {
        let is_last = depth + 1 == keys.len();
        match object.get(key).map(|member| &member.value) {
            Some(value) if is_last && strings(value) == targets => break,
            Some(value) if is_last => return Ok([mark, &body[..value.start()], &list, &body[value.end()..]].concat()),
            Some(Value::Object(inner)) => object = inner,
            Some(_) => return Err(failure(file, &format!("`{key}` is not an object"))),
            None => {
                let member = format!("{}: {}", json!(key), if is_last { &list } else { "{}" });
                return set(file, &[mark, &append(body, object, &member, depth)].concat(), keys, targets);
            }
        }
    }
    Ok(text.to_owned())
}

/// `text` with `member` added on a line of its own at the end of `object`, which lies `depth` levels down.
fn append(text: &str, object: &Object, member: &str, depth: usize) -> String {
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let indents = text.lines().filter(|line| line.trim_start().starts_with('"'));
    let unit = indents.map(|line| &line[..line.len() - line.trim_start().len()]).find(|indent| !indent.is_empty());
    let new_line = |depth: usize| format!("{line_break}{}", unit.unwrap_or("  ").repeat(depth));

    let last_end = object.properties.last().map_or(object.start() + 1, |last| last.end());
    let rest = &text[last_end..object.end() - 1];
    let (comments, space) = rest.split_at(rest.trim_end().len());
    let comma = if object.properties.is_empty() || starts_with_comma(rest) { "" } else { "," };
    let closing = if space.contains('\n') { space.to_owned() } else { new_line(depth) };
    [&text[..last_end], comma, comments, &new_line(depth + 1), member, &closing, &text[object.end() - 1..]].concat()
}

fn starts_with_comma(text: &str) -> bool {
    use jsonc_parser::tokens::Token;
    let mut scanner = jsonc_parser::Scanner::new(text, &Default::default());
    std::iter::from_fn(|| scanner.scan().ok().flatten()).any(|token| token == Token::Comma)
}
