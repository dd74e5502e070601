//! Host functions for reporting an option that has no effect (`src/sdk/core/internal/options.ts`).

use std::path::Path;
use std::rc::Rc;

use oxc::allocator::Allocator;
use oxc::ast::ast::CallExpression;
use oxc::ast_visit::{Visit, walk};
use oxc::parser::Parser;
use oxc::span::{GetSpan, SourceType};
use rquickjs::{Atom, Object, Result, Value};

use crate::base::edition::Rule;
use crate::base::failure::{Failure, Place};
use crate::base::text;
use crate::eval::Engine;
use crate::eval::convert::Text;
use crate::manifest::Check;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "isAllKnown"(options: Value<'js>, table: Object<'js>) => is_all_known(&options, &table);
        "nearest"(word: Text, candidates: Vec<String>) =>
            Ok(text::nearest(&word.0, candidates.iter().map(String::as_str)).map(str::to_owned));
        "unknownOption"(builder: Text, path: Text, problem: Text, stack: Text) => {
            let (builder, path) = (builder.0, path.0);
            let message = format!("{builder}: the option {path:?} {}", problem.0);
            let place = engine.modules.place_in_stack(&stack.0);
            let place = place.map(|place| start_of_call(engine, &place, &builder).unwrap_or(place));
            if engine.world.edition.has(Rule::RefuseUnknownOptions) {
                return Err(engine.throw(&ctx, &Failure::new("RenderError", message).at(place)));
            }
            let prefix = place.map(|place| format!("{place}: ")).unwrap_or_default();
            engine.world.warn(Some(Check::UnknownOption), &format!("{builder}.{path}"), &(prefix + &message));
            Ok(())
        };
    }
    Ok(())
}

/// Whether `table` plainly allows `options`, which may be a list of such objects. Every call of a builder asks this, so
/// it is not left to the interpreter. `false` only means that `options.ts` must take a closer look.
fn is_all_known<'js>(options: &Value<'js>, table: &Object<'js>) -> Result<bool> {
    let Some(list) = options.as_array() else { return are_members_known(options, table) };
    for item in list.as_object().values::<Value>() {
        if !are_members_known(&item?, table)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn are_members_known<'js>(options: &Value<'js>, table: &Object<'js>) -> Result<bool> {
    let Some(members) = options.as_object().filter(|_| !options.is_function()) else {
        return Ok(options.is_undefined() || options.is_null());
    };
    for name in members.keys::<Atom>() {
        let name = name?;
        let rule: Value = table.get(name.clone())?;
        if rule.is_bool() {
            continue;
        }
        // A function is what a table inherits for a name such as `constructor`.
        let Some(nested) = rule.as_object().filter(|_| !rule.is_function()) else { return Ok(false) };
        if !is_all_known(&members.get(name)?, nested)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Where the call of `builder` around `place` starts. The engine places a call at the last thing that it computed for
/// the arguments, which is often the call of another builder, many lines further down.
fn start_of_call(engine: &Engine, place: &Place, builder: &str) -> Option<Place> {
    let source = text::decode(engine.world.files.read(Path::new(&place.file)).ok()?).ok()?;
    let lines_before = source.split_inclusive('\n').take(place.line.checked_sub(1)? as usize);
    let line_start: usize = lines_before.map(str::len).sum();
    let (column, _) = source[line_start..].char_indices().nth(place.column.checked_sub(1)? as usize)?;
    let allocator = Allocator::default();
    let program = Parser::new(&allocator, &source, SourceType::ts()).parse().program;
    let mut search = CallSearch { source: &source, builder, offset: (line_start + column) as u32, start: None };
    search.visit_program(&program);
    Some(Place::at_offset(&place.file, &source, search.start? as usize))
}

struct CallSearch<'s> {
    source: &'s str,
    builder: &'s str,
    offset: u32,
    /// The first byte of the innermost call so far that names `builder` and holds `offset`.
    start: Option<u32>,
}

impl<'a> Visit<'a> for CallSearch<'_> {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if !(call.span.start..call.span.end).contains(&self.offset) {
            return;
        }
        if call.callee.span().source_text(self.source).ends_with(self.builder) {
            self.start = Some(call.span.start);
        }
        walk::walk_call_expression(self, call);
    }
}
