//! Reads `baseUrl` and `paths` of a tsconfig.json, following `extends`.
//!
//! A render and `konfig types` both use this reader. They may look in different places and report different errors, so
//! each brings its own [`Loader`].

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::failure::Result;
use crate::manifest::value::Value;
use crate::source::normalize;

pub const FILE_NAME: &str = "tsconfig.json";
/// Far more than any real chain of `extends`, so a chain that passes this limit is taken for a circle.
pub const MAX_EXTENDS: usize = 32;

/// How the reader gets at the parents of a tsconfig, which are the files that its `extends` names.
pub trait Loader {
    /// The folders in which to look for `parent`, an entry of `extends` in a tsconfig that lies in `folder`. A parent
    /// that is found in none of them is skipped.
    fn search_folders(&self, folder: &Path, parent: &str) -> Vec<PathBuf>;

    /// The parsed content of `file`, or `None` if there is no such file.
    fn load(&self, file: &Path) -> Result<Option<Rc<Value>>>;

    /// Fails once `extends` has led too far, which is what ends a circle. `file` lies `depth` steps from the first
    /// tsconfig, and `files_read` counts both of them.
    fn check_limit(&self, file: &Path, depth: usize, files_read: usize) -> Result<()>;
}

/// The settings by which a tsconfig maps imports to files, whether it declares or inherits them.
#[derive(Default)]
pub struct PathSettings {
    /// `baseUrl`, as an absolute path.
    pub base_url: Option<PathBuf>,
    pub paths: Option<Paths>,
}

/// The `paths` that are in force. They all come from one file, because `paths` replaces the inherited ones instead of
/// adding to them.
pub struct Paths {
    tsconfig: Rc<Value>,
    /// The folder of the file that declares them. Without a `baseUrl`, their targets are relative to it.
    pub folder: PathBuf,
}

impl Paths {
    /// An object that maps each pattern, such as `@site/*`, to a list of targets.
    pub fn patterns(&self) -> &Value {
        self.tsconfig.at(&["compilerOptions", "paths"])
    }
}

/// The settings of `tsconfig`, which is the parsed content of `file`.
pub fn read(loader: &impl Loader, file: &Path, tsconfig: Rc<Value>) -> Result<PathSettings> {
    let mut reader = Reader { loader, settings: PathSettings::default(), files_read: 0 };
    reader.apply(file, tsconfig, 0)?;
    Ok(reader.settings)
}

struct Reader<'a, L> {
    loader: &'a L,
    settings: PathSettings,
    files_read: usize,
}

impl<L: Loader> Reader<'_, L> {
    /// Applies the parents in order and then the file itself, so that each overrides those before it.
    fn apply(&mut self, file: &Path, tsconfig: Rc<Value>, depth: usize) -> Result<()> {
        self.files_read += 1;
        self.loader.check_limit(file, depth, self.files_read)?;
        let folder = file.parent().unwrap_or(file);

        // `extends` is either a list of names or a single name.
        let extends = tsconfig.get("extends");
        for name in extends.items().iter().chain([extends]).filter_map(Value::as_str) {
            if let Some((parent_file, parent)) = self.find_parent(folder, name)? {
                self.apply(&parent_file, parent, depth + 1)?;
            }
        }

        let options = tsconfig.get("compilerOptions");
        if let Some(base_url) = options.get("baseUrl").as_str() {
            self.settings.base_url = Some(normalize(&folder.join(base_url)));
        }
        if !options.get("paths").is_null() {
            self.settings.paths = Some(Paths { tsconfig, folder: folder.to_owned() });
        }
        Ok(())
    }

    /// A render records every path that is tried here, so a change to the candidates or to their order changes the
    /// input digests that have been stored.
    fn find_parent(&self, folder: &Path, name: &str) -> Result<Option<(PathBuf, Rc<Value>)>> {
        for search_folder in self.loader.search_folders(folder, name) {
            for candidate in [name.to_owned(), format!("{name}.json"), format!("{name}/{FILE_NAME}")] {
                let file = normalize(&search_folder.join(candidate));
                if let Some(parent) = self.loader.load(&file)? {
                    return Ok(Some((file, parent)));
                }
            }
        }
        Ok(None)
    }
}
