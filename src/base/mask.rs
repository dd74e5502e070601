//! Takes known secret values out of text that is about to be shown.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// Shorter values occur in any text, so masking them would garble it and give them away besides.
const SHORTEST_VALUE: usize = 4;
/// A program may quote one line of a longer value, such as a key. Shorter lines are too common to mask.
const SHORTEST_LINE: usize = 12;
const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Every form of each secret value. The longest come first, so that a value that holds another is masked whole.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mask(BTreeSet<(Reverse<usize>, String)>);

impl Mask {
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let mut mask = Mask::default();
        for secret in secrets {
            mask.add(secret);
        }
        mask
    }

    /// Covers what either mask covers.
    pub fn union(&self, other: &Mask) -> Mask {
        Mask(&self.0 | &other.0)
    }

    /// Covers the value as it is, and as it looks in single-quoted YAML and in a URL.
    pub fn add(&mut self, secret: &str) {
        self.add_spelling(secret);
        self.add_spelling(&secret.trim().replace('\'', "''"));
        self.add_spelling(&utf8_percent_encode(secret.trim(), URL_COMPONENT).to_string());
    }

    /// Covers `text` trimmed, escaped as in JSON and in base64, and each long line of it.
    fn add_spelling(&mut self, text: &str) {
        if text.trim().len() < SHORTEST_VALUE {
            return;
        }
        let quoted = serde_json::Value::from(text).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        let encoded = BASE64_STANDARD.encode(text);
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
        for form in [text.trim(), escaped, &encoded].into_iter().chain(lines) {
            self.0.insert((Reverse(form.len()), form.to_owned()));
        }
    }

    /// `text` with `<redacted>` in place of each secret value.
    pub fn apply(&self, text: &str) -> String {
        self.replace(text, "<redacted>")
    }

    /// `text` with `placeholder` in place of each secret value.
    pub fn replace(&self, text: &str, placeholder: &str) -> String {
        let present = self.0.iter().filter(|(_, secret)| text.contains(secret));
        present.fold(text.to_owned(), |text, (_, secret)| text.replace(secret, placeholder))
    }
}

/// `text` without the `user:password@` of any of `urls`, however short. What is no URL is passed over.
pub fn without_logins<'a>(text: &str, urls: impl IntoIterator<Item = &'a str>) -> String {
    urls.into_iter().filter_map(login_of).fold(text.to_owned(), |text, login| text.replace(login, ""))
}

fn login_of(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    Some(&authority[..=authority.rfind('@')?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_however_it_was_quoted_or_encoded() {
        let mask = Mask::of(["it's \"a b\""]);
        for form in ["it's \"a b\"", r#"it's \"a b\""#, "it''s \"a b\"", "it%27s%20%22a%20b%22", "aXQncyAiYSBiIg=="] {
            assert_eq!(mask.apply(&format!("({form})")), "(<redacted>)", "{form}");
        }
    }

    #[test]
    fn a_value_that_holds_another_is_masked_whole() {
        assert_eq!(Mask::of(["open", "open sesame"]).apply("say open sesame"), "say <redacted>");
    }
}
