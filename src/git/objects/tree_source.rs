//! A commit's tree as a project's files. Nothing is checked out, so no path or link can reach the disk.
//! Files have the bytes that a checkout would give them.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::attributes::{self, Attributes, Rules};
use super::checkout::Conversion;
use super::format::{Entry, Mode, Tree};
use super::id::{CommitId, ObjectId};
use super::odb::Objects;
use crate::base::lock;
use crate::git::error::GitError;
use crate::source::{self, Source, TREE_ROOT, Withheld};

/// The most symbolic links that are followed for one path. Linux has the same limit.
const MAX_LINKS: usize = 40;
const MAX_LINK_BYTES: u64 = 4096;
/// The controller reads `.gitattributes` in its own process too, where no limit on memory applies.
const MAX_RULES_BYTES: u64 = 1 << 20;

pub struct TreeSource {
    objects: Objects,
    root: Entry,
    /// The trees that have been decoded so far.
    trees: Mutex<HashMap<ObjectId, Arc<Tree>>>,
    /// The `.gitattributes` files that have been parsed so far. `None` stands for a folder that has none.
    rules: Mutex<HashMap<Option<ObjectId>, Arc<Rules>>>,
    damage: OnceLock<String>,
}

/// Where a path leads.
struct Resolved {
    /// The path without symbolic links, from the root of the tree.
    path: PathBuf,
    /// The folders on that path, starting with the root.
    folders: Vec<Entry>,
    entry: Entry,
}

impl TreeSource {
    /// `objects` is the folder that [`crate::git::Snapshot::objects`] gives.
    pub fn open(objects: &Path, commit: CommitId) -> io::Result<Self> {
        Objects::open(objects).and_then(|objects| Self::new(objects, commit)).map_err(io::Error::other)
    }

    pub fn new(objects: Objects, commit: CommitId) -> Result<Self, GitError> {
        let root = objects.root(commit)?;
        Ok(Self::with_root(objects, root))
    }

    fn with_root(objects: Objects, root: Entry) -> Self {
        TreeSource { objects, root, trees: Mutex::default(), rules: Mutex::default(), damage: OnceLock::new() }
    }

    /// Why an object could not be read, if that has happened. The render may have taken the error for a missing file,
    /// so its result must not be used.
    pub fn damage(&self) -> Option<String> {
        self.damage.get().cloned()
    }

    fn resolve(&self, path: &Path) -> io::Result<Resolved> {
        let relative = path.strip_prefix(TREE_ROOT).map_err(|_| outside())?;
        let mut remaining = components_last_first(relative);
        let mut found = Resolved { path: PathBuf::new(), folders: Vec::new(), entry: self.root };
        let mut links_followed = 0;
        while let Some(name) = remaining.pop() {
            let tree = self.folder(&found)?;
            if name == ".." {
                found.entry = found.folders.pop().ok_or_else(outside)?;
                found.path.pop();
                continue;
            }
            let entry = *tree.get(name.as_bytes()).ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))?;
            if entry.mode == Mode::LINK {
                links_followed += 1;
                remaining.extend(self.link_target(entry, links_followed)?);
            } else {
                found.folders.push(std::mem::replace(&mut found.entry, entry));
                found.path.push(name);
            }
        }
        Ok(found)
    }

    /// The components of the path that `link` points to, last first.
    fn link_target(&self, link: Entry, links_followed: usize) -> io::Result<Vec<OsString>> {
        if links_followed > MAX_LINKS || self.record_damage(self.objects.size(link.id))? > MAX_LINK_BYTES {
            return Err(io::Error::from_raw_os_error(libc::ELOOP));
        }
        let target = self.record_damage(self.objects.blob(link.id))?;
        let target = Path::new(OsStr::from_bytes(&target));
        if target.is_absolute() { Err(outside()) } else { Ok(components_last_first(target)) }
    }

    fn folder(&self, found: &Resolved) -> io::Result<Arc<Tree>> {
        if found.entry.is_file() {
            return Err(io::Error::from_raw_os_error(libc::ENOTDIR));
        }
        if !found.entry.is_folder() {
            return Err(Withheld::Submodule(found.path.display().to_string()).into());
        }
        self.tree(found.entry.id)
    }

    fn tree(&self, id: ObjectId) -> io::Result<Arc<Tree>> {
        if let Some(tree) = lock(&self.trees).get(&id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(self.record_damage(self.objects.tree(id))?);
        lock(&self.trees).insert(id, tree.clone());
        Ok(tree)
    }

    /// The `.gitattributes` of a folder. Git follows no link of that name.
    fn rules(&self, folder: &Entry) -> io::Result<Arc<Rules>> {
        let tree = self.tree(folder.id)?;
        let file = tree.get(attributes::FILE_NAME.as_bytes()).filter(|entry| entry.is_file()).map(|entry| entry.id);
        if let Some(rules) = lock(&self.rules).get(&file) {
            return Ok(rules.clone());
        }
        let content = match file {
            Some(id) if self.record_damage(self.objects.size(id))? > MAX_RULES_BYTES => {
                let message = format!("a .gitattributes above the file is larger than {} MiB", MAX_RULES_BYTES >> 20);
                return Err(Withheld::Conversion(message).into());
            }
            Some(id) => self.record_damage(self.objects.blob(id))?,
            None => Vec::new(),
        };
        let rules = Arc::new(Rules::parse(&content));
        lock(&self.rules).insert(file, rules.clone());
        Ok(rules)
    }

    fn conversion(&self, file: &Resolved) -> io::Result<Conversion> {
        let rules = file.folders.iter().map(|folder| self.rules(folder)).collect::<io::Result<Vec<_>>>()?;
        let whole = file.path.as_os_str().as_bytes();
        let paths = std::iter::successors(Some(whole), |path| path.splitn(2, |byte| *byte == b'/').nth(1));
        let folders: Vec<_> = rules.iter().map(Arc::as_ref).zip(paths).collect();
        Ok(Conversion::of(&Attributes::find(&folders))?)
    }

    fn content(&self, id: ObjectId, conversion: &Conversion) -> io::Result<Vec<u8>> {
        source::check_size(self.record_damage(self.objects.size(id))?)?;
        let blob = self.record_damage(self.objects.blob(id))?;
        source::refuse_lfs_pointer(&blob)?;
        conversion.apply(id, blob)
    }

    /// Passes on the result of reading an object, and remembers the first error for [`Self::damage`].
    fn record_damage<T>(&self, result: Result<T, GitError>) -> io::Result<T> {
        result.map_err(|error| io::Error::other(self.damage.get_or_init(|| error.to_string()).clone()))
    }
}

