//! An env's path in one commit: whose it is, and which of its entries belong to that env.

use super::marker::{MARKER, Mark, Marker, hash_of};
use super::output::Output;
use super::promoter::METADATA;
use crate::git::{Entry, GitError, Objects, Tree};

#[derive(Default)]
pub struct Site {
    /// A part of the path that is a file, a link or a submodule.
    pub obstacle: Option<String>,
    /// The marks of the folders above, each with the length of its path.
    pub outer: Vec<(usize, Mark)>,
    pub mark: Option<Mark>,
    pub marker_file: Option<Entry>,
    /// What the owner's commits replace.
    pub owned: Tree,
    /// Cluster folders that another env has marked.
    pub marked_clusters: Tree,
    /// Cluster folders by their shape alone: they hold only folders.
    pub other_clusters: Tree,
    metadata: Option<Entry>,
}

impl Site {
    pub fn read(objects: &Objects, root: Option<Entry>, path: &[String]) -> Result<Self, GitError> {
        let mut site = Site::default();
        let mut tree = objects.children(root)?;
        for (depth, name) in path.iter().enumerate() {
            site.outer.extend(Mark::of(objects, &tree)?.map(|mark| (depth, mark)));
            let entry = tree.get(name.as_bytes()).copied();
            if entry.is_some_and(|entry| !entry.is_folder()) {
                site.obstacle = Some(path[..=depth].join("/"));
            }
            tree = objects.children(entry)?;
        }
        site.mark = Mark::of(objects, &tree)?;
        site.marker_file = tree.remove(MARKER.as_bytes());
        site.metadata = tree.remove(METADATA.as_bytes());
        site.owned = tree;
        if !site.is_untouched() {
            site.set_clusters_aside(objects)?;
        }
        Ok(site)
    }

    fn set_clusters_aside(&mut self, objects: &Objects) -> Result<(), GitError> {
        for (name, entry) in std::mem::take(&mut self.owned) {
            let inside = objects.children(Some(entry))?;
            let is_ours =
                self.marker().is_some_and(|marker| marker.group_folders.iter().any(|it| it.as_bytes() == name));
            let place = match Mark::of(objects, &inside)? {
                Some(Mark::Known(marker)) if marker.cluster.is_some() => &mut self.marked_clusters,
                _ if entry.is_folder() && !is_ours && inside.values().all(Entry::is_folder) => &mut self.other_clusters,
                _ => &mut self.owned,
            };
            place.insert(name, entry);
        }
        Ok(())
    }

    pub fn marker(&self) -> Option<&Marker> {
        self.mark.as_ref()?.marker()
    }

    /// Whether the files are those that the marker was written with.
    pub fn is_untouched(&self) -> bool {
        self.marker().is_some_and(|marker| marker.output_hash == hash_of(&self.owned))
    }

    /// The entries that publishing `output` would replace. A folder that it renders into is no cluster folder.
    pub fn replaced_by(&self, output: &Output) -> Tree {
        let clusters = self.clusters().filter(|(name, _)| output.root().tree.contains_key(*name));
        self.owned.iter().chain(clusters).map(|(name, entry)| (name.clone(), *entry)).collect()
    }

    /// The path's entries once `output` is published, the marker aside.
    pub fn with(&self, output: &Output) -> Tree {
        let entries = self.clusters().chain(&output.root().tree).map(|(name, entry)| (name.clone(), *entry));
        self.metadata.map(|file| (METADATA.into(), file)).into_iter().chain(entries).collect()
    }

    fn clusters(&self) -> impl Iterator<Item = (&Vec<u8>, &Entry)> {
        self.marked_clusters.iter().chain(&self.other_clusters)
    }

    /// Equal for two commits if the path stands the same in both, for an env about to publish `output`.
    pub fn content(&self, output: &Output) -> (Option<Entry>, String) {
        (self.marker_file, hash_of(&self.replaced_by(output)))
    }

    /// Equal for two commits if a plan made on one holds for the other.
    pub fn fingerprint(&self, output: &Output) -> String {
        let outer: Vec<_> = self.outer.iter().map(|(depth, mark)| (depth, mark.owner())).collect();
        format!("{:?}", (&self.obstacle, outer, self.content(output), hash_of(&self.other_clusters)))
    }
}
