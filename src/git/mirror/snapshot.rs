//! One commit of a mirror, held for reading.

use std::path::Path;
use std::sync::Arc;

use super::store::Store;
use crate::git::error::{GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::objects::odb::Objects;
use crate::git::objects::tree_source::TreeSource;

/// A fetched commit. Its objects stay on disk for as long as the snapshot lives.
#[derive(Clone)]
pub struct Snapshot {
    pub commit: CommitId,
    /// The full name of the ref that led to the commit. `None` if the commit was asked for by its id.
    pub reference: Option<String>,
    /// The repository's URL, without credentials.
    pub url: Arc<str>,
    pub(super) store: Arc<Store>,
}

impl Snapshot {
    /// The folder that holds the commit's objects. Another process can read it with [`TreeSource::open`].
    pub fn objects(&self) -> &Path {
        self.store.folder()
    }

    pub fn open(&self) -> Result<Objects> {
        self.store.objects()
    }

    pub fn source(&self) -> Result<TreeSource> {
        TreeSource::new(self.open()?, self.commit)
    }

    /// Fails if the files were changed or removed since they were fetched.
    pub fn check(&self) -> Result<()> {
        if self.store.is_intact() {
            return Ok(());
        }
        self.discard();
        Err(GitError::damaged("its files changed while they were read"))
    }

    /// Marks the mirror as damaged, so that the next fetch downloads into an empty one.
    pub fn discard(&self) {
        self.store.discard();
    }
}
