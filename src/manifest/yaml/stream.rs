//! Reads a whole text as kubectl does, which takes more than YAML: JSON values in a row, looser `---` lines and the
//! escape `\'`.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::parse::{Document, ParseError, read_documents};
use super::scalar::Dialect;
use crate::manifest::value::{Map, Value};

/// Parses each document of `text`. An empty document gives null.
pub fn parse_all(text: &str, dialect: Dialect) -> Result<Vec<Value>, ParseError> {
    Ok(parse_documents(text, dialect)?.into_iter().map(|document| document.value).collect())
}

/// Like [`parse_all`], but also tells where each document is and how it was written.
pub fn parse_documents(text: &str, dialect: Dialect) -> Result<Vec<Document>, ParseError> {
    let text = tidy(text);
    if text.trim_start().starts_with('{')
        && let Some(documents) = read_json_values(&text, dialect)?
    {
        return Ok(documents);
    }
    match read_documents(&text, dialect) {
        Err(error) if error.reason.starts_with("found unknown escape character") => {
            read_with_escaped_apostrophes(&text, dialect).unwrap_or(Err(error))
        }
        documents => documents,
    }
}

/// Drops the byte order mark at the start of each document, which concatenating files leaves behind, makes each `---`
/// line one that YAML knows, and adds a final line break if there is none.
fn tidy(text: &str) -> Cow<'_, str> {
    const BOM: char = '\u{FEFF}';
    if text.ends_with('\n') && !text.contains(BOM) && !text.lines().any(is_loose_separator) {
        return Cow::Borrowed(text);
    }
    let mut tidy = String::with_capacity(text.len() + 1);
    let mut at_document_start = true;
    for line in text.split_inclusive('\n') {
        let bare = line.trim_start_matches(BOM);
        let is_marker = bare.starts_with("---") || bare.starts_with("...");
        let kept = if at_document_start || is_marker { bare } else { line };
        tidy.push_str(if is_loose_separator(bare) { "---\n" } else { kept });
        at_document_start = is_marker || (at_document_start && (bare.trim().is_empty() || bare.starts_with('#')));
    }
    if !tidy.ends_with('\n') {
        tidy.push('\n');
    }
    Cow::Owned(tidy)
}

/// Whether kubectl splits a file at this line although YAML does not, as with `---#note` or a no-break space after the
/// dashes.
fn is_loose_separator(line: &str) -> bool {
    let Some(rest) = line.strip_prefix("---") else { return false };
    let rest = rest.trim_start_matches([' ', '\t']);
    let touches_comment = line.starts_with("---#");
    let has_odd_space = rest.starts_with(|c: char| c.is_whitespace() && !matches!(c, '\r' | '\n'));
    touches_comment || (has_odd_space && matches!(rest.trim_start().chars().next(), None | Some('#')))
}

/// Reads JSON values that follow one another, as jq prints them. `None` if the text is not JSON, and so may be YAML.
fn read_json_values(text: &str, dialect: Dialect) -> Result<Option<Vec<Document>>, ParseError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut documents = Vec::new();
    let (mut line, mut counted) = (1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        match values.next() {
            None => return Ok(Some(documents)),
            Some(Ok(IgnoredAny)) => {}
            // Two values in a row are not YAML, so the mistake is one of JSON.
            Some(Err(error)) if documents.len() + usize::from(text[start..].starts_with('{')) > 1 => {
                return Err(json_error(&error));
            }
            Some(Err(_)) => return Ok(None),
        }
        line += text[counted..start].matches('\n').count() as u32;
        counted = start;
        let value = read_json(&text[start..values.byte_offset()], dialect);
        let value = value.map_err(|error| ParseError { line: error.line + line - 1, ..error })?;
        documents.push(Document { value, line, text: None, second_kind: None });
    }
}

/// The YAML reader comes first, so that numbers and limits are the same in both syntaxes. But it takes three characters
/// for line breaks that JSON does not, and refuses a few things, such as the surrogate pair `\ud83d\ude00`.
fn read_json(json: &str, dialect: Dialect) -> Result<Value, ParseError> {
    let escaped = json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
    match read_documents(&escaped, dialect) {
        Ok(mut documents) => Ok(documents.pop().map(|document| document.value).unwrap_or_default()),
        Err(error) => serde_json::from_str(json).map_err(|_| error),
    }
}

/// serde_json's errors of syntax quote nothing, and end in their position.
fn json_error(error: &serde_json::Error) -> ParseError {
    let text = error.to_string();
    let reason = text.split(" at line ").next().unwrap_or_default();
    ParseError { line: error.line() as u32, column: error.column().max(1) as u32, reason: format!("{reason} in JSON") }
}

/// A noncharacter, which Unicode sets aside for internal use, and its escape without the backslash.
const FILLER: char = '\u{FDD1}';
const FILLER_ESCAPE: &str = "uFDD1";

/// kubectl reads `\'` in double quotes as an apostrophe, and libyaml refuses it. Only the parser knows what is in double
/// quotes, so each `\'` gets the rest of a valid escape after its backslash. That is then taken out of every string,
/// whether it was read as an escape or as text. `None` if the text holds the filler itself.
fn read_with_escaped_apostrophes(text: &str, dialect: Dialect) -> Option<Result<Vec<Document>, ParseError>> {
    if text.contains(FILLER) || text.contains(FILLER_ESCAPE) || text.contains("\\ufdd1") {
        return None;
    }
    let documents = read_documents(&text.replace("\\'", &format!("\\{FILLER_ESCAPE}'")), dialect);
    let restore = |document: Document| Document { value: without_filler(document.value), text: None, ..document };
    Some(documents.map(|documents| documents.into_iter().map(restore).collect()))
}

fn without_filler(value: Value) -> Value {
    let clean = |text: &str| text.replace(FILLER, "").replace(FILLER_ESCAPE, "");
    match value {
        Value::String(text) => Value::String(clean(&text)),
        Value::Array(items) => Value::Array(items.into_iter().map(without_filler).collect()),
        Value::Object(map) => {
            let mut cleaned = Map::default();
            for (key, member) in map.into_members() {
                cleaned.insert(&clean(&key), without_filler(member));
            }
            Value::Object(cleaned)
        }
        other => other,
    }
}
