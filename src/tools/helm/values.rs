//! The files that a release takes values from.

use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::Regex;

use super::files::{ChartFiles, clean};
use super::release::{Release, ValuesFile};
use crate::base::failure::{Failure, Result};
use crate::manifest::yaml::{self, Dialect};
use crate::world::World;

/// In a key with a bare `=` or `,` helm would find a path of the key's own choosing.
static ONE_KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([^\\,=]|\\.)+$").expect("the pattern is valid"));

/// The release's `valuesFiles` in their order, and then its `setFiles`.
pub struct ValuesFiles(pub Vec<Input>);

pub struct Input {
    /// Empty for a file of values. For `--set-file`, the key and its `=`.
    pub key: String,
    /// Names the file in messages.
    pub origin: String,
    pub content: Vec<u8>,
}

impl ValuesFiles {
    pub fn read(world: &World, release: &Release, chart: &ChartFiles) -> Result<Self> {
        let mut inputs = Vec::new();
        let mut named: Vec<_> = release.values_files.iter().filter_map(path_in_chart).collect();
        for file in &release.values_files {
            match (file, path_in_chart(file).filter(|path| path.contains(['*', '?', '[']))) {
                (ValuesFile::InChart { optional, .. }, Some(glob)) => {
                    let mut found = matches(chart, &glob)?;
                    if found.is_empty() && !optional {
                        return Err(unreadable(&glob, "no file of the chart matches it"));
                    }
                    // As in Argo CD, a file counts once, and if it is also listed by name, then in that place.
                    found.retain(|path| !named.contains(path));
                    named.extend(found.iter().cloned());
                    inputs.extend(found.iter().filter_map(|path| in_chart(release, chart, path, "")));
                }
                _ => inputs.extend(read_one(world, release, chart, file, "")?),
            }
        }
        for file in &release.set_files {
            if !ONE_KEY.is_match(&file.name) {
                let message =
                    format!("{:?} is no key for --set-file; escape each `,` and `=` with a backslash", file.name);
                return Err(Failure::new("RenderError", message));
            }
            inputs.extend(read_one(world, release, chart, &file.path, &format!("{}=", file.name))?);
        }
        Ok(ValuesFiles(inputs))
    }
}

/// What a file sets. The comments and the layout of a values file are no part of that. `key` is as in [`Input`].
pub fn meaning(key: &str, content: &[u8]) -> String {
    let text = String::from_utf8_lossy(content);
    let documents = key.is_empty().then(|| yaml::parse_all(&text, Dialect::Kubectl).ok()).flatten();
    documents.map_or_else(|| format!("{key}{text}"), |all| all.iter().map(yaml::serialize_with_nulls).collect())
}

/// `None` for an optional file that is absent.
fn read_one(
    world: &World,
    release: &Release,
    chart: &ChartFiles,
    file: &ValuesFile,
    key: &str,
) -> Result<Option<Input>> {
    match file {
        ValuesFile::InRepository(path) if path.contains("://") => {
            Err(unreadable("values from a URL", "commit the file to the repository"))
        }
        ValuesFile::InRepository(path) => {
            let (repository, path) = (world.repository(release.top.as_deref())?, world.in_project(path));
            Ok(Some(Input { key: key.to_owned(), origin: repository.name_of(&path), content: repository.read(&path)? }))
        }
        ValuesFile::InChart { in_chart: given, optional } => {
            let path = path_in_chart(file).ok_or_else(|| unreadable(given, "it leads outside the chart"))?;
            match in_chart(release, chart, &path, key) {
                None if !optional => Err(unreadable(given, "the chart has no such file")),
                found => Ok(found),
            }
        }
    }
}

fn in_chart(release: &Release, chart: &ChartFiles, path: &str, key: &str) -> Option<Input> {
    Some(Input {
        key: key.to_owned(),
        origin: format!("{}/{path}", release.label()),
        content: chart.get(path)?.to_vec(),
    })
}

fn path_in_chart(file: &ValuesFile) -> Option<String> {
    if let ValuesFile::InChart { in_chart, .. } = file { clean(in_chart.split('/')) } else { None }
}

/// The paths of the chart that `glob` matches, sorted.
fn matches(chart: &ChartFiles, glob: &str) -> Result<Vec<String>> {
    let built = GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build();
    let matcher = built.map_err(|error| unreadable(glob, &error.kind().to_string()))?.compile_matcher();
    let mut paths: Vec<_> =
        chart.iter().map(|(path, _)| path.to_owned()).filter(|path| matcher.is_match(path)).collect();
    paths.sort();
    Ok(paths)
}

fn unreadable(what: &str, cause: &str) -> Failure {
    Failure::new("SourceReadError", format!("cannot read {what}: {cause}"))
}
