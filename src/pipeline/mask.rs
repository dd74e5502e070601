//! Takes known secret values out of text that is about to be shown.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};

/// Shorter values occur in any text, so masking them would garble it and give them away besides.
const SHORTEST: usize = 4;
const SHORTEST_LINE: usize = 12;

/// Longest first, so that a value that holds another is masked whole.
#[derive(Clone, Default)]
pub struct Mask(BTreeSet<(Reverse<usize>, String)>);

impl Mask {
    /// Masks the value as it is, trimmed, escaped as in JSON and in base64, and each long line of it.
    pub fn add(&mut self, secret: &str) {
        if secret.trim().len() < SHORTEST {
            return;
        }
        let quoted = serde_json::Value::from(secret).to_string();
        let encoded = BASE64_STANDARD.encode(secret);
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
        let forms = [secret.trim(), &quoted[1..quoted.len() - 1], &encoded].into_iter().chain(lines);
        self.0.extend(forms.map(|form| (Reverse(form.len()), form.to_owned())));
    }

    pub fn apply(&self, text: &str) -> String {
        let present = self.0.iter().filter(|(_, secret)| text.contains(secret));
        present.fold(text.to_owned(), |text, (_, secret)| text.replace(secret, "<redacted>"))
    }
}
