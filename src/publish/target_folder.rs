//! An env's folder in one commit: whose it is, and which of its entries belong to that env.
//!
//! An env's folder may hold *cluster folders*: the output of the same env for one cluster each, which other KonfigEnvs
//! or `konfig build --cluster` write. Publishing leaves those alone.

use super::marker::{MARKER, Marker, MarkerFile, Owner, hash_of};
use super::output_tree::OutputTree;
use super::path::PROMOTER_METADATA;
use crate::git::{Entry, GitError, Objects, Tree};

#[derive(Default)]
pub struct TargetFolder {
    /// How many names of the path lead to a file, a link or a submodule, if one is in the way.
    pub obstacle: Option<usize>,
    /// The markers of the folders above this one, each with the number of names in its path.
    pub outer: Vec<(usize, MarkerFile)>,
    /// What the folder's own marker says, if it has one that can be understood.
    pub marker_file: Option<MarkerFile>,
    marker_entry: Option<Entry>,
    /// The entries that each of the owner's commits replaces: all but the marker, Promoter's file and cluster folders.
    pub owned: Tree,
    /// Cluster folders that another env has marked.
    marked_clusters: Tree,
    /// Folders without a marker that hold only folders, and so look like cluster folders.
    pub other_clusters: Tree,
    metadata: Option<Entry>,
}

impl TargetFolder {
    pub fn read(objects: &Objects, root: Option<Entry>, path: &[String]) -> Result<Self, GitError> {
        let mut folder = TargetFolder::default();
        let mut tree = objects.children(root)?;
        for (depth, name) in path.iter().enumerate() {
            folder.outer.extend(MarkerFile::of(objects, &tree)?.map(|marker_file| (depth, marker_file)));
            let entry = tree.get(name.as_bytes()).copied();
            if entry.is_some_and(|entry| !entry.is_folder()) {
                folder.obstacle = Some(depth + 1);
            }
            tree = objects.children(entry)?;
        }
        folder.marker_file = MarkerFile::of(objects, &tree)?;
        folder.marker_entry = tree.remove(MARKER.as_bytes());
        folder.metadata = tree.remove(PROMOTER_METADATA.as_bytes());
        folder.owned = tree;
        // If the entries are exactly the owner's output, none of them is a cluster folder.
        if !folder.is_untouched() {
            folder.set_clusters_aside(objects)?;
        }
        Ok(folder)
    }

    fn set_clusters_aside(&mut self, objects: &Objects) -> Result<(), GitError> {
        for (name, entry) in std::mem::take(&mut self.owned) {
            let inside = objects.children(Some(entry))?;
            let is_ours =
                self.marker().is_some_and(|marker| marker.group_folders.iter().any(|it| it.as_bytes() == name));
            let place = match MarkerFile::of(objects, &inside)? {
                Some(MarkerFile::Known(marker)) if marker.cluster.is_some() => &mut self.marked_clusters,
                _ if entry.is_folder() && !is_ours && inside.values().all(Entry::is_folder) => &mut self.other_clusters,
                _ => &mut self.owned,
            };
            place.insert(name, entry);
        }
        Ok(())
    }

    pub fn marker(&self) -> Option<&Marker> {
        self.marker_file.as_ref()?.marker()
    }

    /// Whether the owned entries are still exactly what the marker was written with.
    pub fn is_untouched(&self) -> bool {
        self.marker().is_some_and(|marker| marker.output_hash == hash_of(&self.owned))
    }

    /// The entries that publishing `output` would replace. A folder that it renders into is no cluster folder.
    pub fn replaced_by(&self, output: &OutputTree) -> Tree {
        let clusters = self.clusters().filter(|(name, _)| output.root().tree.contains_key(*name));
        self.owned.iter().chain(clusters).map(|(name, entry)| (name.clone(), *entry)).collect()
    }

    /// The folder's entries once `output` is published, without the marker.
    pub fn entries_after(&self, output: &OutputTree) -> Tree {
        let entries = self.clusters().chain(&output.root().tree).map(|(name, entry)| (name.clone(), *entry));
        self.metadata.map(|file| (PROMOTER_METADATA.into(), file)).into_iter().chain(entries).collect()
    }

    fn clusters(&self) -> impl Iterator<Item = (&Vec<u8>, &Entry)> {
        self.marked_clusters.iter().chain(&self.other_clusters)
    }

    pub fn overwritten_by(&self, output: &OutputTree) -> Overwritten {
        Overwritten { marker_entry: self.marker_entry, entries_hash: hash_of(&self.replaced_by(output)) }
    }

    pub fn fingerprint(&self, output: &OutputTree) -> Fingerprint {
        Fingerprint {
            obstacle: self.obstacle,
            outer_owners: self
                .outer
                .iter()
                .map(|(depth, marker_file)| (*depth, marker_file.owner().cloned()))
                .collect(),
            overwritten: self.overwritten_by(output),
            other_clusters_hash: hash_of(&self.other_clusters),
        }
    }
}

/// Identifies what a commit would overwrite in a target folder. An adoption holds while this stays the same.
#[derive(PartialEq)]
pub struct Overwritten {
    marker_entry: Option<Entry>,
    entries_hash: String,
}

/// Identifies all that a plan looks at. A plan made on one commit holds for any other with the same fingerprint.
#[derive(PartialEq)]
pub struct Fingerprint {
    obstacle: Option<usize>,
    outer_owners: Vec<(usize, Option<Owner>)>,
    overwritten: Overwritten,
    other_clusters_hash: String,
}
