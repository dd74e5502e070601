//! Serves modules to the engine, and maps its positions back to the files that people wrote.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::de::IgnoredAny;

use super::nesting;
use super::resolve::{Resolver, unresolved};
use super::transpile::{self, BUILT_IN, GUARDED, Import};
use crate::base::failure::{Failure, Kind, Place, Result};
use crate::base::{lock, text};
use crate::config::json;
use crate::sdk;
use crate::source::{Recorder, normalize};

pub const HOST: &str = "konfig:host";
/// The most keys of a JSON object that become named exports. The time that the engine takes to load a module grows with
/// the square of its exports, so a larger object has only its default export.
const MAX_JSON_EXPORTS: usize = 10_000;

pub enum Code {
    Host,
    Bytecode(&'static [u8]),
    Source(String),
}

/// A module of the project that has been loaded. It is kept so that errors can point into its source.
struct ProjectModule {
    source: String,
    imports: Vec<Import>,
}

/// The project's modules by name. The name of such a module is its real path.
type Loaded = Mutex<HashMap<String, Arc<ProjectModule>>>;

/// A stack of JavaScript calls. Every manifest has one, and finding its place in the source is slow, so that is put off
/// until a message needs it.
pub struct Site {
    stack: String,
    loaded: Arc<Loaded>,
}

impl Site {
    /// Any thread may call this. The work is done on one whose stack is large enough for the parser.
    pub fn place(&self) -> Option<Place> {
        super::on_engine_thread(|| Ok(place_in_stack(&self.loaded, &self.stack)), || ()).0.ok()?
    }
}

pub struct Modules {
    resolver: Resolver,
    loaded: Arc<Loaded>,
}

impl Modules {
    pub fn new(files: Arc<Recorder>) -> Self {
        Modules { resolver: Resolver::new(files), loaded: Arc::default() }
    }

    /// The name of the module that `importer` means by `specifier`.
    pub fn resolve(&self, importer: &str, specifier: &str) -> Result<String> {
        let folder = |name| Path::new(name).parent().unwrap_or(Path::new("/"));
        match importer.strip_prefix(BUILT_IN) {
            Some(_) if specifier.starts_with("konfig:") => Ok(specifier.to_owned()),
            Some(path) if specifier.starts_with('.') => {
                Ok(format!("{BUILT_IN}{}", normalize(&folder(path).join(specifier)).display()))
            }
            _ => self
                .resolve_for_project(folder(importer), specifier)
                .map_err(|failure| failure.at(self.import_place(importer, specifier))),
        }
    }

    fn resolve_for_project(&self, folder: &Path, specifier: &str) -> Result<String> {
        let unmarked = specifier.strip_suffix(GUARDED).unwrap_or(specifier);
        match sdk::entry(unmarked) {
            Some(path) => Ok(format!("{BUILT_IN}{path}{}", &specifier[unmarked.len()..])),
            None if sdk::is_reserved(unmarked) => Err(unresolved(unmarked, "it is unsupported in konfig")),
            None => Ok(self.resolver.resolve(folder, unmarked)?.display().to_string()),
        }
    }

    pub fn load(&self, name: &str) -> Result<Code> {
        if name == HOST {
            return Ok(Code::Host);
        }
        if let Some(path) = name.strip_prefix(BUILT_IN) {
            return sdk::bytecode(path).map(Code::Bytecode).ok_or_else(|| unresolved(name, "it is not built in"));
        }
        let bytes = self.resolver.files.read(Path::new(name)).map_err(|error| unresolved(name, &error.to_string()))?;
        let source = text::decode(bytes).map_err(|error| unresolved(name, &error.to_string()))?;
        let (code, imports) = match name.rsplit('.').next() {
            Some("json") => (json_module(name, &source)?, Vec::new()),
            Some("ts" | "mts" | "js" | "mjs") => {
                let compiled = compile(name, &source, false)?;
                (compiled.code, compiled.imports)
            }
            _ => return Err(unresolved(name, "files other than .ts, .mts, .js, .mjs and .json are unsupported")),
        };
        lock(&self.loaded).insert(name.to_owned(), Arc::new(ProjectModule { source, imports }));
        Ok(Code::Source(code))
    }

    /// The place in the source of the innermost frame of `stack` that lies in project code.
    pub fn place_in_stack(&self, stack: &str) -> Option<Place> {
        place_in_stack(&self.loaded, stack)
    }

    pub fn site(&self, stack: String) -> Site {
        Site { stack, loaded: self.loaded.clone() }
    }

