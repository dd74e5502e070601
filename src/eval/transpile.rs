//! Turns TypeScript into JavaScript. `build.rs` includes this file too, so it may use no module of this crate but
//! `namespaces`.

use std::path::Path;

use oxc::allocator::{Allocator, TakeIn};
use oxc::ast::ast::{
    BinaryOperator, ExportSpecifier, Expression, ImportDeclaration, ImportDeclarationSpecifier, ImportExpression,
    ImportOrExportKind, ModuleExportName, Program, Statement, StringLiteral,
};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::{VisitMut, walk_mut};
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::Parser;
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};

use super::namespaces;

/// The start of a built-in module's name; its path below `src/sdk` follows.
pub const BUILT_IN: &str = "konfig:sdk/";

/// A suffix for a specifier. It asks for a module whose default export is the guarded namespace of the module named. A
/// guarded namespace throws when a member that it lacks is read, where a real one gives `undefined`.
pub const GUARDED: &str = "?guarded";

pub struct Options<'a> {
    /// Decides whether the namespace of a specifier is guarded. The second argument is true for `export * as` and false
    /// for `import * as`.
    pub guards: &'a dyn Fn(&str, bool) -> bool,
    /// Whether to fill [`Transpiled::positions`], which only error reports need.
    pub positions: bool,
}

pub struct Transpiled {
    pub code: String,
    pub imports: Vec<Import>,
    /// Pairs of a line and column in `code` and the same place in the source, sorted by the first. All count from 0,
    /// and columns count UTF-16 units.
    pub positions: Vec<((u32, u32), (u32, u32))>,
}

/// Something that a module imports or re-exports. Each statement gives one for the module and one for each name.
pub struct Import {
    pub specifier: String,
    /// The name taken from the module. It is empty in the entry for the module itself.
    pub name: String,
    /// The byte of the source at which the name or the specifier stands.
    pub offset: usize,
}

pub struct SyntaxError {
    pub message: String,
    pub offset: usize,
}

