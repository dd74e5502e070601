//! YAML 1.1's patterns for numbers and dates. They are matched by hand, because compiling them as regular expressions
//! would take longer than a small render. The tests compare the two.

use super::strings::BLANK;

fn skip_digits(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_')
}

fn is_made_of(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

/// The rest of `text` after its leading digits. `None` unless there are `least` to `most` of them.
fn after_digits(text: &str, least: usize, most: usize) -> Option<&str> {
    let count = text.bytes().take_while(u8::is_ascii_digit).count();
    (least..=most).contains(&count).then(|| &text[count..])
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

pub fn is_number(text: &str) -> bool {
    let body = unsigned(text);
    if matches!(body, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    if let Some(digits) = body.strip_prefix("0b") {
        return is_made_of(digits, |byte| matches!(byte, b'0' | b'1' | b'_'));
    }
    if let Some(digits) = body.strip_prefix("0x") {
        return is_made_of(digits, |byte| byte.is_ascii_hexdigit() || byte == b'_');
    }
    let has_whole = body.starts_with(|c: char| c.is_ascii_digit());
    let rest = if has_whole { skip_digits(body) } else { body };
    if has_whole && rest.starts_with(':') {
        return is_base_sixty(&rest[1..]);
    }
    match rest.strip_prefix('.').map_or(rest, skip_digits) {
        "" => !body.is_empty(),
        rest => rest.strip_prefix(['e', 'E']).is_some_and(|power| is_made_of(unsigned(power), |b| b.is_ascii_digit())),
    }
}

/// Whether `text` is what follows the first colon of a base 60 number, such as `20:30.15` in `190:20:30.15`.
fn is_base_sixty(text: &str) -> bool {
    let (parts, fraction) = text.split_once('.').unwrap_or((text, ""));
    skip_digits(fraction).is_empty()
        && parts.split(':').all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

pub fn is_timestamp(text: &str) -> bool {
    let Some(rest) = after_date(text) else { return false };
    rest.is_empty() || after_time(rest).is_some_and(is_zone)
}

/// The rest of `text` after a date such as `2031-04-05`.
fn after_date(text: &str) -> Option<&str> {
    let after_year = after_digits(text, 4, 4)?.strip_prefix('-')?;
    let after_month = after_digits(after_year, 1, 2)?.strip_prefix('-')?;
    after_digits(after_month, 1, 2)
}

/// The rest of `text` after the time of day that follows a date, such as `T06:07:08.5`.
fn after_time(text: &str) -> Option<&str> {
    let time = match text.strip_prefix(['t', 'T']) {
        Some(time) => time,
        None => text.strip_prefix(BLANK)?.trim_start_matches(BLANK),
    };
    let after_hour = after_digits(time, 1, 2)?.strip_prefix(':')?;
    let after_minute = after_digits(after_hour, 1, 2)?.strip_prefix(':')?;
    let after_second = after_digits(after_minute, 1, 2)?;
    match after_second.strip_prefix('.') {
        Some(fraction) => after_digits(fraction, 1, usize::MAX),
        None => Some(after_second),
    }
}

/// Whether `text` is empty or a time zone, such as `Z` or `+02:00`.
fn is_zone(text: &str) -> bool {
    let zone = text.trim_start_matches(BLANK);
    let Some(offset) = zone.strip_prefix(['+', '-']) else { return text.is_empty() || zone == "Z" };
    let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "00"));
    matches!(hours.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'2', b'0'..=b'9']) && after_digits(minutes, 2, 2) == Some("")
}
