//! How the emitter writes a string: which scalar style it chooses, and how each style is written.

use std::fmt::Write;

use super::scalar::{self, Dialect};
use super::{patterns, surrogates};

/// A double-quoted value is broken at its line feeds if it would be at least this long as JSON.
const MIN_MULTI_LINE_LENGTH: usize = 40;
pub const BLANK: [char; 2] = [' ', '\t'];

#[derive(Clone, Copy)]
pub enum Position {
    /// A mapping key. `top` is true in the document's outermost mapping.
    Key { top: bool },
    /// A value whose further lines start at `indent`. `last` is true if nothing follows it in the document.
    Value { indent: usize, last: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Single,
    Double,
    /// Double quotes, with line feeds written as line breaks and not as `\n`.
    DoubleMultiLine,
    /// A literal block scalar, `|`.
    Block,
    /// Double quotes on one line, for text that kubectl would misread in the style it would otherwise take.
    Escaped,
}

pub fn write(out: &mut String, text: &str, position: Position) {
    let indent = if let Position::Value { indent, .. } = position { indent } else { 0 };
    match style(text, position) {
        Style::Plain => out.push_str(text),
        Style::Single => out.extend(["'", text, "'"]),
        Style::Block => write_block(out, text, indent),
        style => write_double(out, text, style, indent),
    }
}

pub fn new_line(out: &mut String, indent: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

fn style(text: &str, position: Position) -> Style {
    if is_word(text) {
        return if looks_typed(text) { Style::Double } else { Style::Plain };
    }
    let style = usual_style(text, position);
    if would_be_misread(text, style, position) { Style::Escaped } else { style }
}

/// Whether `text` is a simple name or path. Most strings are, and they need none of the rules for punctuation and white
/// space.
fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b'_'))
}

/// The style that konfig.ts chooses.
fn usual_style(text: &str, position: Position) -> Style {
    let is_key = matches!(position, Position::Key { .. });
    let has_control = text.bytes().any(|byte| byte < 0x20 && byte != b'\t' && byte != b'\n');
    let has_line_feed = text.contains('\n');
    let ends_in_blank_line = || text.ends_with(BLANK) && text.trim_end_matches(BLANK).ends_with('\n');
    if has_control || surrogates::occur_in(text) || (has_line_feed && (is_key || ends_in_blank_line())) {
        return if has_line_feed && !is_key && json_length(text) >= MIN_MULTI_LINE_LENGTH {
            Style::DoubleMultiLine
        } else {
            Style::Double
        };
    }
    if has_line_feed {
        return Style::Block;
    }
    let starts_the_line = matches!(position, Position::Key { top: true } | Position::Value { indent: 0, .. });
    let like_document_marker = starts_the_line && (text.starts_with("---") || text.starts_with("..."));
    let needs_quotes = looks_like_syntax(text) || like_document_marker || looks_typed(text);
    if !needs_quotes {
        Style::Plain
    } else if text.contains('"') && !text.contains('\'') {
        Style::Single
    } else {
        Style::Double
    }
}

/// Whether kubectl would refuse `text`, or read another value, if it were written in `style` as konfig.ts writes it.
fn would_be_misread(text: &str, style: Style, position: Position) -> bool {
    // konfig.ts trims the end of each document, which cuts trailing white space from the last value.
    let loses_its_end = || {
        let bare = text.strip_suffix('\n').unwrap_or(text);
        let is_js_space = |c: char| c.is_whitespace() || c == '\u{FEFF}';
        matches!(position, Position::Value { last: true, .. }) && (text == "\n" || bare.ends_with(is_js_space))
    };
    let is_all_blank = || text.contains(' ') && text.trim_matches([' ', '\t', '\n']).is_empty();
    text.contains(is_unprintable)
        || (text == "<<" && matches!(position, Position::Key { .. }))
        || match style {
            Style::Plain => scalar::number(text, Dialect::Kubectl).is_some() || loses_its_end(),
            Style::Block => text.trim_start_matches('\n').starts_with('\t') || is_all_blank() || loses_its_end(),
            Style::DoubleMultiLine => text.contains("\n \n"),
            _ => false,
        }
}

