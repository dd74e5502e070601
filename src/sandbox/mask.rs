//! The secret values that the controller knows of, in a form that it can hand to the child.

use std::sync::OnceLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::pipeline;

/// No part of this is masked: it tells nothing, and a diff knows by these words which values to hide.
const STRUCTURE: &str = "true false null apiVersion metadata stringData encryptedData secretTemplates \
    kind: Secret kind: SopsSecret kind: SealedSecret kubectl.kubernetes.io/last-applied-configuration annotations";
const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mask {
    values: Vec<String>,
    #[serde(skip)]
    forms: OnceLock<pipeline::Mask>,
}

impl Mask {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let telling = values.into_iter().filter(|value| !STRUCTURE.contains(value.trim()));
        Mask { values: telling.map(str::to_owned).collect(), forms: OnceLock::new() }
    }

    pub fn apply(&self, text: &str) -> String {
        self.forms.get_or_init(|| forms_of(&self.values)).apply(text)
    }
}

/// Besides the pipeline's own forms, a value may stand in a URL or in single-quoted YAML.
fn forms_of(values: &[String]) -> pipeline::Mask {
    let mut forms = pipeline::Mask::default();
    for value in values {
        forms.add(value);
        forms.add(&value.trim().replace('\'', "''"));
        forms.add(&utf8_percent_encode(value.trim(), URL_COMPONENT).to_string());
    }
    forms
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
    fn values_that_tell_nothing_leave_text_readable() {
        assert_eq!(Mask::of(["", "1", "true", "data"]).apply("data: [1, true]"), "data: [1, true]");
    }
}
