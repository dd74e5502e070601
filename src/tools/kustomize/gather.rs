//! Follows a kustomization through the repository as kustomize's loader will, and copies each file that it meets.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::program::{self, Files};
use super::references::{self, Reference, Role};
use super::{Tools, refusal, remote, within};
use crate::base::failure::Result;
use crate::base::text;
use crate::manifest::list;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::source::Entry;
use crate::world::Repository;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Bounds our recursion. No real chain of bases comes near it.
const MAX_NESTING: usize = 100;

/// Its paths start at the top of the repository, and hold no link.
pub struct Kustomization {
    pub folder: PathBuf,
    pub file: PathBuf,
    pub text: Vec<u8>,
}

pub struct Gatherer<'a> {
    tools: &'a Tools,
    repository: &'a Repository<'a>,
    pub files: Files,
    /// The folders of the kustomizations that led to the present one, outermost first, and its own.
    chain: Vec<PathBuf>,
    followed: HashSet<PathBuf>,
}

impl<'a> Gatherer<'a> {
    pub fn new(tools: &'a Tools, repository: &'a Repository<'a>) -> Self {
        Gatherer { tools, repository, files: Files::default(), chain: Vec::new(), followed: HashSet::new() }
    }

    /// The kustomization in the folder with the absolute path `folder`.
    pub fn open(&mut self, folder: &Path) -> Result<Kustomization> {
        let (real, entry) = self.repository.require(folder)?;
        let (folder, name) = (self.relative(&real), self.repository.name_of(folder));
        if entry != Entry::Directory {
            return Err(refusal(format!("{name} is a file, and not the folder of a kustomization")));
        }
        let mut found = Vec::new();
        for file_name in FILE_NAMES {
            if let Some((_, Entry::File { .. })) = self.repository.find(&real.join(file_name))? {
                found.push(file_name);
            }
        }
        match found[..] {
            [file_name] => self.file(&folder, file_name).map(|(file, text)| Kustomization { folder, file, text }),
            [] => Err(refusal(format!("{name} has no kustomization.yaml, kustomization.yml or Kustomization"))),
            _ => Err(refusal(format!("{name} has more than one kustomization: {}", found.join(", ")))),
        }
    }

    /// Copies the kustomization and all that it names. A failure starts with the innermost file at fault.
    pub fn follow(&mut self, Kustomization { folder, file, text }: &Kustomization) -> Result<()> {
        self.files.excerpt.add(file.clone(), text.clone());
        if !self.followed.insert(folder.clone()) {
            return Ok(());
        }
        let place = file.display().to_string();
        // kustomize reads only the first document.
        let document = parse(text, &place)?.into_iter().next().unwrap_or_default();
        self.files.secrets.note_generators(folder, references::values_at(&document, "secretGenerator"));
        self.files.secrets.note_patches(&document);
        self.chain.push(folder.clone());
        for reference in references::of_kustomization(&document).map_err(|failure| within(&place, failure))? {
            self.reference(folder, &place, &reference)?;
        }
        self.chain.pop();
        Ok(())
    }

    /// `folder` is that of the kustomization, and `place` names the file that holds the reference.
    fn reference(&mut self, folder: &Path, place: &str, reference: &Reference) -> Result<()> {
        let has_configs = reference.role == Role::Configs;
        let (configs, place) = match self.resolve(folder, reference).map_err(|failure| within(place, failure))? {
            Named::Inline(objects) if has_configs => (objects, format!("{place}: {}", reference.field)),
            Named::File(file, text) if has_configs => {
                let place = file.display().to_string();
                (parse(&text, &place)?, place)
            }
            Named::Inline(_) | Named::File(..) => return Ok(()),
            Named::Folder(nested) => {
                self.follow(&nested)?;
                if !has_configs {
                    return Ok(());
                }
                // Its patches may change the paths in the configs, so only kustomize can tell what they are.
                let place = nested.file.display().to_string();
                let built = program::build_configs(self.tools, &self.files, &nested.folder);
                (parse(built.map_err(|failure| within(&place, failure))?.output.as_bytes(), &place)?, place)
            }
        };
        for config in list::objects(configs) {
            if config.get("kind").as_str() == Some("SecretGenerator") {
                self.files.secrets.note_generators(folder, [&config]);
            }
            for reference in references::of_config(&config).map_err(|failure| within(&place, failure))? {
                self.reference(folder, &place, &reference)?;
            }
        }
        Ok(())
    }

    fn resolve(&mut self, folder: &Path, Reference { field, role, entry }: &Reference) -> Result<Named> {
        let may_be_inline = matches!(role, Role::Patch | Role::Configs);
        if may_be_inline && let Some(objects) = inline_objects(entry) {
            return Ok(Named::Inline(objects));
        }
        if may_be_inline && (entry.contains('\n') || entry.starts_with('{')) {
            // The entry is not quoted, since it may be meant for a Secret.
            return Err(refusal(format!("an entry of {field} is neither a path nor the YAML of objects with a kind")));
        }
        let path = if *role == Role::KeyedFile { references::without_key(entry) } else { entry };
        let may_be_folder = matches!(role, Role::Resource | Role::Component | Role::Configs);
        // A file that exists wins over a repository, and a folder does not.
        let is_file = || *role != Role::Component && is_file(self.repository, folder, path);
        if remote::is_download(path) || (may_be_folder && remote::is_repository(path) && !is_file()) {
            return Err(remote::refusal(field, path));
        }
        let mut local = || {
            let target = locate(self.repository, folder, path)?;
            if *role == Role::Component || (may_be_folder && self.repository.require(&target)?.1 == Entry::Directory) {
                self.base(&target).map(Named::Folder)
            } else {
                self.file(folder, path).map(|(file, text)| Named::File(file, text))
            }
        };
        local().map_err(|failure| within(&format!("{field} names {path:?}"), failure))
    }

