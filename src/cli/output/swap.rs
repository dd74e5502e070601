//! Writes a render beside the output folder and then exchanges the two, so that a build that is killed leaves either
//! the whole old tree or the whole new one.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::{is_cluster_folder, own_inputs, parallel};
use crate::base::failure::{Failure, Result};
use crate::config;
use crate::manifest::object::folder_of;
use crate::manifest::{File, Rendered};
use crate::pipeline::Project;
use crate::world::RenderContext;

pub fn write(project: &Project, context: &RenderContext, rendered: &Rendered) -> Result<()> {
    let _span = tracing::info_span!("write", files = rendered.files.len()).entered();
    let out = &rendered.out_dir;
    let keeps_clusters = project.is_env_folder(context, out);
    let (staged, aside) = (with_suffix(out, ".tmp"), with_suffix(out, ".old.tmp"));
    let is_kept = |name: &OsStr| keeps_clusters && is_cluster_folder(out, name, rendered);
    let config = project.config.folder.join(config::FILE_NAME);
    if let Some(input) = own_inputs::find(&rendered.inputs, &config, &[out, &staged, &aside], is_kept) {
        let message = format!("{} is not replaced, because the render reads {}", out.display(), input.display());
        let hint = "a build would remove that: move it, or set outDir.manifests to a folder of its own";
        return Err(Failure::new("WriteEnvError", message).with_hint(hint.to_owned()));
    }
    replace(&project.config.manifests(), rendered, &staged, &aside, keeps_clusters)
        .map_err(|error| Failure::new("WriteEnvError", format!("cannot write {}: {error}", out.display())))
}

fn replace(manifests: &Path, rendered: &Rendered, staged: &Path, aside: &Path, keeps_clusters: bool) -> io::Result<()> {
    let out = &rendered.out_dir;
    fs::create_dir_all(out.parent().unwrap_or(manifests))?;
    // One lock serves all envs, since the folders of clusters lie within those of envs. The system releases it if the
    // process is killed.
    let lock = fs::File::open(manifests)?;
    _ = lock.lock();
    // An earlier build was killed between the two renames of `exchange`.
    if aside.exists() && !out.exists() {
        fs::rename(aside, out)?;
    }
    remove(aside)?;
    remove(staged)?;
    let swapped = stage(staged, rendered, keeps_clusters).and_then(|()| exchange(staged, out, aside));
    swapped.and(remove(staged))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Writes the new tree to `staged`. With `keeps_clusters`, it also gets the cluster folders of the old tree.
fn stage(staged: &Path, rendered: &Rendered, keeps_clusters: bool) -> io::Result<()> {
    fs::create_dir_all(staged)?;
    let folders: Vec<_> = rendered.files.chunk_by(|a, b| folder_of(&a.path) == folder_of(&b.path)).collect();
    parallel::map(&folders, |files| write_folder(staged, files))?;
    if keeps_clusters && let Ok(entries) = fs::read_dir(&rendered.out_dir) {
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            if is_cluster_folder(&rendered.out_dir, &name, rendered) {
                link_tree(&entry.path(), &staged.join(name))?;
            }
        }
    }
    Ok(())
}

/// Writes `files`, which must all lie in the same folder.
fn write_folder(staged: &Path, files: &[File]) -> io::Result<()> {
    let with_path = |path: &str, error: io::Error| io::Error::new(error.kind(), format!("{path}: {error}"));
    let relative = files.first().map_or("", |file| folder_of(&file.path));
    let path = staged.join(relative);
    fs::create_dir_all(&path).map_err(|error| with_path(relative, error))?;
    let folder = fs::File::open(&path).map_err(|error| with_path(relative, error))?;
    for file in files {
        write_file(&folder, file).map_err(|error| with_path(&file.path, error))?;
    }
    Ok(())
}

fn write_file(folder: &fs::File, file: &File) -> io::Result<()> {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let created = rustix::fs::openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?;
    fs::File::from(created).write_all(file.text.as_bytes())
}

/// Gives the new tree the files of a cluster folder, leaving them in the old tree too.
fn link_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let from = entry.path();
        let to = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            link_tree(&from, &to)?;
        } else if fs::hard_link(&from, &to).is_err() {
            fs::copy(&from, &to)?;
        }
    }
    Ok(())
}

/// Moves the new tree from `staged` to `out`, and the old tree, if there is one, to `staged`.
///
/// Some file systems cannot exchange two folders in one step. There the old tree is first moved to `aside`, from where
/// the next build restores it if this one is killed before the new tree is in place.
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