pub fn transpile(path: &Path, source: &str, options: &Options) -> Result<Transpiled, SyntaxError> {
    let allocator = Allocator::default();
    let is_javascript = path.extension().is_some_and(|end| end == "js" || end == "mjs");
    let source_type = if is_javascript { SourceType::mjs() } else { SourceType::ts().with_module(true) };
    let parsed = Parser::new(&allocator, source, source_type).parse();
    first_error(&parsed.diagnostics)?;
    let mut program = parsed.program;

    let analysed = SemanticBuilder::new_compiler().with_excess_capacity(2.0).with_enum_eval(true).build(&program);
    first_error(&analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    if let Some(qualified) = namespaces::qualify_members(&program, &scoping)? {
        return transpile(path, &qualified, options);
    }
    let mut transform = TransformOptions::default();
    transform.typescript.allow_namespaces = true;
    first_error(&Transformer::new(&allocator, path, &transform).build_with_scoping(scoping, &mut program).diagnostics)?;

    let imports = imports(&program);
    let mut guard = NamespaceGuard { allocator: &allocator, applies: options.guards };
    for statement in &mut program.body {
        guard.rewrite_statement(statement);
    }
    if !parsed.module_record.dynamic_imports.is_empty() {
        guard.visit_program(&mut program);
    }
    let codegen = CodegenOptions {
        source_map_path: options.positions.then(|| path.to_owned()),
        comments: CommentOptions::disabled(),
        ..CodegenOptions::default()
    };
    let generated = Codegen::new().with_options(codegen).build(&program);
    let tokens = generated.map.iter().flat_map(|map| map.get_tokens());
    let positions =
        tokens.map(|t| ((t.get_dst_line(), t.get_dst_col()), (t.get_src_line(), t.get_src_col()))).collect();
    Ok(Transpiled { code: generated.code, imports, positions })
}

fn first_error(diagnostics: &Diagnostics) -> Result<(), SyntaxError> {
    let Some(error) = diagnostics.errors().next() else { return Ok(()) };
    let label = error.labels.iter().find(|label| label.primary()).or(error.labels.iter().last());
    Err(SyntaxError { message: error.message.to_string(), offset: label.map_or(0, |label| label.offset() as usize) })
}

fn imports(program: &Program) -> Vec<Import> {
    let mut imports = Vec::new();
    for statement in &program.body {
        let (source, names): (_, Vec<_>) = match statement {
            Statement::ImportDeclaration(import) => {
                let named = import.specifiers.iter().flatten().map(|specifier| match specifier {
                    ImportDeclarationSpecifier::ImportSpecifier(it) => (it.imported.name().as_str(), it.span),
                    ImportDeclarationSpecifier::ImportDefaultSpecifier(it) => ("default", it.span),
                    ImportDeclarationSpecifier::ImportNamespaceSpecifier(it) => ("*", it.span),
                });
                (&import.source, named.collect())
            }
            Statement::ExportFromDeclaration(export) => {
                (&export.source, export.specifiers.iter().map(|it| (it.local.name().as_str(), it.span)).collect())
            }
            Statement::ExportAllDeclaration(export) => (&export.source, Vec::new()),
            _ => continue,
        };
        for (name, span) in [("", source.span)].into_iter().chain(names) {
            imports.push(Import {
                specifier: source.value.to_string(),
                name: name.to_owned(),
                offset: span.start as usize,
            });
        }
    }
    imports
}

/// Rewrites imports so that they get guarded namespaces. See [`GUARDED`].
struct NamespaceGuard<'a, 'o> {
    allocator: &'a Allocator,
    applies: &'o dyn Fn(&str, bool) -> bool,
}

impl<'a> NamespaceGuard<'a, '_> {
    fn mark(&self, source: &mut StringLiteral<'a>) {
        source.value = self.allocator.alloc_concat_strs_array([&source.value, GUARDED]).into();
        source.raw = None;
    }

    /// Turns `import * as x from "m"` into `import x from "m?guarded"`, and `export * as x from "m"` into `export {
    /// default as x } from "m?guarded"`.
    fn rewrite_statement(&self, statement: &mut Statement<'a>) {
        let builder = AstBuilder::new(self.allocator);
        match statement {
            Statement::ImportDeclaration(import) if (self.applies)(&import.source.value, false) => {
                let ImportDeclaration { specifiers: Some(specifiers), source, .. } = &mut **import else { return };
                if let [ImportDeclarationSpecifier::ImportNamespaceSpecifier(all)] = specifiers.as_slice() {
                    specifiers[0] =
                        ImportDeclarationSpecifier::new_import_default_specifier(all.span, all.local.clone(), &builder);
                    self.mark(source);
                }
            }
            Statement::ExportAllDeclaration(export) if (self.applies)(&export.source.value, true) => {
                let Some(name) = export.exported.take() else { return };
                self.mark(&mut export.source);
                let span = export.span;
                let kind = ImportOrExportKind::Value;
                let source = export.source.clone();
                let default = ModuleExportName::new_identifier_name(span, "default", &builder);
                let specifier = ExportSpecifier::new(span, default, name, kind, &builder);
                *statement = Statement::new_export_from_declaration(span, [specifier], source, kind, None, &builder);
            }
            _ => {}
        }
    }
}

impl<'a> VisitMut<'a> for NamespaceGuard<'a, '_> {
    fn visit_import_expression(&mut self, import: &mut ImportExpression<'a>) {
        walk_mut::walk_import_expression(self, import);
        // The specifier of `import()` may be computed, so every one gets the suffix. The resolver ignores it on a
        // project's own module.
        let builder = AstBuilder::new(self.allocator);
        let span = import.span;
        let source = import.source.take_in(&builder);
        let mark = Expression::new_string_literal(span, GUARDED, None, &builder);
        import.source = Expression::new_binary_expression(span, source, BinaryOperator::Addition, mark, &builder);
    }
}
