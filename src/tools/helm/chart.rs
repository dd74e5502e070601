//! The chart of a release, from a chart repository or from the project's own, with all that helm needs of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex, bytes};

use super::dependencies::{Builder, Homes};
use super::files::{ChartFiles, as_written, split_subcharts};
use super::ignore::{self, Ignore};
use super::metadata::Description;
use super::values::{self, ValuesFiles};
use super::{Caller, Release, folder};
use crate::base::digest::Digest;
use crate::base::failure::Result;
use crate::source::Entry;
use crate::tools::Tools;
use crate::tools::charts::{Chart, refusal};

pub struct LoadedChart {
    pub name: String,
    /// Names the chart in messages: its path in the repository, or its name and version.
    pub label: String,
    pub content: Content,
    /// The SHA-256 of a pulled archive.
    pub sha256: Option<String>,
    pub values_files: ValuesFiles,
    /// Where the chart and its subcharts are in the repository. The chart's own entry has an empty name.
    pub homes: Homes,
}

pub enum Content {
    /// In the chart cache. It need not be opened if helm's output is cached too.
    Archive(PathBuf),
    Files(ChartFiles),
}

impl LoadedChart {
    pub fn of(tools: &Tools, release: &Release, caller: Caller) -> Result<Self> {
        let builder = Builder { tools, caller, is_recursive: !release.as_argo_cd, open: Vec::new() };
        match &release.path {
            Some(path) => Self::local(builder, release, path),
            None => Self::pulled(builder, release),
        }
    }

    fn local(mut builder: Builder, release: &Release, path: &str) -> Result<Self> {
        let world = &builder.tools.world;
        let (repository, path) = (world.repository(release.top.as_deref())?, world.in_project(path));
        let ((real, entry), label) = (repository.require(&path)?, repository.name_of(&path));
        let mut homes = vec![(String::new(), label.clone())];
        let mut files;
        if entry == Entry::Directory {
            files = folder::read(builder.tools, &repository, &path)?;
            builder.open.push(real);
            homes.extend(builder.complete(&mut files, &label, Some((&repository, &path)))?);
        } else {
            files = ChartFiles::unpack(&repository.read(&path)?, &label)?;
            files.open_subcharts(&label)?;
        }
        let name = Description::of_chart(&files, "", &label)?.name();
        let values_files = ValuesFiles::read(world, release, &files)?;
        Ok(LoadedChart { name, label, content: Content::Files(files), sha256: None, values_files, homes })
    }

    fn pulled(mut builder: Builder, release: &Release) -> Result<Self> {
        let (tools, label) = (builder.tools, release.label());
        let chart = Chart {
            repo: release.repo.clone(),
            chart: release.chart.clone(),
            version: release.version.clone(),
            digest: release.digest.clone(),
            place: (release.digest.is_empty() || tools.archives.notes_requests()).then(builder.caller).flatten(),
        };
        let archive = tools.archives.get(&tools.world, &chart)?;
        let mut files = if release.as_argo_cd { unpack(&archive.path, &label)? } else { ChartFiles::default() };
        let values_files = ValuesFiles::read(&tools.world, release, &files)?;
        let content = if release.as_argo_cd {
            // Argo CD runs helm on the unpacked folder, so the chart's .helmignore also applies to its subcharts.
            let rules = files.get(ignore::FILE_NAME).unwrap_or_default();
            let ignore = Ignore::parse(rules, &format!("{label}/{}", ignore::FILE_NAME))?;
            files.retain(|path| !ignore.hides(path));
            files.open_subcharts(&label)?;
            builder.complete(&mut files, &label, None)?;
            Content::Files(files)
        } else {
            Content::Archive(archive.path)
        };
        Ok(LoadedChart {
            name: chart.chart,
            label,
            content,
            sha256: Some(archive.sha256),
            values_files,
            homes: Homes::new(),
        })
    }

    /// The chart's part in [`Draw::inputs`](crate::manifest::draw::Draw::inputs). `values` are the texts that the release
    /// sets, which a chart may pass to `tpl`.
    pub fn identity(&self, values: &[&String]) -> String {
        match (&self.sha256, &self.content) {
            (None, Content::Files(files)) => digest_of_meaning(files, values),
            (sha256, _) => sha256.clone().unwrap_or_default(),
        }
    }

    /// `text` from helm, with each template under its path in the repository. helm names it by the names of charts.
    pub fn with_repository_paths(&self, text: &str) -> String {
        let pattern =
            format!(r#"(^|[\s("'\[]){}/((?:charts/[^/\s]+/)*(?:templates|crds)/)"#, regex::escape(&self.name));
        let Ok(pattern) = Regex::new(&pattern) else { return text.to_owned() };
        let renamed = pattern.replace_all(text, |found: &Captures| {
            let homes = self.homes.iter().filter_map(|(prefix, home)| Some((home, found[2].strip_prefix(prefix)?)));
            let nearest = homes.min_by_key(|(_, rest)| rest.len());
            nearest.map_or_else(|| found[0].to_owned(), |(home, rest)| format!("{}{home}/{rest}", &found[1]))
        });
        as_written(&renamed)
    }
}

/// The files of an archive in the chart cache.
pub fn unpack(path: &Path, label: &str) -> Result<ChartFiles> {
    let archive = fs::read(path).map_err(|error| refusal(format!("{}: {error}", path.display())))?;
    ChartFiles::unpack(&archive, label)
}

/// A digest of what can decide a chart's objects. People keep a README and the values of all their envs in a chart's
/// folder, and an edit to those must not renew a password.
fn digest_of_meaning(files: &ChartFiles, values: &[&String]) -> String {
    static USE_OF_FILES: LazyLock<bytes::Regex> =
        LazyLock::new(|| bytes::Regex::new(r#"(?-u)[."]Files\b"#).expect("the pattern is valid"));
    let is_settings = |path| matches!(split_subcharts(path).1, "Chart.yaml" | "requirements.yaml" | "values.yaml");
    let is_read = |path| is_settings(path) || split_subcharts(path).1.starts_with("templates/");
    let texts = files.iter().filter(|(path, _)| is_read(path)).map(|(_, content)| content);
    let uses_files = texts.chain(values.iter().map(|text| text.as_bytes())).any(|text| USE_OF_FILES.is_match(text));
    let mut digest = Digest::new();
    for (path, content) in files.iter() {
        if is_settings(path) {
            digest.add(path).add(values::meaning("", content));
        } else if is_read(path) || (uses_files && !is_for_people_or_helm(split_subcharts(path).1)) {
            digest.add(path).add(content);
        }
    }
    digest.hex()
}

/// Whether a file is one that charts do not read through `.Files`, by its path in its own chart.
fn is_for_people_or_helm(path: &str) -> bool {
    let is_values = path.starts_with("values") && !path.contains('/');
    is_values || matches!(path, "README.md" | "Chart.lock" | "requirements.lock" | ignore::FILE_NAME)
}
