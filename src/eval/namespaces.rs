//! Spells out the names in a TypeScript namespace that stand for its members. `build.rs` includes this file too.
//!
//! The transformer copies each export onto the namespace once and leaves its uses alone. That is wrong for an
//! `export let`, which may change, and for what another block of the same namespace exports.

use oxc::ast::ast::{
    AssignmentTargetPropertyIdentifier, Declaration, IdentifierReference, ObjectProperty, Program, Statement,
    TSNamespaceDeclaration, TSNamespaceDeclarationBody,
};
use oxc::ast_visit::{Visit, walk};
use oxc::semantic::Scoping;
use oxc::span::Span;

use super::transpile::SyntaxError;

/// One `namespace` declaration.
struct Block {
    /// The names of the namespaces around it, then its own.
    path: Vec<String>,
    /// From the end of its name to its closing brace.
    body: Span,
    exports: Vec<Export>,
}

struct Export {
    name: String,
    span: Span,
    is_mutable: bool,
}

/// The source with each such `name` written as `Namespace.name`, on the same lines; `None` if it has none.
pub fn qualify_members(program: &Program, scoping: &Scoping) -> Result<Option<String>, SyntaxError> {
    let mut blocks = Vec::new();
    program.body.iter().filter_map(namespace_of).for_each(|namespace| collect(namespace, &[], &mut blocks));
    if blocks.is_empty() {
        return Ok(None);
    }
    let mut uses = Uses { blocks: &blocks, scoping, shorthands: Vec::new(), found: Vec::new() };
    uses.visit_program(program);
    uses.found.sort_by_key(|(span, _)| span.start);
    let (source, mut text, mut copied) = (program.source_text, String::new(), 0);
    for (span, block) in &uses.found {
        let (owner, name) = (block.path.last().map_or("", String::as_str), span.source_text(source));
        let hides = |id| scoping.symbol_name(id) == owner && block.body.contains_inclusive(scoping.symbol_span(id));
        if name == owner || scoping.symbol_ids().any(hides) {
            let message = format!("using `{name}` in a namespace that declares its own name again is unsupported");
            return Err(SyntaxError { message, offset: span.start as usize });
        }
        let key = if uses.shorthands.contains(span) { format!("{name}: ") } else { String::new() };
        text.extend([&source[copied..span.start as usize], &key, owner, "."]);
        copied = span.start as usize;
    }
    Ok((!uses.found.is_empty()).then(|| text + &source[copied..]))
}

fn namespace_of<'a, 'ast>(statement: &'a Statement<'ast>) -> Option<&'a TSNamespaceDeclaration<'ast>> {
    match exported(statement).or(statement.as_declaration())? {
        Declaration::TSNamespaceDeclaration(namespace) => Some(namespace),
        _ => None,
    }
}

fn exported<'a, 'ast>(statement: &'a Statement<'ast>) -> Option<&'a Declaration<'ast>> {
    if let Statement::ExportDeclaration(export) = statement { Some(&export.declaration) } else { None }
}

/// Adds the block, then those within it.
fn collect(namespace: &TSNamespaceDeclaration, outer: &[String], blocks: &mut Vec<Block>) {
    if namespace.declare {
        return;
    }
    let path = [outer, &[namespace.id.name.to_string()]].concat();
    let (exports, inner): (_, Vec<_>) = match &namespace.body {
        TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
            (vec![Export { name: inner.id.name.to_string(), span: inner.id.span, is_mutable: false }], vec![&**inner])
        }
        TSNamespaceDeclarationBody::TSModuleBlock(block) => (
            block.body.iter().filter_map(exported).flat_map(values_of).collect(),
            block.body.iter().filter_map(namespace_of).collect(),
        ),
    };
    blocks.push(Block { path: path.clone(), body: Span::new(namespace.id.span.end, namespace.span.end), exports });
    inner.into_iter().for_each(|inner| collect(inner, &path, blocks));
}

fn values_of(declaration: &Declaration) -> Vec<Export> {
    let (names, is_mutable): (Vec<_>, _) = match declaration {
        Declaration::VariableDeclaration(all) => {
            (all.declarations.iter().flat_map(|one| one.id.get_binding_identifiers()).collect(), !all.kind.is_const())
        }
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => (Vec::new(), false),
        other => (other.id().into_iter().collect(), false),
    };
    names.into_iter().map(|id| Export { name: id.name.to_string(), span: id.span, is_mutable }).collect()
}

struct Uses<'a> {
    blocks: &'a [Block],
    scoping: &'a Scoping,
    /// Names that are a key too, as in `{ name }`.
    shorthands: Vec<Span>,
    /// Each name that must be qualified, and the block of the namespace that it is a member of.
    found: Vec<(Span, &'a Block)>,
}

impl<'a> Uses<'a> {
    fn owner(&self, name: &IdentifierReference) -> Option<&'a Block> {
        let symbol = self.scoping.get_reference(name.reference_id.get()?).symbol_id();
        let declared = symbol.map(|symbol| self.scoping.symbol_span(symbol));
        for block in self.blocks.iter().rev().filter(|block| block.body.contains_inclusive(name.span)) {
            if let Some(declared) = declared.filter(|span| block.body.contains_inclusive(*span)) {
                return block.exports.iter().any(|it| it.is_mutable && it.span == declared).then_some(block);
            }
            let mut exports = self.blocks.iter().filter(|other| other.path == block.path).flat_map(|it| &it.exports);
            if exports.any(|export| export.name == name.name.as_str()) {
                return Some(block);
            }
        }
        None
    }
}

impl<'ast> Visit<'ast> for Uses<'_> {
    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'ast>) {
        self.found.extend(self.owner(name).map(|block| (name.span, block)));
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'ast>) {
        self.shorthands.extend(property.shorthand.then_some(property.span));
        walk::walk_object_property(self, property);
    }

    fn visit_assignment_target_property_identifier(&mut self, target: &AssignmentTargetPropertyIdentifier<'ast>) {
        self.shorthands.push(target.binding.span);
        walk::walk_assignment_target_property_identifier(self, target);
    }
}