/// The components of a relative path in reverse, so that `pop` yields the next one to follow.
fn components_last_first(path: &Path) -> Vec<OsString> {
    path.components().rev().filter(|part| *part != Component::CurDir).map(|part| part.as_os_str().to_owned()).collect()
}

fn outside() -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, "the path leads outside the repository")
}

impl Source for TreeSource {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let found = self.resolve(path)?;
        if !found.entry.is_file() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        self.content(found.entry.id, &self.conversion(&found)?)
    }

    fn stat(&self, path: &Path) -> io::Result<source::Entry> {
        let found = self.resolve(path)?;
        if !found.entry.is_file() {
            return Ok(source::Entry::Directory);
        }
        // A file that cannot be read still exists, and has the size of its blob.
        let conversion = self.conversion(&found).ok().filter(|conversion| *conversion != Conversion::default());
        let size = match conversion.and_then(|conversion| self.content(found.entry.id, &conversion).ok()) {
            Some(content) => content.len() as u64,
            None => self.record_damage(self.objects.size(found.entry.id))?,
        };
        Ok(source::Entry::File { size })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let tree = self.folder(&self.resolve(path)?)?;
        Ok(tree.keys().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        // `join` would end the root itself with a slash.
        Ok(Path::new(TREE_ROOT).iter().chain(&self.resolve(path)?.path).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source() -> TreeSource {
        let mut objects = Objects::default();
        let mut root = None;
        for (path, mode, content) in [
            ("lib/a.ts", Mode::FILE, "a"),
            ("lib/up", Mode::LINK, ".."),
            ("env/lib", Mode::LINK, "../lib"),
            ("out", Mode::LINK, "../repo/lib"),
            ("absolute", Mode::LINK, "/repo/lib"),
            ("loop", Mode::LINK, "loop"),
            ("vendor", Mode(0o160000), ""),
        ] {
            let entry = Entry { mode, ..objects.add_file(content.as_bytes()) };
            root = objects.graft(root, &path.split('/').collect::<Vec<_>>(), entry).ok();
        }
        let root = objects.graft(root, &["lost.ts"], Entry::file(b"never stored")).unwrap();
        TreeSource::with_root(objects, root)
    }

    #[test]
    fn links_inside_the_tree_are_followed() {
        let source = source();
        assert_eq!(source.read(Path::new("/repo/env/lib/up/lib/a.ts")).unwrap(), b"a");
        assert_eq!(source.real_path(Path::new("/repo/env/lib/../lib/a.ts")).unwrap(), Path::new("/repo/lib/a.ts"));
        assert_eq!(source.list(Path::new("/repo/env/lib")).unwrap(), ["a.ts", "up"]);
    }

    #[test]
    fn paths_and_links_that_leave_the_tree_are_denied() {
        for path in ["/other", "/repository", "/repo/..", "/repo/out/a.ts", "/repo/absolute/a.ts", "/repo/lib/up/.."] {
            assert_eq!(source().stat(Path::new(path)).unwrap_err().kind(), ErrorKind::PermissionDenied, "{path}");
        }
    }

    #[test]
    fn a_loop_or_a_submodule_is_an_error_but_only_a_lost_object_is_damage() {
        let source = source();
        assert_eq!(source.read(Path::new("/repo/loop")).unwrap_err().raw_os_error(), Some(libc::ELOOP));
        assert!(source.list(Path::new("/repo/vendor")).unwrap_err().to_string().contains("submodule"));
        assert_eq!(source.read(Path::new("/repo/absent")).unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(source.damage(), None);
        assert!(source.read(Path::new("/repo/lost.ts")).is_err() && source.damage().is_some());
    }
}
