//! Which attributes the `.gitattributes` files of a commit give to a path.
//!
//! gix-attributes parses the lines and matches the patterns. Its own search is not used, because that cannot be shared
//! between threads.

use std::collections::HashMap;

use gix_attributes::StateRef;
use gix_attributes::glob::pattern::Case;
use gix_attributes::glob::{Pattern, wildmatch};
use gix_attributes::parse::Kind;

pub const FILE_NAME: &str = ".gitattributes";
/// Git ignores a line of this length or more.
const LINE_LIMIT: usize = 2048;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Set,
    Unset,
    Value(String),
    Unspecified,
}

type Assignments = Vec<(String, State)>;

/// One `.gitattributes` file.
#[derive(Default)]
pub struct Rules {
    lines: Vec<(Pattern, Assignments)>,
    macros: HashMap<String, Assignments>,
}

impl Rules {
    /// Like git, this passes over lines that are not valid.
    pub fn parse(content: &[u8]) -> Self {
        let mut rules = Rules::default();
        rules.add(b"[attr]binary -diff -merge -text");
        // In a checkout, git takes a byte order mark for a part of the first pattern, which then matches nothing.
        let is_read = |line: &&[u8]| line.len() < LINE_LIMIT && !line.starts_with("\u{feff}".as_bytes());
        for line in content.split(|byte| *byte == b'\n').filter(is_read) {
            rules.add(line);
        }
        rules
    }

    fn add(&mut self, line: &[u8]) {
        let Some(Ok((kind, assignments, _))) = gix_attributes::parse(line).next() else { return };
        let assignments = assignments.map(|parsed| parsed.map(|it| (it.name.as_str().to_owned(), state(it.state))));
        let Ok(assignments) = assignments.collect::<Result<Assignments, _>>() else { return };
        match kind {
            Kind::Pattern(pattern) => self.lines.push((pattern, assignments)),
            Kind::Macro(name) => _ = self.macros.insert(name.as_str().to_owned(), assignments),
        }
    }

    /// What the lines that match `path` assign, from the first line to the last.
    fn assigned_to(&self, path: &[u8]) -> impl Iterator<Item = &(String, State)> {
        let name_start = path.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        let matching = self.lines.iter().filter(move |(pattern, _)| {
            pattern.matches_repo_relative_path(path.into(), name_start, Some(false), Case::Sensitive, mode)
        });
        matching.flat_map(|(_, assignments)| assignments)
    }
}

fn state(parsed: StateRef) -> State {
    match parsed {
        StateRef::Set => State::Set,
        StateRef::Unset => State::Unset,
        StateRef::Value(value) => State::Value(value.as_bstr().to_string()),
        StateRef::Unspecified => State::Unspecified,
    }
}

/// The attributes of one file.
pub struct Attributes<'a>(HashMap<&'a str, &'a State>);

impl<'a> Attributes<'a> {
    /// `folders` has the rules of each folder from the root down to the file's own, with the file's path from there.
    pub fn find(folders: &[(&'a Rules, &[u8])]) -> Self {
        // Only the file in the root may define macros.
        let macro_named = |name: &str| folders.first().and_then(|(root, _)| root.macros.get(name));
        let mut pending: Vec<_> = folders.iter().flat_map(|(rules, path)| rules.assigned_to(path)).collect();
        let mut found = HashMap::new();
        // The last assignment wins, and a macro that is set stands for its assignments in its own place.
        while let Some((name, state)) = pending.pop() {
            if !found.contains_key(name.as_str()) {
                found.insert(name.as_str(), state);
                pending.extend(macro_named(name).filter(|_| *state == State::Set).into_iter().flatten());
            }
        }
        Attributes(found)
    }

    pub fn get(&self, name: &str) -> &'a State {
        self.0.get(name).copied().unwrap_or(&State::Unspecified)
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        if let State::Value(value) = self.get(name) { Some(value) } else { None }
    }
}
