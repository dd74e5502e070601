//! A quick look into a chart's files, which spares most charts a second run of helm.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::files::ChartFiles;

/// What comes before a function's name in an action. Names that are plain words count only there.
const IN_ACTION: &str = r"\{\{-?([^}]*[\s(|=])?";

/// Template functions whose result differs from call to call.
static VARYING_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    let named = "rand[A-Z]|uuidv4|gen(CA|PrivateKey|SelfSignedCert|SignedCert)|htpasswd|bcrypt|encryptAES";
    let plain = r"(now|ago|shuffle)\b|(keys|values) +[.$(]";
    Regex::new(&format!(r"(?-u)\b({named})|{IN_ACTION}({plain})")).expect("the pattern is valid")
});

static CLOCK_FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?-u){IN_ACTION}(now|ago)\b")).expect("the pattern is valid"));

/// What a chart or one of its subcharts has, whether or not the values switch it on.
#[derive(Default)]
pub struct Survey {
    pub may_vary: bool,
    pub reads_clock: bool,
    pub has_crds: bool,
}

impl Survey {
    pub fn of(files: &ChartFiles) -> Self {
        let mut survey = Survey::default();
        for (path, content) in files.iter() {
            let path = format!("/{path}");
            if !path.ends_with(".md") && !path.ends_with("/NOTES.txt") {
                survey.has_crds |= path.contains("/crds/") && !path.contains("/templates/");
                survey.add_template(content);
            }
        }
        survey
    }

    /// `text` is a template, or values that a chart may pass to `tpl`.
    pub fn add_template(&mut self, text: &[u8]) {
        if VARYING_FUNCTION.is_match(text) {
            self.may_vary = true;
            self.reads_clock |= CLOCK_FUNCTION.is_match(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_vary(text: &[u8]) -> bool {
        let mut survey = Survey::default();
        survey.add_template(text);
        survey.may_vary
    }

    #[test]
    fn functions_that_vary_are_told_from_the_same_words_in_prose() {
        let varying = ["{{ randAlphaNum 5 }}", "{{now}}", "{{- $t := now | unixEpoch }}", "{{ range keys .Values.a }}"];
        for text in varying.into_iter().chain(["{{ date \"2006\" (now) }}", "{{ $ca := genCA \"a\" 1 }}"]) {
            assert!(may_vary(text.as_bytes()), "{text}");
        }
        for text in ["# now {{ .Values.a }} and now", "{{ .Values.now }} {{ .Values.keys }}", "operandAlpha: random"] {
            assert!(!may_vary(text.as_bytes()), "{text}");
        }
    }
}
