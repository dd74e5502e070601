//! .helmignore. It looks like .gitignore, but a `*` stays within one step, there is no `**`, and `!pattern` ignores all
//! that does not match.

use regex::Regex;

use super::files::without_bom;
use crate::base::failure::{Failure, Place, Result};

pub const FILE_NAME: &str = ".helmignore";
/// helm adds this rule to those of every chart.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

pub struct Ignore(Vec<Rule>);

struct Rule {
    pattern: Regex,
    /// Otherwise the pattern is for the last step of a path.
    is_for_whole_path: bool,
    is_for_folders: bool,
    is_negated: bool,
}

impl Ignore {
    /// `origin` names the file in an error.
    pub fn parse(content: &[u8], origin: &str) -> Result<Self> {
        let text = String::from_utf8_lossy(without_bom(content));
        let lines = text.lines().map(str::trim).chain([HIDDEN_TEMPLATES]).zip(1..);
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(|(line, number)| {
            Rule::parse(line).ok_or_else(|| {
                let cause = if line.contains("**") { "helm does not support `**`" } else { "it is malformed" };
                Failure::new("HelmChartInvalid", format!("cannot use the pattern {line:?}: {cause}"))
                    .at(Place::new(origin, &text, number, 1))
            })
        });
        rules.collect::<Result<_>>().map(Ignore)
    }

    /// `path` starts at the chart's folder. The folders above it are not looked at.
    pub fn excludes(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.0.iter().any(|rule| {
            let subject = if rule.is_for_whole_path { path } else { name };
            ((is_folder || !rule.is_for_folders) && rule.pattern.is_match(subject)) != rule.is_negated
        })
    }

    /// Whether the file `path` is excluded, or a folder above it is.
    pub fn hides(&self, path: &str) -> bool {
        self.excludes(path, false) || path.match_indices('/').any(|(end, _)| self.excludes(&path[..end], true))
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        if line.contains("**") {
            return None;
        }
        let plain = line.strip_prefix('!').unwrap_or(line);
        let pattern = plain.strip_suffix('/').unwrap_or(plain);
        Some(Rule {
            pattern: as_regex(pattern.strip_prefix('/').unwrap_or(pattern))?,
            is_for_whole_path: pattern.contains('/'),
            is_for_folders: plain.ends_with('/'),
            is_negated: line.starts_with('!'),
        })
    }
}

/// A pattern of Go's `filepath.Match`. Glob crates differ from it in braces, in `[!a]` and in escapes within a class.
fn as_regex(pattern: &str) -> Option<Regex> {
    let literal = |c: char| format!("\\x{{{:x}}}", u32::from(c));
    let (mut regex, mut is_in_class) = (String::from("^"), false);
    let mut rest = pattern.chars().peekable();
    while let Some(c) = rest.next() {
        match (c, is_in_class) {
            ('\\', _) => regex += &literal(rest.next()?),
            ('*', false) => regex += "[^/]*",
            ('?', false) => regex += "[^/]",
            ('[', false) => {
                regex += if rest.next_if_eq(&'^').is_some() { "[^" } else { "[" };
                rest.peek().filter(|first| !matches!(first, ']' | '-'))?;
                is_in_class = true;
            }
            (']' | '-', true) => {
                regex.push(c);
                is_in_class = c == '-';
            }
            _ => regex += &literal(c),
        }
    }
    Regex::new(&format!("{regex}$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_mean_what_they_mean_to_helm() {
        for (rule, hidden, kept) in [
            ("*.txt", "a/b.txt", "b.txt.bak"),
            ("/*.txt", "b.txt", "a/b.txt"),
            ("a/*.txt", "a/b.txt", "a/c/b.txt"),
            ("tests/", "templates/tests/a.yaml", "tests"),
            ("\u{FEFF} ?.md \r", "é.md", "ab.md"),
            ("[^a-c].md", "d.md", "b.md"),
            ("[!a].md", "!.md", "b.md"),
            ("{a,b}", "{a,b}", "a"),
            ("\\*", "*", "a"),
            ("!*.yaml", "a.txt", "a.yaml"),
            ("# a", "templates/.a.swp", "# a"),
        ] {
            let ignore = Ignore::parse(rule.as_bytes(), "").unwrap();
            assert!(ignore.hides(hidden) && !ignore.hides(kept), "{rule}");
        }
    }

    #[test]
    fn a_pattern_that_helm_refuses_is_an_error_at_its_line() {
        for rule in ["a/**/b", "[a", "[]", "a\\"] {
            let failure = Ignore::parse(format!("ok\n\n{rule}\n").as_bytes(), "web/.helmignore").err().unwrap();
            assert_eq!(failure.place.as_ref().unwrap().to_string(), "web/.helmignore:3:1", "{rule}");
        }
    }
}
