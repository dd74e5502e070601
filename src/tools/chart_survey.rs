//! A quick look into a chart's archive, which spares most charts a second run of helm.

use std::io::{self, Read};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use regex::bytes::Regex;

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
    /// Call this only for an archive that helm has loaded, since helm limits its size and nesting.
    pub fn of(archive: &[u8]) -> io::Result<Self> {
        let mut survey = Survey::default();
        survey.add(archive)?;
        Ok(survey)
    }

    /// `text` is a template, or values that a chart may pass to `tpl`.
    pub fn add_template(&mut self, text: &[u8]) {
        if VARYING_FUNCTION.is_match(text) {
            self.may_vary = true;
            self.reads_clock |= CLOCK_FUNCTION.is_match(text);
        }
    }

    fn add(&mut self, archive: &[u8]) -> io::Result<()> {
        for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
            let mut entry = entry?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            if path.contains("/charts/") && path.ends_with(".tgz") {
                self.add(&content)?;
            } else if !path.ends_with(".md") && !path.ends_with("/NOTES.txt") {
                self.has_crds |= path.contains("/crds/") && !path.contains("/templates/");
                self.add_template(&content);
            }
        }
        Ok(())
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
