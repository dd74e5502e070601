//! The path of a field, as people write it: `spec.containers[api].image`, `data["app.conf"]`.

use std::fmt::{Display, Write};

/// The current position of a walk through an object. It grows and shrinks in one buffer as the walk goes.
#[derive(Default)]
pub struct FieldPath(String);

impl FieldPath {
    /// Steps into a mapping member. Pass the returned mark to [`FieldPath::leave`] to step out again.
    pub fn enter_key(&mut self, key: &str) -> usize {
        let mark = self.0.len();
        if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '$')) {
            _ = write!(self.0, "[{}]", serde_json::Value::from(key));
        } else {
            if !self.0.is_empty() {
                self.0.push('.');
            }
            self.0.push_str(key);
        }
        mark
    }

    /// Steps into the list item with this name or index.
    pub fn enter_item(&mut self, label: impl Display) -> usize {
        let mark = self.0.len();
        _ = write!(self.0, "[{label}]");
        mark
    }

    pub fn leave(&mut self, mark: usize) {
        self.0.truncate(mark);
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
