//! YAML text as the result of a manifest: `RawYaml` of `src/sdk/core/Manifest.ts`.

use super::value::Value;

#[derive(Clone, Copy)]
pub struct RawYaml<'a> {
    pub content: &'a str,
    /// A file, a chart or a kustomization.
    pub origin: Option<&'a str>,
    /// The text before `Manifest.mapObjects` changed it. `content` then holds nothing but the objects, written anew.
    pub mapped_from: Option<&'a str>,
}

impl<'a> RawYaml<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let text = |key| value.get(key).as_str();
        let content = text("_tag").filter(|tag| *tag == "RawYaml").and_then(|_| text("content"))?;
        Some(RawYaml { content, origin: text("origin"), mapped_from: text("mappedFrom") })
    }

    /// Whether the user has never seen this text, so that the numbers of its documents and lines would mislead.
    pub fn is_generated(&self) -> bool {
        let is_program = |origin: &str| origin.starts_with("helm:") || origin.starts_with("kustomize:");
        self.mapped_from.is_some() || self.origin.is_some_and(is_program)
    }
}