    /// If `message` is the engine's error for a missing export, returns a failure that points at the import. The engine
    /// itself names only the export and the module that lacks it.
    pub fn explain_missing_export(&self, message: &str) -> Option<Failure> {
        let (wanted, module) = message.strip_prefix("Could not find export '")?.split_once("' in module '")?;
        let module = module.strip_suffix('\'')?;
        let reason = if module.starts_with(BUILT_IN) {
            "it is unsupported in konfig"
        } else {
            "there is no such export (a type is passed on with `export type`)"
        };
        let mut loaded: Vec<_> = lock(&self.loaded).iter().map(|(name, it)| (name.clone(), it.clone())).collect();
        loaded.sort_by(|a, b| a.0.cmp(&b.0));
        for (importer, importing) in &loaded {
            for Import { specifier, name, offset } in &importing.imports {
                // The engine cuts a long module name short in its message, so only the start is compared.
                if name == wanted && self.resolve(importer, specifier).is_ok_and(|found| found.starts_with(module)) {
                    let message = format!("cannot import `{wanted}` from \"{specifier}\": {reason}");
                    let place = Place::at_offset(importer, &importing.source, *offset);
                    return Some(Failure::new("ImportError", message).at(place));
                }
            }
        }
        None
    }

    fn import_place(&self, importer: &str, specifier: &str) -> Option<Place> {
        let module = lock(&self.loaded).get(importer)?.clone();
        let import = module.imports.iter().find(|import| import.specifier == specifier)?;
        Some(Place::at_offset(importer, &module.source, import.offset))
    }
}

fn place_in_stack(loaded: &Loaded, stack: &str) -> Option<Place> {
    stack.lines().find_map(|frame| {
        let (rest, column) = frame.trim_end_matches(')').rsplit_once(':')?;
        let (rest, line) = rest.rsplit_once(':')?;
        // The frame may start with a function's name, so each `/` is tried as the start of the module's path.
        let mut names = rest.match_indices('/').map(|(at, _)| &rest[at..]);
        let (name, module) = names.find_map(|name| Some((name, lock(loaded).get(name)?.clone())))?;
        original_place(name, &module.source, line.parse().ok()?, column.parse().ok()?)
    })
}

fn compile(name: &str, source: &str, positions: bool) -> Result<transpile::Transpiled> {
    if let Some(offset) = nesting::too_deep(source) {
        let message = format!("brackets nest deeper than the limit of {} levels", nesting::MAX_BRACKETS);
        return Err(Failure::of(Kind::RenderLimitExceeded, message).at(Place::at_offset(name, source, offset)));
    }
    let options = transpile::Options { guards: &|specifier, _| sdk::entry(specifier).is_some(), positions };
    nesting::refusing_overflow(|| transpile::transpile(Path::new(name), source, &options))
        .map_err(|error| Failure::new("SyntaxError", error.message).at(Place::at_offset(name, source, error.offset)))
}

/// Maps a line and column of the compiled code, both counted from 1, back to the source. This compiles the module
/// again, because recording positions costs time that a render without errors should not pay.
fn original_place(name: &str, source: &str, line: u32, byte_column: usize) -> Option<Place> {
    let output = compile(name, source, true).ok()?;
    let line = line.checked_sub(1)?;
    let generated = output.code.lines().nth(line as usize)?;
    let before = &generated[..generated.floor_char_boundary(byte_column.saturating_sub(1))];
    // A column within the indentation means the first token of the line.
    let indentation = generated.len() - generated.trim_start().len();
    let column = before.encode_utf16().count().max(indentation) as u32;
    let after = output.positions.partition_point(|(generated, _)| *generated <= (line, column));
    let (_, (line, column)) = output.positions.get(after.saturating_sub(1))?;
    Some(Place::new(name, source, line + 1, column + 1))
}

/// The code of a module for a JSON file. The value is the default export, and an object's keys are named exports.
fn json_module(name: &str, source: &str) -> Result<String> {
    json::parse::<IgnoredAny>("SyntaxError", name, source)?;
    let quote = |text: &str| serde_json::Value::from(text).to_string();
    let mut code = format!("const value = JSON.parse({})\nexport default value\n", quote(source));
    let keys = serde_json::from_str::<HashMap<String, IgnoredAny>>(source).ok();
    let keys = keys.filter(|keys| keys.len() <= MAX_JSON_EXPORTS).unwrap_or_default().into_keys();
    for (index, key) in keys.filter(|key| key != "default").enumerate() {
        _ = writeln!(code, "const v{index} = value[{key}]\nexport {{ v{index} as {key} }}", key = quote(&key));
    }
    Ok(code)
}
