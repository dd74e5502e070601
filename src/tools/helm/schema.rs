//! Finds a values.schema.json that would make helm read a file or a URL.
//!
//! helm follows each reference in a schema, to any file of the machine and to any host, and quotes what it finds in its
//! errors. A relative reference starts at the root of the file system, and not in the chart. Short of skipping all schemas,
//! it has no option against that.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::files::{ChartFiles, as_written, split_subcharts, without_bom};

const REFERENCES: [&str; 4] = ["$ref", "$dynamicRef", "$recursiveRef", "$schema"];

/// The drafts of JSON Schema, which helm has built in.
static DRAFT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^https?://json-schema\.org/((draft-0[467]|draft/(2019-09|2020-12))/)?schema#?$")
        .expect("the pattern is valid")
});

/// Why helm must not be let to check confined code's values against the schemas of this chart, if there is a reason.
pub fn reason_to_skip(files: &ChartFiles) -> Option<String> {
    let mut schemas = files.iter().filter(|(path, _)| split_subcharts(path).1 == "values.schema.json");
    schemas.find_map(|(path, content)| {
        let problem = match serde_json::from_slice(without_bom(content)) {
            Ok(schema) if !refers_elsewhere(&schema) => return None,
            Ok(_) => "refers to another file or a URL, which the controller does not follow".to_owned(),
            // helm's parser may accept it, and find references in it.
            Err(error) => format!("cannot be read: {error}"),
        };
        Some(format!("{} {problem}", as_written(path)))
    })
}

/// Every member counts, since a reference can make a schema of any part of the document.
fn refers_elsewhere(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers_elsewhere),
        Value::Object(members) => members.iter().any(|(key, member)| match member.as_str() {
            Some(target) if REFERENCES.contains(&key.as_str()) => {
                !(DRAFT.is_match(target) || (key != "$schema" && target.starts_with('#')))
            }
            _ => refers_elsewhere(member),
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::super::files::tests::chart;
    use super::*;

    #[test]
    fn only_a_schema_that_stays_within_itself_is_used() {
        let is_used = |path, schema: &str| reason_to_skip(&chart(&[(path, schema.as_bytes())])).is_none();
        for schema in [
            r##"{"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/a"}"##,
            "\u{FEFF}{\"$schema\": \"https://json-schema.org/draft/2020-12/schema\", \"$id\": \"https://example.com/a\"}",
            r#"{"properties": {"$ref": {"type": "string"}}}"#,
        ] {
            assert!(is_used("values.schema.json", schema), "{schema}");
        }
        for schema in [
            r#"{"allOf": [{"$ref": "other.json"}]}"#,
            r#"{"unknown": {"\u0024ref": "https://example.com/a.json#/b"}}"#,
            r#"{"$dynamicRef": "file:///a.json"}"#,
            r#"{"$schema": "https://json-schema.org/draft-03/schema"}"#,
            &format!("{}{}", "[".repeat(200), "]".repeat(200)),
        ] {
            assert!(
                !is_used("values.schema.json", schema) && !is_used("charts/db/values.schema.json", schema),
                "{schema}"
            );
            assert!(is_used("files/values.schema.json", schema));
        }
    }
}
