//! Tells from a module's text, without running it, whether it could be an env.

use oxc::allocator::Allocator;
use oxc::parser::Parser;
use oxc::span::SourceType;

use super::{nesting, on_engine_thread};
use crate::base::failure::Result;

/// For each of `sources`, whether it is there, is valid TypeScript, and exports no value as its default.
pub fn lack_default_exports(sources: &[Option<String>]) -> Result<Vec<bool>> {
    let judge = |source: &Option<String>| source.as_deref().is_some_and(lacks_default_export);
    // The parser recurses, and needs the stack that a render gives it.
    on_engine_thread(|| Ok(sources.iter().map(judge).collect()), || ()).0
}

fn lacks_default_export(source: &str) -> bool {
    if nesting::too_deep(source).is_some() {
        return false;
    }
    let allocator = Allocator::default();
    let parser = Parser::new(&allocator, source, SourceType::ts().with_module(true));
    let parsed = nesting::refusing_overflow(|| parser.parse());
    let record = &parsed.module_record;
    let mut exports = record.local_export_entries.iter().chain(&record.indirect_export_entries);
    parsed.diagnostics.errors().next().is_none()
        && !exports.any(|export| !export.is_type && export.export_name.default_export_span().is_some())
}
