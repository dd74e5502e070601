//! The file by which GitOps Promoter learns which source commit a rendered commit came from.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::path::{PROMOTER_METADATA, TargetPath, conflict};
use super::request::PublishRequest;
use crate::base::failure::Result;
use crate::git::{Entry, GitError, Objects, Snapshot};

/// The end of the year 9999, past which RFC 3339 cannot count.
const LAST_SECOND: i64 = 253_402_300_799;

/// Whether the request asks for the file, and the tree at `root` lacks it.
pub fn is_missing(request: &PublishRequest, objects: &Objects, root: Option<Entry>) -> Result<bool> {
    let Some(path) = path_of(request)? else { return Ok(false) };
    Ok(objects.find(root, path.names())?.is_none())
}

/// The tree at `root` with the file added, if the request asks for it.
pub fn add(request: &PublishRequest, objects: &mut Objects, root: Entry) -> Result<Entry> {
    let Some(path) = path_of(request)? else { return Ok(root) };
    let file = objects.add_file(text(&request.source)?.as_bytes());
    Ok(objects.graft(Some(root), path.names(), file)?)
}

fn path_of(request: &PublishRequest) -> Result<Option<TargetPath>> {
    let Some(promoter) = &request.promoter else { return Ok(None) };
    let folder = TargetPath::parse(promoter.active_path.as_deref().unwrap_or_default())?;
    let target = &request.target.path;
    if !target.names().starts_with(folder.names()) {
        return Err(conflict(format!("the target path {target} is not inside Promoter's `activePath`")));
    }
    Ok(Some(folder.join(PROMOTER_METADATA)))
}

fn text(source: &Snapshot) -> Result<String, GitError> {
    let commit = source.open()?.commit(source.commit)?;
    let date = UNIX_EPOCH + Duration::from_secs(commit.time.clamp(0, LAST_SECOND).unsigned_abs());
    let mut metadata = json!({
        "drySha": source.commit,
        "author": commit.author,
        "date": humantime::format_rfc3339_seconds(date).to_string(),
        "subject": commit.subject(),
        "body": commit.message.split_once('\n').map_or("", |(_, body)| body.trim()),
    });
    if source.url.starts_with("http://") || source.url.starts_with("https://") {
        metadata["repoURL"] = json!(*source.url);
    }
    Ok(format!("{metadata:#}\n"))
}
