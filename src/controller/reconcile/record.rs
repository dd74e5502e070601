//! `status.lastPublished`: the record of what an env published, which outlasts the branch and the controller's cache.

use crate::api::{KonfigEnv, KonfigEnvStatus, LastPublished, Mode};
use crate::base::git_url;
use crate::publish::Publication;

/// The record, for whichever target it was made. For a status that is older than the field, the other fields give it.
pub fn stored(env: &KonfigEnv, status: &KonfigEnvStatus) -> Option<LastPublished> {
    if !status.is_of_first_release() || status.last_published.is_some() || env.spec.mode == Mode::DiffOnly {
        return status.last_published.clone();
    }
    // In such a status, `files` counts the render that is held, and `diff` tells how that differs from the branch.
    let held = status.diff.filter(|_| status.hold().is_some()).unwrap_or_default();
    Some(LastPublished {
        target: target_of(env),
        path: status.path.clone()?,
        source_commit: status.source_commit.clone()?,
        rendered_commit: status.rendered_commit.clone()?,
        files: status.files.unwrap_or_default().saturating_sub(held.added).saturating_add(held.removed),
        output_hash: None,
        inventory: None,
    })
}

/// The record, unless the spec has moved on to another repository or branch.
pub fn last_published(env: &KonfigEnv) -> Option<LastPublished> {
    stored(env, env.status.as_ref()?).filter(|record| record.target == target_of(env))
}

pub fn of(env: &KonfigEnv, path: &str, publication: &Publication, inventory: Option<String>) -> LastPublished {
    LastPublished {
        target: target_of(env),
        path: path.to_owned(),
        source_commit: publication.source_commit.to_string(),
        rendered_commit: publication.commit.to_string(),
        files: publication.files as i64,
        output_hash: publication.output_hash.clone(),
        inventory,
    }
}

/// `None` if someone has put anything but commit ids into the record.
pub fn publication(record: &LastPublished) -> Option<Publication> {
    Some(Publication {
        commit: record.rendered_commit.parse().ok()?,
        source_commit: record.source_commit.parse().ok()?,
        output_hash: record.output_hash.clone(),
        files: usize::try_from(record.files.clamp(0, i32::MAX.into())).unwrap_or_default(),
    })
}

/// It holds no credential, and stays the same when the spec goes from HTTPS to SSH.
pub fn target_of(env: &KonfigEnv) -> String {
    format!("{}#{}", git_url::identity(env.target_url()).unwrap_or_default(), env.spec.target.branch)
}
