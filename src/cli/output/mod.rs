//! The output folder on disk: replacing it in one step, and knowing when it is already up to date.

pub mod cache;
mod parallel;
mod swap;

use std::fs;
use std::path::Path;

pub use self::swap::write;
use crate::manifest::Rendered;

/// Whether `name`, a direct subfolder of an env's folder, is the output of `--cluster` and so not this render's to touch.
pub fn is_cluster_folder(name: &str, has_only_folders: bool, rendered: &Rendered) -> bool {
    has_only_folders && !rendered.writes_into(name)
}

/// Whether `path` is a folder with nothing but folders in it, and no leftover of an interrupted build.
pub fn holds_only_folders(path: &Path) -> bool {
    let is_folder =
        |entry: std::io::Result<fs::DirEntry>| entry.and_then(|it| it.file_type()).is_ok_and(|it| it.is_dir());
    path.extension().is_none_or(|end| end != "tmp")
        && !path.is_symlink()
        && fs::read_dir(path).is_ok_and(|mut entries| entries.all(is_folder))
}
