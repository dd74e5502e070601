//! The output folder on disk: replacing it in one step, and knowing when it is already up to date.

pub mod cache;
mod own_inputs;
mod parallel;
mod swap;

use std::fs;
use std::path::Path;

pub use self::swap::write;
use crate::manifest::Rendered;

/// Whether `name`, a direct subfolder of `env_folder`, is taken for the output of a `--cluster` build, which this
/// render must leave alone. Such a folder holds only the folders of apps, whereas the folder of an app holds files.
pub fn is_cluster_folder(env_folder: &Path, name: impl AsRef<Path>, rendered: &Rendered) -> bool {
    let name = name.as_ref();
    // The first test reads nothing from disk, and rules out the folders of this render's apps.
    !rendered.writes_into(&name.to_string_lossy()) && holds_only_folders(&env_folder.join(name))
}

/// Whether `path` is a folder with nothing but folders in it. A link does not count, nor does a `.tmp` folder, which an
/// interrupted build has left behind.
fn holds_only_folders(path: &Path) -> bool {
    let is_folder =
        |entry: std::io::Result<fs::DirEntry>| entry.and_then(|it| it.file_type()).is_ok_and(|it| it.is_dir());
    path.extension().is_none_or(|end| end != "tmp")
        && !path.is_symlink()
        && fs::read_dir(path).is_ok_and(|mut entries| entries.all(is_folder))
}
