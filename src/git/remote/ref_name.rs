//! Which texts can name a ref.

use crate::git::objects::odb;

/// Whether `name`, short or full, follows the rules of `git check-ref-format`. That leaves out revision expressions and
/// refspecs. A name that could be read as an option is refused too.
pub fn is_ref_name(name: &str) -> bool {
    odb::init();
    // Control characters are checked here, because git2 panics on a NUL and libgit2 accepts DEL.
    !name.contains(|c: char| c.is_ascii_control())
        && !name.starts_with('-')
        && git2::Reference::is_valid_name(&format!("refs/heads/{name}"))
}

pub fn is_branch_name(name: &str) -> bool {
    name != "HEAD" && is_ref_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_rules_of_git() {
        for name in ["main", "feature/blue", "refs/pull/7/head", "v1.2.0", "größe", "a@b", "0a1b2c3"] {
            assert!(is_ref_name(name) && is_branch_name(name), "{name:?}");
        }
        let expressions = ["main~1", "main^", "a..b", "main@{1}", "a:b", "refs/heads/*", "a?", "a[", "-x"];
        let malformed = ["", "a b", "a\\b", "a\0", "a\n", "a\x7f", "/a", "a/", "a//b", ".a", "a/.b", "a.", "a.lock/b"];
        for name in expressions.into_iter().chain(malformed) {
            assert!(!is_ref_name(name), "{name:?}");
        }
        assert!(is_ref_name("HEAD") && !is_branch_name("HEAD"));
    }
}
