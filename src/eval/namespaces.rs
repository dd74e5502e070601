//! Rewrites `name` as `Namespace.name` where code in a TypeScript namespace uses a member of that namespace. `build.rs`
//! includes this file too.
//!
//! oxc's transformer copies each export onto the namespace object once and leaves its uses alone. That is wrong for an
//! `export let`, which may change later, and for a member that another block of the same namespace exports.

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
    /// The source from the end of the namespace's name to its closing brace.
    body: Span,
    exports: Vec<Export>,
}

struct Export {
    name: String,
    span: Span,
    is_mutable: bool,
}

/// Returns the source with those uses qualified, or `None` if it has none. No line is added or removed, so line numbers
/// still hold.
pub fn qualify_members(program: &Program, scoping: &Scoping) -> Result<Option<String>, SyntaxError> {
    let mut blocks = Vec::new();
    for namespace in program.body.iter().filter_map(namespace_of) {
        collect_blocks(namespace, &[], &mut blocks);
    }
    if blocks.is_empty() {
        return Ok(None);
    }
    let mut uses = Uses { blocks: &blocks, scoping, shorthands: Vec::new(), found: Vec::new() };
    uses.visit_program(program);
    if uses.found.is_empty() {
        return Ok(None);
    }
    uses.found.sort_by_key(|(span, _)| span.start);
    let source = program.source_text;
    let mut text = String::new();
    let mut copied = 0;
    for (span, block) in &uses.found {
        let owner = block.path.last().map_or("", String::as_str);
        let name = span.source_text(source);
        // `Namespace.name` would mean something else if the block declared another `Namespace`.
        let hides = |id| scoping.symbol_name(id) == owner && block.body.contains_inclusive(scoping.symbol_span(id));
        if name == owner || scoping.symbol_ids().any(hides) {
            let message = format!("using `{name}` in a namespace that declares its own name again is unsupported");
            return Err(SyntaxError { message, offset: span.start as usize });
        }
        let key = if uses.shorthands.contains(span) { format!("{name}: ") } else { String::new() };
        text.extend([&source[copied..span.start as usize], &key, owner, "."]);
        copied = span.start as usize;
    }
    Ok(Some(text + &source[copied..]))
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

/// Adds the block of `namespace`, and then those of the namespaces within it.
fn collect_blocks(namespace: &TSNamespaceDeclaration, outer: &[String], blocks: &mut Vec<Block>) {
    if namespace.declare {
        return;
    }
    let path = [outer, &[namespace.id.name.to_string()]].concat();
    let (exports, inner): (_, Vec<_>) = match &namespace.body {
        TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
            (vec![Export { name: inner.id.name.to_string(), span: inner.id.span, is_mutable: false }], vec![&**inner])
        }
        TSNamespaceDeclarationBody::TSModuleBlock(block) => (
            block.body.iter().filter_map(exported).flat_map(exported_values).collect(),
            block.body.iter().filter_map(namespace_of).collect(),
        ),
    };
    blocks.push(Block { path: path.clone(), body: Span::new(namespace.id.span.end, namespace.span.end), exports });
    for namespace in inner {
        collect_blocks(namespace, &path, blocks);
    }
}

fn exported_values(declaration: &Declaration) -> Vec<Export> {
    let (names, is_mutable): (Vec<_>, _) = match declaration {
        Declaration::VariableDeclaration(all) => {
            (all.declarations.iter().flat_map(|one| one.id.get_binding_identifiers()).collect(), !all.kind.is_const())
        }
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => (Vec::new(), false),
        other => (other.id().into_iter().collect(), false),
    };
    names.into_iter().map(|id| Export { name: id.name.to_string(), span: id.span, is_mutable }).collect()
}

/// Finds the uses that must be qualified.
struct Uses<'a> {
    blocks: &'a [Block],
    scoping: &'a Scoping,
    /// The names that also serve as a key, as in `{ name }`. Qualifying one must spell the key out.
    shorthands: Vec<Span>,
    /// Each name that must be qualified, and the block of the namespace that it is a member of.
    found: Vec<(Span, &'a Block)>,
}

impl<'a> Uses<'a> {
    /// If `name` must be qualified, returns the enclosing block of the namespace that it is a member of.
    fn owner(&self, name: &IdentifierReference) -> Option<&'a Block> {
        let symbol = self.scoping.get_reference(name.reference_id.get()?).symbol_id();
        let declared = symbol.map(|symbol| self.scoping.symbol_span(symbol));
        for block in self.blocks.iter().rev().filter(|block| block.body.contains_inclusive(name.span)) {
            // A name that this block declares needs qualifying only if it is an export that may change.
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
        if let Some(block) = self.owner(name) {
            self.found.push((name.span, block));
        }
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'ast>) {
        if property.shorthand {
            self.shorthands.push(property.span);
        }
        walk::walk_object_property(self, property);
    }

    fn visit_assignment_target_property_identifier(&mut self, target: &AssignmentTargetPropertyIdentifier<'ast>) {
        self.shorthands.push(target.binding.span);
        walk::walk_assignment_target_property_identifier(self, target);
    }
}