fn is_unprintable(c: char) -> bool {
    matches!(c, '\u{7F}'..='\u{9F}' | '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Whether `text`, written without quotes, would be read as YAML syntax or lose white space at either end.
fn looks_like_syntax(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(|first| b" \t,[]{}#&*!|>'\"%@`".contains(first))
        || matches!(bytes, [b'-' | b'?'] | [b'-' | b'?', b' ' | b'\t', ..] | [.., b' ' | b'\t' | b':'])
        || bytes.windows(2).any(|pair| matches!(pair, [b':', b' ' | b'\t'] | [b' ' | b'\t', b'#']))
}

/// Whether some YAML 1.1 reader would take the text for a null, boolean, number or date.
fn looks_typed(text: &str) -> bool {
    match text.as_bytes() {
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] | [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] => {
            patterns::is_number(text) || patterns::is_timestamp(text)
        }
        bytes => bytes.len() <= 5 && scalar::resolve(text, Dialect::Kubectl).is_some(),
    }
}

/// The length of `JSON.stringify(text)` in JavaScript, which counts UTF-16 code units.
fn json_length(text: &str) -> usize {
    let width = |c: char| match c {
        '"' | '\\' | '\u{8}' | '\t' | '\n' | '\u{C}' | '\r' => 2,
        ..' ' => 6,
        // A lone surrogate takes the six characters of `\uNNNN`. The character after the mark counts for two.
        surrogates::MARK => 4,
        _ => c.len_utf16(),
    };
    2 + text.chars().map(width).sum::<usize>()
}

fn write_double(out: &mut String, text: &str, style: Style, indent: usize) {
    out.push('"');
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\n' if style == Style::DoubleMultiLine && !rest.is_empty() => {
                out.push('\n');
                if rest == "\n" || !rest.starts_with('\n') {
                    new_line(out, indent);
                    // A reader strips the leading spaces of a continued line unless the first is escaped.
                    if rest.starts_with(' ') {
                        out.push('\\');
                    }
                }
            }
            ' ' if style != Style::Escaped && rest.starts_with('\n') => out.push_str("\\ "),
            surrogates::MARK => match rest.chars().next().and_then(surrogates::unit) {
                Some(unit) => {
                    _ = write!(out, "\\u{unit:04x}");
                    // Skip the private-use character, which takes four bytes.
                    rest = &rest[4..];
                }
                None => out.push(c),
            },
            _ => write_escaped(out, c),
        }
    }
    out.push('"');
}

fn write_escaped(out: &mut String, c: char) {
    match c {
        '"' | '\\' => out.extend(['\\', c]),
        '\0' => out.push_str("\\0"),
        '\u{7}'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
        '\u{1B}' => out.push_str("\\e"),
        ..' ' | '\u{7F}'..='\u{9F}' => _ = write!(out, "\\x{:02x}", u32::from(c)),
        _ if is_unprintable(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
        _ => out.push(c),
    }
}

/// Writes a literal block scalar. Its header has an indentation indicator if the text starts with a space, and a
/// chomping indicator (`-` or `+`) unless the default, one final line feed, is right.
fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push('|');
    if text.trim_start_matches('\n').starts_with(' ') {
        out.push('2');
    }
    let trailing = &text[text.trim_end_matches([' ', '\t', '\n']).len()..];
    if !text.ends_with('\n') {
        out.push('-');
    } else if trailing == text || trailing.matches('\n').count() > 1 {
        out.push('+');
    }
    for (index, line) in text.strip_suffix('\n').unwrap_or(text).split('\n').enumerate() {
        // The indent is 0 if the whole document is this string, but kubectl needs a block's lines to be indented even
        // then.
        new_line(out, if line.is_empty() && index > 0 { 0 } else { indent.max(2) });
        out.push_str(line);
    }
}
