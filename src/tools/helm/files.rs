//! A chart's files in memory, read from an archive as helm reads it, and packed into one for helm.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::base::failure::{Failure, Result};

/// helm's own limit for a chart.
const MAX_BYTES: u64 = 100 << 20;
/// What a file or a folder counts towards [`MAX_BYTES`] beside its content, so that their number is bounded too.
const ENTRY_BYTES: u64 = 512;
/// How deep archives may lie in one another.
const MAX_NESTING: usize = 32;
/// Ends the name of a folder in `charts/` that stands for an archive. helm takes a subchart's name from its Chart.yaml.
const OPENED: &str = ".tgz.d";

/// Paths start at the chart's folder. They are in the order of the archive, which decides the order of the CRDs.
#[derive(Default)]
pub struct ChartFiles {
    files: Vec<(String, Vec<u8>)>,
    bytes: u64,
}

impl ChartFiles {
    /// `origin` names the archive in an error.
    pub fn unpack(archive: &[u8], origin: &str) -> Result<Self> {
        let mut files = ChartFiles::default();
        files.add_archive(archive, "").map_err(|error| unreadable(origin, &error))?;
        Ok(files)
    }

    /// Replaces each archive in a `charts/` with a folder of its files, so that nothing that helm reads is hidden.
    pub fn open_subcharts(&mut self, origin: &str) -> Result<()> {
        for _ in 0..MAX_NESTING {
            if !self.files.iter().any(|(path, _)| is_subchart_archive(path)) {
                return Ok(());
            }
            for (path, content) in std::mem::take(&mut self.files) {
                if is_subchart_archive(&path) {
                    let folder = format!("{}{OPENED}/", path.trim_end_matches(".tgz"));
                    let failed = |error| unreadable(&format!("{origin}/{}", as_written(&path)), &error);
                    self.add_archive(&content, &folder).map_err(failed)?;
                } else {
                    self.files.push((path, content));
                }
            }
        }
        Err(unreadable(origin, &io::Error::other(format!("archives lie more than {MAX_NESTING} deep in it"))))
    }

    /// An archive in which helm finds just these files. Unlike with a folder, it applies no .helmignore to them.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
        for (path, content) in self.iter() {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("chart/{path}"), content)?;
        }
        archive.into_inner()?.finish()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, content)| (path.as_str(), content.as_slice()))
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.iter().rfind(|(own, _)| own == path).map(|(_, content)| content.as_slice())
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.files.retain(|(path, _)| keep(path));
    }

    pub fn add(&mut self, path: String, content: Vec<u8>) -> io::Result<()> {
        // helm would end the name or a folder there, and so find another file than we did.
        if path.contains(['\\', '\0']) {
            return Err(io::Error::other("the name of a chart's file may hold neither a backslash nor a NUL"));
        }
        self.count(content.len() as u64)?;
        self.files.push((path, content));
        Ok(())
    }

    /// Counts a file of this size, or a folder, towards the limit.
    pub fn count(&mut self, size: u64) -> io::Result<()> {
        self.bytes += size + ENTRY_BYTES;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!("the chart is larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        Ok(())
    }

    /// Adds `subchart` as `helm dependency build` would add an archive of it.
    pub fn add_subchart(&mut self, name: &str, subchart: ChartFiles) -> io::Result<()> {
        let folder = format!("charts/{}{OPENED}", name.replace('/', "-"));
        subchart.files.into_iter().try_for_each(|(path, content)| self.add(format!("{folder}/{path}"), content))
    }

    /// The folder of each subchart, such as `charts/redis/`.
    pub fn subcharts(&self) -> impl Iterator<Item = &str> {
        let folders = self.iter().filter_map(|(path, _)| path.strip_suffix("Chart.yaml"));
        folders.filter(|folder| matches!(split_subcharts(folder), (1, "")))
    }

    fn add_archive(&mut self, archive: &[u8], folder: &str) -> io::Result<()> {
        // The bound is for the long names that the reader of the archive holds in memory by itself.
        for entry in tar::Archive::new(MultiGzDecoder::new(archive).take(2 * MAX_BYTES)).entries()? {
            let entry = entry?;
            let (kind, name) = (entry.header().entry_type(), String::from_utf8_lossy(&entry.path_bytes()).into_owned());
            if kind.is_dir() || kind.is_pax_global_extensions() || name.ends_with('/') {
                continue;
            }
            let outside = || io::Error::other(format!("its file {name:?} lies outside the chart's folder"));
            // The first step is the chart's own folder, whatever its name.
            let path = clean(name.split(['/', '\\']).skip(1)).ok_or_else(outside)?;
            let mut content = Vec::new();
            entry.take(MAX_BYTES.saturating_sub(self.bytes)).read_to_end(&mut content)?;
            self.add(format!("{folder}{path}"), content)?;
        }
        Ok(())
    }
}