    fn base(&mut self, target: &Path) -> Result<Kustomization> {
        let base = self.open(target)?;
        self.copy_links(target)?;
        let name = |folder: &PathBuf| self.repository.name_of(&self.repository.top().join(folder));
        if let Some(start) = self.chain.iter().position(|folder| *folder == base.folder) {
            let cycle: Vec<_> = self.chain[start..].iter().chain([&base.folder]).map(name).collect();
            return Err(refusal(format!("the kustomizations form a cycle: {}", cycle.join(" -> "))));
        }
        if let Some(inner) = self.chain.iter().find(|folder| folder.starts_with(&base.folder)) {
            let (base, inner) = (name(&base.folder), name(inner));
            return Err(refusal(format!("{base} holds {inner}, which kustomize takes for a cycle")));
        }
        if self.chain.len() >= MAX_NESTING {
            return Err(refusal(format!("kustomizations nest deeper than the limit of {MAX_NESTING} levels")));
        }
        Ok(base)
    }

    /// Copies the file that `path` names from `folder`, and gives its real path and its content.
    fn file(&mut self, folder: &Path, path: &str) -> Result<(PathBuf, Vec<u8>)> {
        let target = locate(self.repository, folder, path)?;
        let (real, entry) = self.repository.require(&target)?;
        if entry == Entry::Directory {
            return Err(self.repository.failure(&target, &"it is a folder"));
        }
        let file = self.relative(&real);
        if !file.starts_with(folder) {
            let message = format!("kustomize reads no file outside {}, as {} is", folder.display(), file.display());
            return Err(refusal(message).with_hint("move it there, or into a base or a component".to_owned()));
        }
        // The copy of a kustomization may have an Application's options in it, and must keep them.
        let copied = self.files.excerpt.get(&file).map(<[u8]>::to_vec);
        let content = copied.map_or_else(|| self.repository.read(&real), Ok)?;
        self.files.excerpt.add(file.clone(), content.clone());
        self.copy_links(&target)?;
        Ok((file, content))
    }

    /// kustomize goes on from where a link leads, so the copy needs the links on the way to `target`.
    fn copy_links(&mut self, target: &Path) -> Result<()> {
        if self.repository.require(target)?.0 == target {
            return Ok(());
        }
        let mut reached = self.repository.top().to_owned();
        for name in &self.relative(target) {
            let step = reached.join(name);
            reached = self.repository.require(&step)?.0;
            if reached != step {
                let (link, real) = (self.relative(&step), self.relative(&reached));
                self.files.excerpt.add_link(link, real);
            }
        }
        Ok(())
    }

    fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.repository.top()).unwrap_or(path).to_owned()
    }
}

/// What an entry turned out to be.
enum Named {
    Inline(Vec<Value>),
    File(PathBuf, Vec<u8>),
    Folder(Kustomization),
}

/// The absolute form of `path`, which starts at `folder`. As in kustomize, `..` is resolved before any link is. A path
/// may not leave the repository even to come back, since the name of its top differs from one checkout to the next.
pub fn locate(repository: &Repository, folder: &Path, path: &str) -> Result<PathBuf> {
    let mut located = folder.to_owned();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => located.push(name),
            Component::CurDir => {}
            Component::ParentDir if located.pop() => {}
            Component::ParentDir => return Err(refusal("it leads outside the repository")),
            Component::RootDir | Component::Prefix(_) => return Err(refusal("the path is absolute")),
        }
    }
    Ok(repository.top().components().chain(located.components()).collect())
}

fn is_file(repository: &Repository, folder: &Path, path: &str) -> bool {
    let found = locate(repository, folder, path).and_then(|target| repository.find(&target));
    matches!(found, Ok(Some((_, Entry::File { .. }))))
}

/// `None` unless `entry` is YAML that holds nothing but objects.
fn inline_objects(entry: &str) -> Option<Vec<Value>> {
    let documents = yaml::parse_all(entry, Dialect::GoSettings).ok()?;
    documents.iter().all(|document| document.is_null() || document.get("kind").as_str().is_some()).then_some(documents)
}

/// A number or a `no` among the paths stays as it is spelt.
fn parse(content: &[u8], place: &str) -> Result<Vec<Value>> {
    parse_as(Dialect::GoSettings, content, place)
}

pub fn parse_as(dialect: Dialect, content: &[u8], place: &str) -> Result<Vec<Value>> {
    let text = text::decode(content.to_vec()).map_err(|error| refusal(format!("{place}: {error}")))?;
    yaml::parse_all(&text, dialect).map_err(|error| error.in_origin(place))
}
