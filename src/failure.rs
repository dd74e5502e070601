//! The error that users see. Errors of project code pass through under their own tags, so the tag is data.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Failure(Box<Details>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// `EnvLoadError`, `MissingProvider`… Project code may choose any text.
    pub tag: String,
    pub message: String,
    pub fields: Vec<(String, String)>,
    pub place: Option<Place>,
    pub cause: Option<Failure>,
}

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

impl Failure {
    pub fn new(tag: impl Into<String>, message: impl Into<String>) -> Self {
        let (tag, message) = (tag.into(), message.into());
        Failure(Box::new(Details { tag, message, fields: Vec::new(), place: None, cause: None }))
    }

    pub fn field(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.0.fields.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.0.place = place.into();
        self
    }

    pub fn caused_by(mut self, cause: Failure) -> Self {
        self.0.cause = Some(cause);
        self
    }

    /// This failure, then each cause.
    pub fn chain(&self) -> impl Iterator<Item = &Failure> {
        std::iter::successors(Some(self), |failure| failure.0.cause.as_ref())
    }

    /// Rewrites every text in the chain.
    pub fn map_text(mut self, rewrite: &impl Fn(&str) -> String) -> Self {
        let details = &mut *self.0;
        let excerpt = details.place.as_mut().and_then(|place| place.excerpt.as_mut());
        let values = details.fields.iter_mut().map(|(_, value)| value);
        for text in [&mut details.tag, &mut details.message].into_iter().chain(values).chain(excerpt) {
            *text = rewrite(text);
        }
        details.cause = details.cause.take().map(|cause| cause.map_text(rewrite));
        self
    }

    /// The whole chain as running text, without the first tag: for status messages and JSON.
    pub fn summary(&self) -> String {
        let mut text = self.describe();
        for cause in self.chain().skip(1) {
            let separator = if text.is_empty() { "" } else { ": " };
            text = format!("{text}{separator}{cause}", cause = cause.headline());
        }
        text
    }

    /// The fields that the message does not already state.
    pub fn extra_fields(&self) -> impl Iterator<Item = &(String, String)> {
        self.fields.iter().filter(|(_, value)| !self.message.contains(value.trim()))
    }

    fn headline(&self) -> String {
        match self.describe() {
            text if text.is_empty() => self.tag.clone(),
            text => format!("{}: {text}", self.tag),
        }
    }

    fn describe(&self) -> String {
        let fields = self.extra_fields().map(|(name, value)| format!("({name}: {value})"));
        let place = self.place.iter().map(|place| format!("(at {place})"));
        let parts = std::iter::once(self.message.clone()).chain(fields).chain(place);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl std::ops::Deref for Failure {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.tag, self.summary())
    }
}

impl std::error::Error for Failure {}
