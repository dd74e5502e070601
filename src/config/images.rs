//! images.json: the image of each app in each env.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::Serialize;
use serde_json::Value as Json;

use super::json;
use crate::base::atomic_file;
use crate::base::failure::{Failure, Result};
use crate::base::text::array_index;
use crate::source::{Disk, Source};

const SCHEMA: &str = include_str!("../../schema/images.schema.json");

pub struct Assignment<'a> {
    pub env: &'a str,
    pub app: &'a str,
    pub image: &'a str,
    /// Whether an unknown app is added.
    pub create: bool,
}

/// Sets the image in the file at `path`. If that fails, the file is left as it was.
pub fn set(path: &Path, assignment: &Assignment) -> Result<()> {
    let io_failure = |error: io::Error| Failure::new("ImagesFileError", format!("{}: {error}", path.display()));
    let real = fs::canonicalize(path).map_err(io_failure)?;
    let folder = real.parent().unwrap_or(&real);
    // Two commands at once must not lose each other's change. The folder is locked and not the file, because the file
    // is replaced by a new one, to which a lock would not carry over.
    let lock = File::open(folder).map_err(io_failure)?;
    _ = lock.lock();
    let mut images = json::decode("ImagesFileError", path, Disk.read(&real).map_err(io_failure)?, SCHEMA)?;
    put_indices_first(&mut images);
    assign(&mut images["envs"], assignment)?;
    put_indices_first(&mut images);
    replace(&real, &images).map_err(io_failure)
}

fn assign(envs: &mut Json, &Assignment { env, app, image, create }: &Assignment) -> Result<()> {
    let known = |map: &Json| {
        let keys: Vec<_> = map.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
        keys.join(", ")
    };
    let Some(apps) = envs.get(env) else {
        return Err(Failure::new("SetUnknownEnv", format!("unknown env '{env}'. Known: {}", known(envs))));
    };
    if apps.get(app).is_none() && !create {
        let message = format!("unknown app '{app}' in env '{env}'. Known: {} (pass --create to add it)", known(apps));
        return Err(Failure::new("SetUnknownApp", message));
    }
    envs[env][app] = image.into();
    Ok(())
}

/// Orders keys as a JavaScript object does: array indices first, in ascending order, and then the others as they were
/// added.
fn put_indices_first(json: &mut Json) {
    if let Json::Object(map) = json {
        let mut members: Vec<_> = std::mem::take(map).into_iter().collect();
        members.sort_by_key(|(key, _)| array_index(key).unwrap_or(u32::MAX));
        for (_, member) in &mut members {
            put_indices_first(member);
        }
        map.extend(members);
    }
}

fn replace(path: &Path, images: &Json) -> io::Result<()> {
    // A rename would replace even a read-only file, so first make sure that we may write to it.
    File::options().append(true).open(path)?;
    let mut text = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"\t");
    images.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))?;
    text.push(b'\n');
    atomic_file::write(path, &text)
}