/// The path of these steps without `.` and `..`. `None` unless it lies below the folder where it starts.
pub fn clean<'a>(steps: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut kept = Vec::new();
    for step in steps {
        match step {
            "" | "." => {}
            ".." => _ = kept.pop()?,
            _ => kept.push(step),
        }
    }
    (!kept.is_empty()).then(|| kept.join("/"))
}

/// How many subcharts deep `path` lies, and the path from the folder of the innermost.
pub fn split_subcharts(path: &str) -> (usize, &str) {
    let mut found = (0, path);
    while let Some((name, rest)) = found.1.strip_prefix("charts/").and_then(|rest| rest.split_once('/'))
        && !is_hidden(name)
    {
        found = (found.0 + 1, rest);
    }
    found
}

/// Whether this one of [`ChartFiles::subcharts`] was an archive.
pub fn was_archive(folder: &str) -> bool {
    folder.trim_end_matches('/').ends_with(OPENED)
}

/// `text` with each opened archive under its own name again.
pub fn as_written(text: &str) -> String {
    text.replace(OPENED, ".tgz")
}

pub fn without_bom(content: &[u8]) -> &[u8] {
    content.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(content)
}

/// helm loads nothing in `charts/` that has such a name.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

fn is_subchart_archive(path: &str) -> bool {
    split_subcharts(path).1.strip_prefix("charts/").is_some_and(|name| name.ends_with(".tgz") && !is_hidden(name))
}

fn unreadable(origin: &str, error: &io::Error) -> Failure {
    Failure::new("SourceReadError", format!("cannot read {origin} as a chart's archive: {error}"))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn chart(files: &[(&str, &[u8])]) -> ChartFiles {
        let mut chart = ChartFiles::default();
        files.iter().for_each(|(path, content)| chart.add((*path).to_owned(), content.to_vec()).unwrap());
        chart
    }

    /// An archive of one empty file, under a name that a well-behaved packer refuses.
    fn archive_with(name: &str) -> Vec<u8> {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(0);
        header.set_cksum();
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        archive.append(&header, io::empty()).unwrap();
        archive.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn only_the_archives_that_helm_loads_are_opened() {
        let inner = chart(&[("Chart.yaml", b"")]).pack().unwrap();
        let outer = chart(&[("Chart.yaml", b""), ("charts/b.tgz", &inner)]).pack().unwrap();
        let mut files = chart(&[("charts/a.tgz", &outer), ("charts/_old.tgz", b"?"), ("files/charts/c.tgz", b"?")]);
        files.open_subcharts("web").unwrap();
        let paths: Vec<_> = files.iter().map(|(path, _)| as_written(path)).collect();
        let opened = ["charts/a.tgz/Chart.yaml", "charts/a.tgz/charts/b.tgz/Chart.yaml"];
        assert_eq!(paths, [opened, ["charts/_old.tgz", "files/charts/c.tgz"]].concat());
        assert_eq!(files.subcharts().collect::<Vec<_>>(), ["charts/a.tgz.d/"]);
    }

    #[test]
    fn a_file_gets_the_name_that_helm_gives_it_and_none_outside_the_chart() {
        for name in ["web/./a/../values.yaml", "web\\values.yaml"] {
            assert!(ChartFiles::unpack(&archive_with(name), "").unwrap().get("values.yaml").is_some(), "{name}");
        }
        for name in ["web/../values.yaml", "values.yaml"] {
            let failure = ChartFiles::unpack(&archive_with(name), "web.tgz").err().unwrap();
            assert!(failure.message.contains("lies outside"), "{failure}");
        }
        assert!(ChartFiles::default().add("a\\values.schema.json".to_owned(), Vec::new()).is_err());
    }

    #[test]
    fn nesting_and_size_are_bounded() {
        let nested = (0..MAX_NESTING + 1)
            .fold(chart(&[("Chart.yaml", b"")]), |inner, _| chart(&[("charts/a.tgz", &inner.pack().unwrap())]));
        assert!({ nested }.open_subcharts("web").unwrap_err().message.contains("deep"));
        let mut nearly_full = chart(&[("charts/a.tgz", &chart(&[("big", &[0; 4096])]).pack().unwrap())]);
        nearly_full.bytes = MAX_BYTES - 2048;
        assert!(nearly_full.open_subcharts("web").unwrap_err().message.contains("larger than the limit"));
    }
}
