//! The error that users see, from the command line, in status conditions and over HTTP.

mod kind;
mod place;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::kind::Kind;
pub use self::place::Place;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Failure(Box<Details>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// The kind of this failure alone, without its causes. [`Failure::kind`] looks at the whole chain.
    #[serde(default, skip_serializing_if = "Kind::is_input")]
    kind: Kind,
    /// A name for people, such as `EnvLoadError`. Project code may choose any text, so it never decides a retry or an
    /// HTTP status. For some kinds it is shown as the reason of a condition.
    pub tag: String,
    /// What went wrong.
    pub message: String,
    /// What the user can do about it. A JavaScript error has no such field, so there it becomes the end of the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub fields: Vec<(String, String)>,
    pub place: Option<Place>,
    pub cause: Option<Failure>,
}

impl Failure {
    /// A failure of the kind [`Kind::Input`].
    pub fn new(tag: impl Into<String>, message: impl Into<String>) -> Self {
        Failure(Box::new(Details {
            kind: Kind::Input,
            tag: tag.into(),
            message: message.into(),
            hint: None,
            fields: Vec::new(),
            place: None,
            cause: None,
        }))
    }

    /// A failure whose tag is the name of its kind.
    pub fn of(kind: Kind, message: impl Into<String>) -> Self {
        Failure::new(format!("{kind:?}"), message).with_kind(kind)
    }

    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.0.hint = hint.into();
        self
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

    /// The kind of the deepest cause that has one. So a failed download stays one, whatever project code wraps it in.
    pub fn kind(&self) -> Kind {
        self.chain().map(|link| link.0.kind).filter(|kind| !kind.is_input()).last().unwrap_or_default()
    }

    /// The kind of this failure alone, without its causes.
    pub fn own_kind(&self) -> Kind {
        self.0.kind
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
        for text in
            [&mut details.tag, &mut details.message].into_iter().chain(&mut details.hint).chain(values).chain(excerpt)
        {
            *text = rewrite(text);
        }
        details.cause = details.cause.take().map(|cause| cause.map_text(rewrite));
        self
    }

    /// The message, followed by the hint if there is one.
    pub fn message_with_hint(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}; {hint}", self.message),
            None => self.message.clone(),
        }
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
        let parts = std::iter::once(self.message_with_hint()).chain(fields).chain(place);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kind_is_that_of_the_deepest_cause_with_one_and_never_follows_from_a_tag() {
        let download = Failure::new("ProcessError", "").with_kind(Kind::ChartDownloadFailed);
        let helm = Failure::new("HelmRenderError", "").with_kind(Kind::ProgramFailed);
        let wrapped = |cause| Failure::new("CacheDamaged", "").caused_by(cause);
        assert_eq!(wrapped(helm.clone().caused_by(download)).kind(), Kind::ChartDownloadFailed);
        assert_eq!(wrapped(helm.caused_by(Failure::new("HelmDigestMismatch", ""))).kind(), Kind::ProgramFailed);
        assert_eq!(wrapped(Failure::new("RenderLimitExceeded", "")).kind(), Kind::Input);
    }

    #[test]
    fn a_hint_is_shown_after_the_message_and_is_masked_like_it() {
        let failure = Failure::new("Tag", "no secret").with_hint("try another secret".to_owned()).field("app", "web");
        let masked = failure.map_text(&|text| text.replace("secret", "*"));
        assert_eq!(masked.to_string(), "Tag: no *; try another * (app: web)");
    }
}
