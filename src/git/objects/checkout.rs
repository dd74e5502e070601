//! What git does to a blob when it checks it out on Linux with no configuration.
//!
//! libgit2's filters would need a repository and read the machine's configuration. gix-filter leaves an `$Id: … $` that
//! git replaces.

use std::io;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::attributes::{Attributes, State};
use super::id::ObjectId;
use crate::source::{Withheld, check_size};

/// Matches `$Id$` and `$Id: word $`. Git takes one with several words for another system's, and leaves it.
static IDENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\$Id(?::[^$\n]?[^$\n ]* ?)?\$").expect("the pattern is valid"));
/// The length of `$Id: <object id> $`.
const IDENT_BYTES: usize = 47;

/// The changes that a file's attributes ask for. The default changes nothing.
#[derive(Default, PartialEq)]
pub struct Conversion {
    expands_ident: bool,
    crlf: Crlf,
    encoding: Option<Utf16>,
}

/// When a line end becomes CRLF.
#[derive(Clone, Copy, Default, PartialEq)]
enum Crlf {
    #[default]
    Never,
    Always,
    /// If the file looks like text and has no CR yet.
    IfPlainText,
}

#[derive(Clone, Copy, PartialEq)]
struct Utf16 {
    is_big_endian: bool,
    has_mark: bool,
}

impl Conversion {
    pub fn of(attributes: &Attributes) -> Result<Self, Withheld> {
        // Git LFS passes on whatever is no pointer, and a pointer is refused with or without this attribute.
        if let Some(filter) = attributes.value("filter").filter(|name| !["lfs", ""].contains(name)) {
            return Err(Withheld::Filter(filter.to_owned()));
        }
        Ok(Conversion {
            expands_ident: *attributes.get("ident") == State::Set,
            crlf: Crlf::of(attributes),
            encoding: attributes.value("working-tree-encoding").map_or(Ok(None), Utf16::named)?,
        })
    }

    /// `id` is that of the blob `content`.
    pub fn apply(&self, id: ObjectId, mut content: Vec<u8>) -> io::Result<Vec<u8>> {
        if self.expands_ident {
            // The result can be twelve times as long, so its size is judged before it is made.
            let growth = IDENT.find_iter(&content).map(|found| IDENT_BYTES.saturating_sub(found.len()));
            check_size((content.len() + growth.sum::<usize>()) as u64)?;
            let expanded = format!("$Id: {id} $");
            content = IDENT.replace_all(&content, |_: &Captures| expanded.as_bytes()).into_owned();
        }
        if self.crlf == Crlf::Always || (self.crlf == Crlf::IfPlainText && is_plain_text(&content)) {
            content = with_crlf(&content);
        }
        if let Some(encoding) = self.encoding.filter(|_| !content.is_empty()) {
            content = encoding.encode(&content)?;
        }
        check_size(content.len() as u64)?;
        Ok(content)
    }
}

impl Crlf {
    fn of(attributes: &Attributes) -> Self {
        // `crlf` is the old name of `text`, and counts only where that says nothing.
        let said_by = |name| match attributes.get(name) {
            State::Set => Some(Crlf::Always),
            State::Unset => Some(Crlf::Never),
            State::Value(value) if value == "input" => Some(Crlf::Always),
            State::Value(value) if value == "auto" => Some(Crlf::IfPlainText),
            State::Value(_) | State::Unspecified => None,
        };
        match attributes.value("eol") {
            Some("crlf") => said_by("text").or_else(|| said_by("crlf")).unwrap_or(Crlf::Always),
            _ => Crlf::Never,
        }
    }
}

/// Git's guess for `text=auto`: no CR, no NUL, and at most one control character for 128 others.
fn is_plain_text(content: &[u8]) -> bool {
    // DOS ended text files with Ctrl-Z.
    let content = content.strip_suffix(b"\x1a").unwrap_or(content);
    let characters = content.iter().filter(|byte| **byte != b'\n');
    let is_control = |byte: &&u8| byte.is_ascii_control() && !b"\x08\t\x0c\x1b".contains(byte);
    let controls = characters.clone().filter(is_control).count();
    !content.contains(&b'\r') && !content.contains(&0) && controls <= (characters.count() - controls) / 128
}

fn with_crlf(content: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(content.len());
    for &byte in content {
        if byte == b'\n' && converted.last() != Some(&b'\r') {
            converted.push(b'\r');
        }
        converted.push(byte);
    }
    converted
}

impl Utf16 {
    /// `None` for UTF-8, in which git stores the file.
    fn named(name: &str) -> Result<Option<Self>, Withheld> {
        let (is_big_endian, has_mark) = match name.to_ascii_uppercase().replacen("UTF-", "UTF", 1).as_str() {
            "" | "UTF8" => return Ok(None),
            "UTF16" | "UTF16LE-BOM" => (false, true),
            "UTF16LE" => (false, false),
            "UTF16BE-BOM" => (true, true),
            "UTF16BE" => (true, false),
            _ => return Err(cannot_encode(name, "konfig converts only to UTF-16")),
        };
        Ok(Some(Utf16 { is_big_endian, has_mark }))
    }

    fn encode(self, content: &[u8]) -> Result<Vec<u8>, Withheld> {
        let text = str::from_utf8(content).map_err(|_| cannot_encode("UTF-16", "was not committed as UTF-8"))?;
        let units = self.has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
        Ok(units.flat_map(if self.is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
    }
}

fn cannot_encode(name: &str, why: &str) -> Withheld {
    Withheld::Conversion(format!("the file has `working-tree-encoding={name}` in .gitattributes, but {why}"))
}
