//! Helpers for text: decoding files, escaping for display, suggesting a spelling, truncating, and ordering as
//! JavaScript does.

use std::borrow::Cow;
use std::cmp::Ordering;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid UTF-8; save the file as UTF-8")]
    NotUtf8 { line: usize },
    #[error("the file starts like UTF-16 but is not valid UTF-16; save it as UTF-8")]
    BadUtf16,
    #[error("the file looks like UTF-16 without a byte order mark, or UTF-32; save it as UTF-8")]
    WideText,
}

/// Reads UTF-8, or UTF-16 that has a byte order mark, and drops the mark.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, DecodeError> {
    match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] | [0, _, ..] | [_, 0, ..] => return Err(DecodeError::WideText),
        [0xFF, 0xFE, rest @ ..] => return decode_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => return decode_utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        DecodeError::NotUtf8 { line: valid.split(|byte| *byte == b'\n').count() }
    })
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, []) = bytes.as_chunks() else { return Err(DecodeError::BadUtf16) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| DecodeError::BadUtf16)
}

/// Escapes what could break a line, drive a terminal or reverse the direction of text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.chars().take(100).collect::<String>().to_lowercase();
    let mut best = None;
    let mut best_distance = usize::MAX;
    for candidate in candidates {
        let lower = candidate.to_lowercase();
        let distance = strsim::osa_distance(&word, &lower);
        let one_starts_the_other =
            word.len().min(lower.len()) > 2 && (lower.starts_with(&word) || word.starts_with(&lower));
        let is_close = one_starts_the_other || distance <= word.len().div_ceil(3);
        if is_close && distance < best_distance {
            best = Some(candidate);
            best_distance = distance;
        }
    }
    best
}

/// JavaScript's order of strings: by UTF-16 code unit.
pub fn compare_utf16(a: &str, b: &str) -> Ordering {
    match a.bytes().zip(b.bytes()).find(|(x, y)| x != y) {
        None => a.len().cmp(&b.len()),
        // Byte order differs from UTF-16 order only between characters from U+E000 up.
        Some((x, y)) if x < 0xEE || y < 0xEE => x.cmp(&y),
        Some(_) => a.encode_utf16().cmp(b.encode_utf16()),
    }
}

/// The number that `key` spells, if JavaScript treats it as an array index and so lists it before other keys.
pub fn array_index(key: &str) -> Option<u32> {
    match key.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] => key.parse().ok().filter(|index| *index < u32::MAX),
        _ => None,
    }
}

/// `text` cut to at most `limit` bytes. If anything is cut, it ends in an ellipsis after a whole character.
pub fn truncate(mut text: String, limit: usize) -> String {
    const ELLIPSIS: &str = "…";
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit - ELLIPSIS.len()));
        text.push_str(ELLIPSIS);
    }
    text
}
