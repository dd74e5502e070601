//! Holds `src/` to the layout in docs/architecture.md, by reading its `use` lines and other paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::support::project::read_tree;

/// A folder may import only those after it.
const FLOORS: &str = "cli server controller sandbox publish pipeline eval sdk validate diff estate tools forge world config \
    git manifest source api telemetry base";

/// What is imported, and the only folders that may import it.
const ONLY_FROM: [(&str, &str); 5] = [
    ("crate::pipeline", "cli sandbox pipeline"),
    ("crate::eval", "cli pipeline eval"),
    ("rquickjs", "eval"),
    ("oxc", "eval"),
    ("git2", "git"),
];

/// Folders, and what they never import although it lies below them.
const NEVER: [(&str, &str); 5] = [
    ("controller", "crate::tools"),
    ("publish", "crate::api kube k8s_openapi"),
    ("validate diff", "crate::tools crate::git crate::world crate::config kube std::fs std::process"),
    ("validate diff", "crate::source::Disk crate::source::Source crate::source::Recorder"),
    ("git", "crate::manifest crate::api"),
];

/// Inside these, at any depth, no files or folders import one another in a circle.
const WITHOUT_CIRCLES: [&str; 5] = ["controller", "git", "publish", "sandbox", "base"];

/// Each module under `src/`, as `crate::git::mirror`, with the full path of all that it imports.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let files = read_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let modules: BTreeMap<_, _> = files
        .iter()
        .filter_map(|(path, text)| Some((path.strip_suffix(".rs")?.trim_end_matches("/mod"), text)))
        .filter(|(path, _)| !["lib", "main"].contains(path))
        .map(|(path, text)| (format!("crate::{}", path.replace('/', "::")), text))
        .collect();
    let comment_or_visibility = Regex::new(r"(?m)^\s*//.*$|\(in crate[^)]*\)").unwrap();
    let use_or_path = Regex::new(r"(?m)^ *(?:pub\S* )?use ([^;]+);|\b\w+(?:::\w+)+").unwrap();
    let inline_module = Regex::new(r"(?ms)^(?:pub\S* )?mod \w+ \{$.*?^\}$").unwrap();
    let imports_of = |module: &String, text: &str| {
        let mut paths = BTreeSet::new();
        let code = comment_or_visibility.replace_all(text, "");
        let inline_modules: Vec<_> = inline_module.find_iter(&code).map(|found| found.range()).collect();
        for found in use_or_path.captures_iter(&code) {
            // In a module such as `mod tests { … }`, `super` is the file itself.
            let is_nested = inline_modules.iter().any(|range| range.contains(&found.get_match().start()));
            let scope = if is_nested { format!("{module}::tests") } else { module.clone() };
            for path in expand_braces(found.get(1).map_or(&found[0], |tree| tree.as_str())) {
                let is_child = modules.contains_key(&format!("{scope}::{}", path.split("::").next().unwrap()));
                paths.insert(absolute(&scope, &if is_child { format!("self::{path}") } else { path }));
            }
        }
        paths
    };
    modules.iter().map(|(module, text)| (module.clone(), imports_of(module, str::from_utf8(text).unwrap()))).collect()
}

/// `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn expand_braces(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes) = (Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', ',', '}']) {
        let name = piece.trim_end_matches(['{', ',', '}']).split_whitespace().next().unwrap_or_default();
        if piece.ends_with('{') {
            prefixes.push(name);
        } else if !name.is_empty() {
            paths.push(prefixes.concat() + name);
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

fn absolute(scope: &str, path: &str) -> String {
    match path.split_once("::") {
        Some(("super", rest)) if rest.starts_with("super") => absolute(scope.rsplit_once("::").unwrap().0, rest),
        Some(("super", rest)) => format!("{}::{rest}", scope.rsplit_once("::").unwrap().0),
        Some(("self", rest)) => format!("{scope}::{rest}"),
        _ => path.to_owned(),
    }
}

/// The name that follows `parent` in `path`: empty for `parent` itself, and `None` for a path outside it.
fn child_of<'a>(parent: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(parent)?;
    if rest.is_empty() { Some("") } else { rest.strip_prefix("::")?.split("::").next() }
}

#[test]
fn a_folder_imports_only_what_lies_below_it_and_nothing_forbidden() {
    let has = |words: &str, word: &str| words.split_whitespace().any(|it| it == word);
    let floor = |folder: &str| {
        let floor = FLOORS.split_whitespace().position(|it| it == folder);
        floor.unwrap_or_else(|| panic!("give src/{folder} a floor, here and in docs/architecture.md"))
    };
    let imports = imports();
    assert!(imports["crate::cli::build"].contains("crate::pipeline::Project"), "imports are not being found");
    let mut faults = Vec::new();
    for (module, paths) in &imports {
        let from = child_of("crate", module).unwrap();
        for path in paths {
            let is_in = |parent| child_of(parent, path).is_some();
            if child_of("crate", path).is_some_and(|to| floor(to) < floor(from))
                || ONLY_FROM.iter().any(|(what, folders)| is_in(what) && !has(folders, from))
                || NEVER.iter().any(|(folders, what)| has(folders, from) && what.split_whitespace().any(is_in))
            {
                faults.push(format!("{module} imports {path}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_files_of_the_larger_folders_form_no_circle() {
    let imports = imports();
    let is_checked = |module: &&String| WITHOUT_CIRCLES.contains(&child_of("crate", module).unwrap());
    for folder in imports.keys().filter(is_checked) {
        // What is no module of its own is an item of the folder's mod.rs.
        let part = |path| {
            let name = child_of(folder, path)?;
            Some(if imports.contains_key(&format!("{folder}::{name}")) { name } else { "mod.rs" })
        };
        let pairs = imports.iter().flat_map(|(module, paths)| paths.iter().map(move |path| (module, path)));
        let mut edges: BTreeSet<_> = pairs.filter_map(|(module, path)| Some((part(module)?, part(path)?))).collect();
        edges.retain(|(from, to)| from != to);
        // An edge can be on a circle only if another leads into it and another leads on from it.
        loop {
            let before = edges.clone();
            edges.retain(|(from, to)| before.iter().any(|it| it.1 == *from) && before.iter().any(|it| it.0 == *to));
            if edges == before {
                break;
            }
        }
        assert!(edges.is_empty(), "in {folder}: {edges:?}");
    }
}
