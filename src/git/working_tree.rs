//! Questions about the user's own checkout.

use std::path::Path;

/// Whether no commit would have the file at the absolute `path`: git ignores it, and it is not tracked all the same.
/// False outside a working tree.
pub fn is_ignored(path: &Path) -> bool {
    let ask = || {
        let path = path.canonicalize().ok()?;
        let repository = git2::Repository::discover(path.parent()?).ok()?;
        let within = path.strip_prefix(repository.workdir()?).ok()?;
        Some(repository.is_path_ignored(within).ok()? && repository.index().ok()?.get_path(within, 0).is_none())
    };
    ask().unwrap_or(false)
}
