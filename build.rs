//! Compiles the built-in TypeScript packages under `src/sdk/` to QuickJS bytecode and to declarations, so that a render
//! spends no time on them and the types cannot drift from the code.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use oxc::allocator::Allocator;
use oxc::codegen::Codegen;
use oxc::isolated_declarations::{IsolatedDeclarations, IsolatedDeclarationsOptions};
use oxc::parser::Parser;
use oxc::span::SourceType;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{CatchResultExt, Context, Ctx, Module, Runtime, WriteOptions};

#[path = "src/eval/namespaces.rs"]
mod namespaces;
#[allow(dead_code, reason = "only a render reads the imports and positions of a module")]
#[path = "src/eval/transpile.rs"]
mod transpile;

use transpile::{BUILT_IN, GUARDED};

const SDK: &str = "src/sdk";

fn main() {
    println!("cargo::rerun-if-changed={SDK}");
    let out = PathBuf::from(env::var("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut bytecode = Vec::new();
    let mut modules = Vec::new();
    let mut declarations = String::new();
    for path in sources(Path::new(SDK)) {
        let name = path.strip_prefix(SDK).expect("found below it").to_string_lossy().into_owned();
        let source = fs::read_to_string(&path).expect("the sources are UTF-8");
        if name.ends_with(".d.ts") {
            _ = writeln!(declarations, "({name:?}, {source:?}),");
            continue;
        }
        _ = writeln!(declarations, "({:?}, {:?}),", name.replace(".ts", ".d.ts"), declarations_of(&name, &source));
        for (name, code) in
            [(format!("{name}{GUARDED}"), guarded_module(&name)), (name.clone(), strip_types(&name, &source))]
        {
            let start = bytecode.len();
            bytecode.extend(compile(&name, &code));
            modules.push((name, start, bytecode.len()));
        }
    }
    modules.sort();
    let tables = format!(
        "/// The path of each module and the range of its bytecode in `BYTECODE`, sorted by path.\n\
         static MODULES: &[(&str, usize, usize)] = &{modules:?};\n\
         /// Each declaration file, by its path below `src/sdk`.\n\
         pub static DECLARATIONS: &[(&str, &str)] = &[{declarations}];\n"
    );
    fs::write(out.join("sdk.rs"), tables).expect("OUT_DIR is writable");
    fs::write(out.join("sdk.bin"), bytecode).expect("OUT_DIR is writable");
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "ts") {
            files.push(path);
        }
    }
    files
}

fn strip_types(name: &str, source: &str) -> String {
    // A namespace that a package re-exports reaches project code, so it is guarded. One that it only imports is not.
    let options = transpile::Options { guards: &|_, is_reexport| is_reexport, positions: false };
    match transpile::transpile(Path::new(name), source, &options) {
        Ok(output) => output.code,
        Err(error) => panic!("{SDK}/{name}, byte {}: {}", error.offset, error.message),
    }
}

/// The code of the module that an import marked with [`GUARDED`] gets. Its default export is the guarded namespace of
/// the module `name`. It also exports `then`, so that `import()` takes it for a promise and resolves to the guarded
/// namespace too.
fn guarded_module(name: &str) -> String {
    let label = name.trim_end_matches(".ts").trim_end_matches("/index").rsplit('/').next().unwrap_or(name);
    format!(
        "import * as namespace from \"{BUILT_IN}{name}\"\n\
         import {{ guardNamespace }} from \"{BUILT_IN}runtime/guard.ts\"\n\
         const guarded = guardNamespace({label:?}, namespace)\n\
         export default guarded\n\
         export const then = (resolve) => resolve(guarded)"
    )
}

fn declarations_of(name: &str, source: &str) -> String {
    let allocator = Allocator::default();
    let program = Parser::new(&allocator, source, SourceType::ts()).parse().program;
    let output =
        IsolatedDeclarations::new(&allocator, IsolatedDeclarationsOptions { strip_internal: true }).build(&program);
    if let Some(error) = output.diagnostics.first() {
        panic!("{SDK}/{name}: {error} at {:?}", error.labels);
    }
    Codegen::new().build(&output.program).code
}

fn compile(name: &str, code: &str) -> Vec<u8> {
    let runtime = Runtime::new().expect("QuickJS starts");
    runtime.set_loader(EmptyModules, EmptyModules);
    Context::full(&runtime).expect("QuickJS starts").with(|ctx| {
        let options = WriteOptions { strip_source: true, ..WriteOptions::default() };
        let bytecode = Module::declare(ctx.clone(), format!("{BUILT_IN}{name}"), code).and_then(|m| m.write(options));
        bytecode.catch(&ctx).unwrap_or_else(|error| panic!("{SDK}/{name}: {error}"))
    })
}

/// Answers every import with an empty module. QuickJS loads the imports of a module that it compiles, but does not look
/// at their exports.
struct EmptyModules;

impl Resolver for EmptyModules {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        _: &str,
        _: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        Ok("empty".to_owned())
    }
}

impl Loader for EmptyModules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        Module::declare(ctx.clone(), name, "")
    }
}
