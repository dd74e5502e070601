//! Where in a file something went wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A position in one of the user's files. Lines and columns start at 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The text of that line, shown only on a terminal.
    #[serde(skip)]
    pub excerpt: Option<String>,
}

impl Place {
    pub fn new(file: impl Into<String>, text: &str, line: u32, column: u32) -> Self {
        let excerpt = text.lines().nth((line as usize).saturating_sub(1)).map(str::to_owned);
        Place { file: file.into(), line, column, excerpt }
    }

    pub fn at_offset(file: impl Into<String>, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().map_or(0, |start| start.chars().count()) + 1;
        Place::new(file, text, line as u32, column as u32)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
