//! Writes a render beside the output folder, then exchanges the two, so that a kill leaves one whole tree.

use std::fs::{self, File as Handle};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::{holds_only_folders, is_cluster_folder, parallel};
use crate::base::failure::{Failure, Result};
use crate::manifest::{File, Rendered};
use crate::pipeline::Project;
use crate::world::RenderContext;

pub fn write(project: &Project, context: &RenderContext, rendered: &Rendered) -> Result<()> {
    let _span = tracing::info_span!("write", files = rendered.files.len()).entered();
    let out = &rendered.out_dir;
    let entry = project.config.entry(&context.env);
    if let Some(source) = [&project.config.folder, &entry].into_iter().find(|path| path.starts_with(out)) {
        let message =
            format!("{} is not replaced, because it holds the project's own {}", out.display(), source.display());
        return Err(Failure::new("WriteEnvError", message));
    }
    let keeps_clusters = project.is_env_folder(context, out);
    replace(&project.config.manifests(), rendered, keeps_clusters)
        .map_err(|error| Failure::new("WriteEnvError", format!("cannot write {}: {error}", out.display())))
}

fn replace(manifests: &Path, rendered: &Rendered, keeps_clusters: bool) -> io::Result<()> {
    let out = &rendered.out_dir;
    let (staged, aside) = (sibling(out, ".tmp"), sibling(out, ".old.tmp"));
    fs::create_dir_all(out.parent().unwrap_or(manifests))?;
    // One lock serves all envs, since the folders of clusters lie within those of envs. It ends with the process.
    let lock = Handle::open(manifests)?;
    _ = lock.lock();
    if aside.exists() && !out.exists() {
        fs::rename(&aside, out)?;
    }
    remove(&aside)?;
    remove(&staged)?;
    let swapped = stage(&staged, rendered, keeps_clusters).and_then(|()| exchange(&staged, out, &aside));
    swapped.and(remove(&staged))
}

fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn stage(staged: &Path, rendered: &Rendered, keeps_clusters: bool) -> io::Result<()> {
    fs::create_dir_all(staged)?;
    let folders: Vec<_> = rendered.files.chunk_by(|a, b| split(a).0 == split(b).0).collect();
    parallel::map(&folders, |files| write_folder(staged, files))?;
    for entry in keeps_clusters.then(|| fs::read_dir(&rendered.out_dir)).into_iter().flatten().flatten() {
        let entry = entry?;
        let name = entry.file_name();
        // The first test is the cheap one, and settles it for the folders of apps.
        if is_cluster_folder(&name.to_string_lossy(), true, rendered) && holds_only_folders(&entry.path()) {
            link_tree(&entry.path(), &staged.join(name))?;
        }
    }
    Ok(())
}

fn split(file: &File) -> (&str, &str) {
    file.path.rsplit_once('/').unwrap_or(("", &file.path))
}

/// `files` share one folder.
fn write_folder(staged: &Path, files: &[File]) -> io::Result<()> {
    let naming = |path: &str, error: io::Error| io::Error::new(error.kind(), format!("{path}: {error}"));
    let name = files.first().map_or("", |file| split(file).0);
    let path = staged.join(name);
    let folder = fs::create_dir_all(&path).and_then(|()| Handle::open(&path)).map_err(|error| naming(name, error))?;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    files.iter().try_for_each(|file| {
        let created =
            rustix::fs::openat(&folder, split(file).1, flags, Mode::RUSR | Mode::WUSR).map_err(io::Error::from);
        created
            .and_then(|it| Handle::from(it).write_all(file.text.as_bytes()))
            .map_err(|error| naming(&file.path, error))
    })
}

/// Gives the new tree the files of a cluster folder, leaving them in the old tree too.
fn link_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            link_tree(&from, &to)?;
        } else {
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
        }
    }
    Ok(())
}

/// Leaves the old tree, if any, at `staged`. Where the file system cannot exchange folders, it waits at `aside` between
/// two renames, from where the next build restores it.
fn exchange(staged: &Path, out: &Path, aside: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, staged, CWD, out, RenameFlags::EXCHANGE) {
        Err(Errno::NOENT | Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) if !out.exists() => fs::rename(staged, out),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            fs::rename(out, aside)?;
            fs::rename(staged, out)?;
            fs::rename(aside, staged)
        }
        result => Ok(result?),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            let entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
            parallel::map(&entries, |it| {
                if it.file_type()?.is_dir() { fs::remove_dir_all(it.path()) } else { fs::remove_file(it.path()) }
            })?;
            fs::remove_dir(path)
        }
        _ => fs::remove_file(path),
    }
}
