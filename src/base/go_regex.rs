//! Regular expressions in Go's syntax, in which sops and the API server read theirs.
//!
//! The `regex` crate has nearly the same syntax. This rewrites the few forms that it refuses or reads otherwise.

use regex::Regex;

/// `None` if Go would refuse the pattern too.
pub fn compile(pattern: &str) -> Option<Regex> {
    let mut out = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(first) = rest.chars().next() {
        let (text, length) = match first {
            '\\' => escape(rest)?,
            '[' if !in_class => {
                in_class = true;
                // A `]` that comes first is a member of the class, and does not end it.
                verbatim(["[^]", "[]", "[^", "["].into_iter().find(|start| rest.starts_with(start))?)
            }
            '[' if rest.starts_with("[:")
                && let Some(end) = rest.find(":]") =>
            {
                verbatim(&rest[..end + 2])
            }
            ']' if in_class => {
                in_class = false;
                verbatim("]")
            }
            // Go has no nested classes, and no operations on classes.
            '[' | '&' | '~' if in_class => (format!("\\{first}"), 1),
            '{' if !starts_with_count(rest) => ("\\{".to_owned(), 1),
            _ => verbatim(&rest[..first.len_utf8()]),
        };
        out.push_str(&text);
        rest = &rest[length..];
    }
    Regex::new(&out).ok()
}

fn verbatim(text: &str) -> (String, usize) {
    (text.to_owned(), text.len())
}

/// What to write for the escape at the start of `text`, and the length of that escape.
fn escape(text: &str) -> Option<(String, usize)> {
    let letter = text[1..].chars().next()?;
    // Go's shorthands cover ASCII only.
    let replacement = match letter {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[[:word:]]",
        'W' => "[[:^word:]]",
        's' => r"[\t\n\f\r ]",
        'S' => r"[^\t\n\f\r ]",
        '<' => "<",
        '>' => ">",
        'Q' => {
            let quoted = text[2..].split(r"\E").next()?;
            return Some((regex::escape(quoted), text.len().min(quoted.len() + 4)));
        }
        '0'..='7' => {
            let digits = text[1..].bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
            let code = u32::from_str_radix(&text[1..=digits], 8).ok()?;
            // One digit other than 0 would be a back reference, which Go does not have.
            return (letter == '0' || digits > 1).then(|| (format!(r"\x{{{code:x}}}"), 1 + digits));
        }
        'p' if text[2..].starts_with("{^") => return Some((r"\P{".to_owned(), 4)),
        'P' if text[2..].starts_with("{^") => return Some((r"\p{".to_owned(), 4)),
        'p' | 'P' | 'x' if text[2..].starts_with('{') => return Some(verbatim(&text[..=text.find('}')?])),
        _ => return Some(verbatim(&text[..1 + letter.len_utf8()])),
    };
    Some((replacement.to_owned(), 2))
}

/// Whether `text` starts with `{2}`, `{2,}` or `{2,5}`. Any other brace stands for itself in Go.
fn starts_with_count(text: &str) -> bool {
    let Some((inside, _)) = text[1..].split_once('}') else { return false };
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn patterns_mean_what_they_do_in_go() {
        for (pattern, matched, unmatched) in [
            ("(?i)^stringdata$", "stringData", "data"),
            (r"^(?P<key>a)\z", "a", "a\n"),
            (r"^\Qa.b\E+$", "a.bb", "axb"),
            (r"^\Qa.b", "a.b", "axb"),
            ("^{a}x{2}y{,1}$", "{a}xxy{,1}", "{a}xxy"),
            ("^[][a&&b]+$", "][&", "c"),
            (r"^[[:upper:]\d]\w$", "7_", "7é"),
            (r"^\<\p{Greek}\x{41}\>$", "<βA>", "βA"),
            (r"^\101\0\p{^Greek}\P{^Greek}$", "A\0bβ", "A\0ββ"),
        ] {
            let regex = compile(pattern).expect(pattern);
            assert!(regex.is_match(matched) && !regex.is_match(unmatched), "{pattern}");
        }
        for pattern in ["(open", "[open", "a\\", "(?!a)", r"(a)\1", r"\p{Greek"] {
            assert!(compile(pattern).is_none(), "{pattern}");
        }
    }
}
