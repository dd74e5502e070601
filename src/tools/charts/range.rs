//! Versions and ranges, as helm reads them. Cargo's ranges, which the `semver` crate has, differ: there `1.2.3` means
//! `^1.2.3`, and neither `||` nor `1 - 2` exists.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use semver::Version;

use super::failures;
use crate::base::failure::Result;

static HYPHENATED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([^\s,]+)\s+-\s+([^\s,]+)").expect("it is valid"));
/// An operator, a version, and what parts them from the next term.
static TERM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*([<>=!~^]*)\s*([0-9A-Za-z.*+-]+)\s*,?").expect("it is valid"));

/// False if either is not what it should be.
pub fn satisfies(range: &str, version: &str) -> bool {
    Range::parse(range).is_ok_and(|range| range.admits_text(version))
}

/// A version may start with `v`, and may lack its minor or patch number.
pub fn version(text: &str) -> Option<Version> {
    partial_version(text, false).map(|(version, _)| version)
}

/// The version with 0 for what is left open, and how many of its three numbers are given.
fn partial_version(text: &str, allows_wildcards: bool) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let parts: Vec<_> = numbers.split('.').collect();
    let is_wildcard = |part: &&str| allows_wildcards && matches!(*part, "x" | "X" | "*");
    if parts.len() > 3 || !parts.iter().all(|part| is_wildcard(part) || part.parse::<u64>().is_ok()) {
        return None;
    }
    let given: Vec<u64> = parts.iter().map_while(|part| part.parse().ok()).collect();
    let [major, minor, patch] = [0, 1, 2].map(|at| given.get(at).copied().unwrap_or(0));
    Some((Version::parse(&format!("{major}.{minor}.{patch}{suffix}")).ok()?, given.len()))
}

/// Alternatives, each of which is terms that must all hold.
pub struct Range(Vec<Vec<Term>>);

struct Term {
    operator: Operator,
    bound: Version,
    /// How many of the bound's numbers were written.
    given: usize,
}

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

impl Range {
    /// The empty text stands for any release.
    pub fn parse(text: &str) -> Result<Self> {
        let alternatives = if text.is_empty() { "*" } else { text }.split("||").map(terms);
        let invalid = || failures::not_found(format!("{text:?} is neither a version nor a range of versions"));
        alternatives.collect::<Option<_>>().map(Range).ok_or_else(invalid)
    }

    pub fn admits_text(&self, text: &str) -> bool {
        version(text).is_some_and(|version| self.admits(&version))
    }

    /// A pre-release fits only an alternative that names one.
    fn admits(&self, version: &Version) -> bool {
        self.0.iter().any(|terms| {
            (version.pre.is_empty() || terms.iter().any(|term| !term.bound.pre.is_empty()))
                && terms.iter().all(|term| term.admits(version))
        })
    }

    /// The candidate with the highest version that fits. Of equals, it is the first.
    pub fn newest<T>(&self, candidates: impl IntoIterator<Item = T>, text_of: impl Fn(&T) -> &str) -> Option<T> {
        let parsed = candidates.into_iter().filter_map(|candidate| Some((version(text_of(&candidate))?, candidate)));
        let fitting = parsed.filter(|(version, _)| self.admits(version));
        fitting.min_by(|a, b| b.0.cmp_precedence(&a.0)).map(|(_, candidate)| candidate)
    }
}

fn terms(alternative: &str) -> Option<Vec<Term>> {
    let text = HYPHENATED.replace_all(alternative, ">=$1 <=$2");
    let (mut rest, mut terms) = (text.trim(), Vec::new());
    while terms.is_empty() || !rest.is_empty() {
        let (whole, [operator, bound]) = TERM.captures(rest)?.extract();
        let operator = match operator {
            "" | "=" => Operator::Equal,
            "!=" => Operator::NotEqual,
            ">" => Operator::Above,
            ">=" | "=>" => Operator::AtLeast,
            "<" => Operator::Below,
            "<=" | "=<" => Operator::AtMost,
            "~" | "~>" => Operator::Tilde,
            "^" => Operator::Caret,
            _ => return None,
        };
        let (bound, given) = partial_version(bound, true)?;
        terms.push(Term { operator, bound, given });
        rest = &rest[whole.len()..];
    }
    Some(terms)
}

impl Term {
    fn admits(&self, version: &Version) -> bool {
        let numbers = |version: &Version| [version.major, version.minor, version.patch];
        let (its, ours) = (numbers(version), numbers(&self.bound));
        let by_first = |count: usize| its[..count].cmp(&ours[..count]);
        let exactly = version.cmp_precedence(&self.bound);
        let as_given = if self.given == 3 { exactly } else { by_first(self.given) };
        let is_within = |count| exactly.is_ge() && by_first(count) == Ordering::Equal;
        match self.operator {
            Operator::Equal => exactly.is_ge() && as_given.is_eq(),
            Operator::NotEqual => as_given.is_ne(),
            Operator::Above => as_given.is_gt(),
            Operator::AtLeast => exactly.is_ge(),
            Operator::Below => exactly.is_lt(),
            Operator::AtMost => as_given.is_le(),
            // helm takes `~0.0.0` for any version.
            Operator::Tilde if self.given == 3 && ours == [0; 3] => exactly.is_ge(),
            Operator::Tilde => is_within(self.given.min(2)),
            Operator::Caret => is_within(ours.iter().position(|number| *number > 0).map_or(self.given, |at| at + 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_no_range_is_refused() {
        for text in ["latest", " ", "1.2.3.4", ">>1", "1 ||", "^", "1.2.3-", "99999999999999999999", "é", "1,,2"] {
            assert!(Range::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_wildcard_is_no_version_but_a_short_one_is() {
        assert_eq!(["v1.2", "1.x", "1.2.3+a"].map(|text| version(text).is_some()), [true, false, true]);
    }
}
