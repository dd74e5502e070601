//! Finds an input of the render that writing its output would delete or overwrite.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::source::Inputs;

/// Linux gives up on a path after this many links, so no input that was read has more.
const MAX_LINKS: usize = 40;

/// The first such input. `replaced` are the folders that the build removes, and `is_kept` names the entries of the
/// first one that it spares. `config` is konfig.json, which `inputs` may lack.
///
/// An input is lost if it lies in those folders, and also if a link on the way to it does. One that was only listed or
/// looked for does not count if it is earlier output, which a search of the whole project cannot help meeting.
pub fn find(inputs: &Inputs, config: &Path, replaced: &[&Path], is_kept: impl Fn(&OsStr) -> bool) -> Option<PathBuf> {
    let in_real_folder = |path: &&Path| Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    let replaced: Vec<_> = replaced.iter().filter_map(in_real_folder).collect();
    let is_removed = |entry: &Path| {
        replaced.iter().enumerate().any(|(index, folder)| match entry.strip_prefix(folder).map(|it| it.iter().next()) {
            Ok(Some(name)) => index > 0 || !is_kept(name),
            // A folder is made again, but a link or a file in its place is not.
            Ok(None) => entry.is_symlink() || entry.is_file(),
            Err(_) => false,
        })
    };
    let mut resolver = Resolver { is_removed, known: HashMap::new() };
    // `None` stands for a path that is lost, and so also for a replaced folder itself.
    let mut survivor = |path: &Path| resolver.resolve(path, 0).filter(|real| !replaced.contains(real));
    let mut read = inputs.paths_read().into_iter().chain([config.to_owned()]);
    let lost = read.find(|path| survivor(path).is_none() && !(path.is_dir() && is_output(path)));
    lost.or_else(|| inputs.files_found().find(|path| survivor(path).is_none() && !is_output(path)).map(Path::to_owned))
}

/// Follows links as the system does, one name at a time.
struct Resolver<F> {
    is_removed: F,
    known: HashMap<PathBuf, Option<PathBuf>>,
}

impl<F: Fn(&Path) -> bool> Resolver<F> {
    /// The real form of an absolute path, or `None` if the way to it has an entry that is removed.
    fn resolve(&mut self, path: &Path, links: usize) -> Option<PathBuf> {
        if let Some(known) = self.known.get(path) {
            return known.clone();
        }
        let Some(parent) = path.parent() else { return Some(path.to_owned()) };
        let real = self.resolve(parent, links).and_then(|folder| {
            // Only a path that ends in `..` has a parent but no name.
            let Some(name) = path.file_name() else { return Some(folder.parent().unwrap_or(&folder).to_owned()) };
            let entry = folder.join(name);
            match fs::read_link(&entry) {
                _ if (self.is_removed)(&entry) => None,
                Ok(target) if links < MAX_LINKS => self.resolve(&folder.join(target), links + 1),
                _ => Some(entry),
            }
        });
        self.known.insert(path.to_owned(), real.clone());
        real
    }
}

/// Whether `path` is a file that is named like output, `<Kind>-<name>.yaml`, or a folder with only such files below it.
fn is_output(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match fs::read_dir(path) {
        _ if path.is_symlink() => false,
        Ok(mut entries) => entries.all(|entry| entry.is_ok_and(|entry| is_output(&entry.path()))),
        Err(_) => name.starts_with(char::is_uppercase) && name.contains('-') && name.ends_with(".yaml"),
    }
}
